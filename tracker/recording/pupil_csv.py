"""Pupil Player's CSV files."""

import csv
from pathlib import Path
from typing import Any

from tracker.recording.tables import ROWS_PER_BLOCK, Recording
from tracker.stream.messages import METHOD


def _axes(*names: str) -> list[str]:
    return [f"{name}_{axis}" for name in names for axis in "xyz"]


COLUMNS_2D = [
    *("pupil_timestamp", "world_index", "eye_id", "confidence", "norm_pos_x", "norm_pos_y"),
    *("diameter", "method", "ellipse_center_x", "ellipse_center_y"),
    *("ellipse_axis_a", "ellipse_axis_b", "ellipse_angle"),
]
COLUMNS_3D = [
    *("diameter_3d", "model_confidence", "model_id", *_axes("sphere_center"), "sphere_radius"),
    *(*_axes("circle_3d_center", "circle_3d_normal"), "circle_3d_radius", "theta", "phi"),
    *(f"projected_sphere_{end}" for end in ("center_x", "center_y", "axis_a", "axis_b", "angle")),
]
ANNOTATION_COLUMNS = ["index", "timestamp", "label", "duration"]


def as_text(value: Any) -> Any:
    """A cell that a spreadsheet will not run as a formula."""
    if value is None or isinstance(value, int | float):
        return value
    text = str(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def write_pupils(recording: Recording, path: Path) -> None:
    rest = "," * len(COLUMNS_3D) + "\n"
    found = f"%.6f,,%d,%.4f,%.6f,%.6f,%.3f,{METHOD},%.3f,%.3f,%.3f,%.3f,%.2f{rest}"
    missing = f"%.6f,,%d,0,,,,{METHOD},,,,,{rest}"
    names = "timestamp eye confidence norm_x norm_y major x y minor major angle_deg"
    with path.open("w", newline="") as file:
        file.write(",".join(COLUMNS_2D + COLUMNS_3D) + "\n")
        for start in range(0, len(recording.pupils), ROWS_PER_BLOCK):
            block = recording.pupils[start : start + ROWS_PER_BLOCK].copy()
            block["angle_deg"] = (block["angle_deg"] - 90) % 180
            rows = zip(*(block[name].tolist() for name in names.split()), strict=True)
            file.writelines(
                found % row if valid else missing % row[:2]
                for valid, row in zip(block["valid"].tolist(), rows, strict=True)
            )


def write_annotations(recording: Recording, path: Path) -> None:
    messages = [entry.message for entry in recording.annotations]
    keys = {key for message in messages for key in message} - {"topic", *ANNOTATION_COLUMNS}
    columns = [*ANNOTATION_COLUMNS, *sorted(keys, key=str)]
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(map(as_text, columns))
        table.writerows([as_text(message.get(key)) for key in columns] for message in messages)


FILES = {"pupil_positions.csv": write_pupils, "annotations.csv": write_annotations}

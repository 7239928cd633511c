"""Pupil Player's CSV files."""

import csv
import itertools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from firmware_config.screen import EYE_CENTRES_MM
from tracker.core.arrays import Floats, Records
from tracker.core.clock import SECOND
from tracker.core.eyes import BOTH_EYES
from tracker.core.outputs import as_text
from tracker.recording.columns import axes
from tracker.recording.tables import Recording
from tracker.stream.schemas import METHOD_2D, METHOD_3D, quarter_turned

BLOCK = 20_000
CLOCK = "time_s"  # seconds from the first sample. Unlike Pupil time, `T` cannot set it back.
PUPIL_HEADER = [
    *("pupil_timestamp", "world_index", "eye_id", "confidence", "norm_pos_x", "norm_pos_y"),
    *("diameter", "method", "ellipse_center_x", "ellipse_center_y"),
    *("ellipse_axis_a", "ellipse_axis_b", "ellipse_angle"),
    *("diameter_3d", "model_confidence", "model_id", *axes("sphere_center"), "sphere_radius"),
    *(*axes("circle_3d_center", "circle_3d_normal"), "circle_3d_radius", "theta", "phi"),
    *(f"projected_sphere_{end}" for end in ("center_x", "center_y", "axis_a", "axis_b", "angle")),
    CLOCK,
]
GAZE_HEADER = [
    *("gaze_timestamp", "world_index", "confidence", "norm_pos_x", "norm_pos_y", "base_data"),
    *axes("gaze_point_3d", "eye_center0_3d", "gaze_normal0", "eye_center1_3d", "gaze_normal1"),
    *("x_deg", "y_deg", "calibrated", "right_x_deg", "right_y_deg", "left_x_deg", "left_y_deg"),
    CLOCK,
]
BLINK_HEADER = [
    *("id", "start_timestamp", "duration", "end_timestamp", "start_frame_index", "index"),
    *("end_frame_index", "confidence", "filter_response", "base_data", CLOCK),
]
EVENT_HEADER = [
    *("timestamp", "label", "duration_s", "x_deg", "y_deg", "amplitude_deg"),
    *("peak_velocity_deg_s", "dispersion_deg", "calibrated", CLOCK),
    *("start_x_deg", "start_y_deg", "end_x_deg", "end_y_deg", "direction_deg"),
]
ANNOTATION_COLUMNS = ["index", "timestamp", "label", "duration"]
HEADERS = {
    "pupil_positions.csv": PUPIL_HEADER,
    "gaze_positions.csv": GAZE_HEADER,
    "blinks.csv": BLINK_HEADER,
    "eye_movements.csv": EVENT_HEADER,
}


def _add_blocks(
    path: Path, header: list[str], blocks: Iterator[pl.DataFrame], start_ns: int
) -> None:
    with path.open("ab") as file:
        for block in blocks:
            block = block.with_columns(((pl.col("capture_ns") - start_ns) / SECOND).alias(CLOCK))
            cells = (pl.col(n) if n in block else pl.lit(None).alias(n) for n in header)
            block.select(cells).fill_nan(None).write_csv(
                file, include_header=False, float_precision=6
            )


def _add_rows(path: Path, header: list[str], rows: Iterable[dict[str, Any]]) -> None:
    with path.open("a", newline="", encoding="utf-8") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerows([as_text(row.get(key)) for key in header] for row in rows)


def _blocks_in_order(table: Records) -> Iterator[Records]:
    order = np.argsort(table["capture_ns"], kind="stable")
    return (table[order[start : start + BLOCK]] for start in range(0, len(order), BLOCK))


def _near(table: Records, block: Records) -> pl.DataFrame:
    """The rows of `table` from about the time of `block`."""
    times_ns, slack_ns = block["capture_ns"], 10**8
    low, high = times_ns.min() - slack_ns, times_ns.max() + slack_ns
    return pl.DataFrame(table[(table["capture_ns"] >= low) & (table["capture_ns"] <= high)])


def _pupil_blocks(recording: Recording) -> Iterator[pl.DataFrame]:
    col = pl.col
    pupil_names = {"timestamp": "pupil_timestamp", "eye": "eye_id", "major": "ellipse_axis_b"}
    pupil_names |= {"norm_x": "norm_pos_x", "norm_y": "norm_pos_y", "minor": "ellipse_axis_a"}
    pupil_names |= {"x": "ellipse_center_x", "y": "ellipse_center_y"}
    for block in _blocks_in_order(recording.pupils):
        rows_2d = pl.DataFrame(block).with_row_index()
        rows_2d = rows_2d.with_columns(
            diameter=col("major"), ellipse_angle=quarter_turned(col("angle_deg"))
        )
        rows_3d = rows_2d.join(
            _near(recording.pupils_3d, block), ["eye", "capture_ns"]
        ).with_columns(
            *(col(f"sphere_{a}").alias(f"sphere_center_{a}") for a in "xyz"),
            *(col(f"normal_{a}").alias(f"circle_3d_normal_{a}") for a in "xyz"),
            *(
                (col(f"sphere_{a}") + col("sphere_radius") * col(f"normal_{a}")).alias(
                    f"circle_3d_center_{a}"
                )
                for a in "xyz"
            ),
            *(col(f"projected_{a}").alias(f"projected_sphere_center_{a}") for a in "xy"),
            *(col("projected_size").alias(f"projected_sphere_axis_{a}") for a in "ab"),
            projected_sphere_angle=0.0,
            diameter_3d=col("diameter_mm"),
            circle_3d_radius=col("diameter_mm") / 2,
            theta=col("normal_y").arccos(),
            phi=pl.arctan2("normal_z", "normal_x"),
            method=pl.lit(METHOD_3D),
        )
        both = pl.concat([rows_2d.with_columns(method=pl.lit(METHOD_2D)), rows_3d], how="diagonal")
        yield both.sort("index", "method").rename(pupil_names)


def _gaze_blocks(recording: Recording) -> Iterator[pl.DataFrame]:
    """Both eyes' gaze where there is any; elsewhere each eye's own."""
    centres_mm = {eye: model.centre_mm for eye, model in recording.calibration().eyes.items()}
    for block in _blocks_in_order(recording.gaze):
        near = _near((recording.around or recording).gaze, block).sort("capture_ns")
        pairs = near.filter(pl.col("eye") == BOTH_EYES).select("capture_ns", paired=True)
        rows = pl.DataFrame(block).join_asof(
            pairs, on="capture_ns", strategy="nearest", tolerance=4 * 10**7
        )
        rows = rows.filter((pl.col("eye") == BOTH_EYES) | pl.col("paired").is_null())
        for eye in (0, 1):
            rows = rows.join_asof(
                _own(near, eye, centres_mm.get(eye) or EYE_CENTRES_MM[eye]), on="capture_ns"
            )
            own = pl.col(
                *axes(f"eye_center{eye}_3d", f"gaze_normal{eye}"),
                f"base{eye}",
                f"^{('right', 'left')[eye]}_.*$",
            )
            rows = rows.with_columns(pl.when(pl.col("eye") != 1 - eye).then(own))
        yield rows.with_columns(
            *(pl.col(f"point_{a}").alias(f"gaze_point_3d_{a}") for a in "xyz"),
            pl.col("calibrated").cast(pl.Int8),
            gaze_timestamp="timestamp",
            norm_pos_x="norm_x",
            norm_pos_y="norm_y",
            base_data=pl.concat_str("base0", "base1", separator=" ", ignore_nulls=True),
        )


def _own(near: pl.DataFrame, eye: int, centre_mm: tuple[float, ...]) -> pl.DataFrame:
    centre = dict(zip("xyz", centre_mm, strict=True))
    sight = {a: pl.col(f"point_{a}") - at for a, at in centre.items()}
    length = pl.sum_horizontal(part**2 for part in sight.values()).sqrt()
    return near.filter(pl.col("eye") == eye).select(
        "capture_ns",
        *(pl.lit(at).alias(f"eye_center{eye}_3d_{a}") for a, at in centre.items()),
        *((part / length).alias(f"gaze_normal{eye}_{a}") for a, part in sight.items()),
        pl.col("x_deg", "y_deg").name.prefix(("right_", "left_")[eye]),
        pl.format(f"{{}}-{eye}", pl.col("timestamp").round(6)).alias(f"base{eye}"),
    )


def _clock(recording: Recording, times_ns: Floats) -> list[float]:
    return ((times_ns - recording.start_ns) / SECOND).round(6).tolist()


def _movements(recording: Recording) -> list[dict[str, Any]]:
    starts_ns = SECOND * np.array([event.start_s for event in recording.movements])
    times = zip(
        recording.timestamps_at(starts_ns).tolist(), _clock(recording, starts_ns), strict=True
    )
    return [
        {**event._asdict(), "timestamp": timestamp, CLOCK: time_s}
        for event, (timestamp, time_s) in zip(recording.movements, times, strict=True)
    ]


def _annotations(recording: Recording) -> list[dict[str, Any]]:
    times_s = _clock(recording, recording.host_times_ns(recording.annotations))
    return [
        # A field of the lab's own that has our column's name keeps its value under another.
        {f"{CLOCK}_sent" if key == CLOCK else key: value for key, value in entry.message.items()}
        | {CLOCK: time_s}
        for entry, time_s in zip(recording.annotations, times_s, strict=True)
    ]


class CsvExport:
    """`draft_of` gives the path at which to write a file of some name."""

    def __init__(self, draft_of: Callable[[str], Path]) -> None:
        self._draft_of, self._drafts = draft_of, dict[str, Path]()
        self._annotations, self._blinks = list[dict[str, Any]](), itertools.count(1)

    def _table(self, name: str, header: list[str]) -> tuple[Path, list[str]]:
        if name not in self._drafts:
            self._drafts[name] = self._draft_of(name)
            with self._drafts[name].open("w", newline="", encoding="utf-8") as file:
                csv.writer(file, lineterminator="\n").writerow(map(as_text, header))
        return self._drafts[name], header

    def add(self, piece: Recording) -> None:
        pupils, gaze, blinks, events = itertools.starmap(self._table, HEADERS.items())
        _add_blocks(*pupils, _pupil_blocks(piece), piece.start_ns)
        _add_blocks(*gaze, _gaze_blocks(piece), piece.start_ns)
        _add_rows(*events, movements := _movements(piece))
        rows = (
            {
                "id": next(self._blinks),
                "start_timestamp": blink["timestamp"],
                "duration": blink["duration_s"],
                "end_timestamp": blink["timestamp"] + blink["duration_s"],
                "confidence": 1.0,
                CLOCK: blink[CLOCK],
            }
            for blink in movements
            if blink["label"] == "blink"
        )
        _add_rows(*blinks, rows)
        self._annotations += _annotations(piece)

    def finish(self) -> None:
        own = {key for row in self._annotations for key in row} - {
            "topic",
            CLOCK,
            *ANNOTATION_COLUMNS,
        }
        table = self._table("annotations.csv", [*ANNOTATION_COLUMNS, *sorted(own, key=str), CLOCK])
        _add_rows(*table, sorted(self._annotations, key=lambda row: row[CLOCK]))

"""A table of times and degrees."""

from pathlib import Path

import numpy as np

from tracker.core.arrays import Floats
from tracker.core.errors import InputError
from tracker.core.eyes import BOTH_EYES, LEFT, RIGHT
from tracker.traces.logging_faults import repaired
from tracker.traces.tables import TIME, read_columns
from tracker.traces.traces import EyeTrace, FileRows, TargetTrace, Traces
from tracker.traces.units import WIDEST_DEG, in_degrees

COLUMNS = {
    RIGHT: ("right_x", "right_y", "right_pupil_mm"),
    LEFT: ("left_x", "left_y", "left_pupil_mm"),
    BOTH_EYES: ("x_deg", "y_deg", "pupil_mm"),
}
LIVELY = 100  # distinct values: beside an eye with as many, one with a single value was never seen
TARGET_COLUMNS = ("target_x", "target_y", "target_distance_mm", "target_brightness")


def from_csv(path: Path, units: str | None = None) -> Traces:
    """An eye whose columns are absent was not examined. One whose columns are empty was lost."""
    table = read_columns(path, [n for names in (*COLUMNS.values(), TARGET_COLUMNS) for n in names])
    times_s, eyes, notes = table[TIME], {}, []
    unknown = np.full(len(times_s), np.nan)
    for eye, (x, y, pupil) in COLUMNS.items():
        if x not in table:
            continue
        axes = [name for name in (x, y) if name == x or np.isfinite(table.get(name, np.nan)).any()]
        values = np.column_stack([table[name] for name in axes])
        values[~np.isfinite(values).all(axis=1)] = np.nan
        samples = repaired(times_s, values)
        degrees, pupil_mm = np.full((len(samples.times_s), 2), np.nan), 0 * samples.times_s + np.nan
        degrees[:, : len(axes)] = in_degrees(f"{path}: {x}", *samples[:2], units)
        pupil_mm[samples.rows] = table.get(pupil, unknown)
        rows = FileRows(times_s, samples.rows)
        eyes[eye] = EyeTrace(samples.times_s, degrees, pupil_mm, rows=rows)
        notes += [f"In {x}, {note}." for note in samples.notes]
    if not eyes:
        raise InputError(
            f"{path} has no column of positions; name them x_deg and y_deg, or "
            "left_x, left_y, right_x and right_y"
        )
    varied = {eye: len(np.unique(trace.degrees[trace.valid, 0])) for eye, trace in eyes.items()}
    for eye in (eye for eye in eyes if varied[eye] == 1 and max(varied.values()) > LIVELY):
        notes.append(
            f"In {COLUMNS[eye][0]}, every sample has one constant value, and counts as lost."
        )
        eyes[eye].degrees[:] = np.nan
    target = None
    if TARGET_COLUMNS[0] in table:
        x_y, distance_mm, brightness = (
            np.column_stack([table.get(name, unknown) for name in TARGET_COLUMNS[:2]]),
            *(table.get(name, unknown) for name in TARGET_COLUMNS[2:]),
        )
        target = TargetTrace(times_s, _target_degrees(x_y, units), distance_mm, brightness)
    return Traces(str(path), eyes, target, notes=tuple(notes))


def _target_degrees(values: Floats, units: str | None) -> Floats:
    degrees = np.degrees(values) if units == "rad" else values
    return np.where(abs(degrees) > WIDEST_DEG, np.nan, degrees)

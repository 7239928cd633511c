"""A table of times and positions."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from tracker.core.arrays import Floats
from tracker.core.errors import InputError
from tracker.core.eyes import BOTH_EYES, LEFT, RIGHT
from tracker.traces.logging_faults import repaired
from tracker.traces.options import TIME_UNITS_S, Reading
from tracker.traces.screens import ON_A_SCREEN, degrees_on_screen
from tracker.traces.tables import NO_VALUE, Table, column_name, header_with, refuse_too_large
from tracker.traces.traces import Annotation, EyeTrace, FileRows, TargetTrace, Traces, no_positions
from tracker.traces.units import WIDEST_DEG, in_degrees

TIME, MARKER = "t_s", "marker"
COLUMNS = {
    RIGHT: ("right_x", "right_y", "right_pupil_mm"),
    LEFT: ("left_x", "left_y", "left_pupil_mm"),
    BOTH_EYES: ("x_deg", "y_deg", "pupil_mm"),
}
TARGET_COLUMNS = ("target_x", "target_y", "target_distance_mm", "target_brightness")
NAMES = (TIME, *(name for own in COLUMNS.values() for name in own), *TARGET_COLUMNS, MARKER)
UNITLESS = {"time": TIME, "x": "x_deg", "y": "y_deg"}  # for --column
LIVELY = 100  # distinct values: beside an eye with as many, one with a single value was never seen


def eye_trace(
    name: str, times_s: Floats, values: Floats, pupils_mm: Floats, how: Reading
) -> tuple[EyeTrace, list[str]]:
    """From a row of x, y for each time, in `how.units`; with notes on what was repaired."""
    values = values[:, : 1 + np.isfinite(values[:, 1]).any()].copy()
    values[~np.isfinite(values).all(axis=1)] = np.nan
    samples = repaired(times_s, values)
    degrees, pupil_mm = np.full((len(samples.times_s), 2), np.nan), 0 * samples.times_s + np.nan
    if how.units in ON_A_SCREEN:
        degrees[:, : values.shape[1]] = degrees_on_screen(name, samples.values, how)
    else:
        degrees[:, : values.shape[1]] = in_degrees(name, *samples[:2], how.units)
    pupil_mm[samples.rows] = np.where(pupils_mm > 0, pupils_mm, np.nan)
    trace = EyeTrace(samples.times_s, degrees, pupil_mm, rows=FileRows(times_s, samples.rows))
    return trace, [f"In {name.rpartition(': ')[2]}, {note}." for note in samples.notes]


def _of_sizes(times_s: Floats, pupils_mm: Floats) -> EyeTrace:
    """A pupillometer's, which has no positions."""
    samples = repaired(times_s, np.where(pupils_mm > 0, pupils_mm, np.nan))
    nowhere = np.full((len(samples.times_s), 2), np.nan)
    rows = FileRows(times_s, samples.rows)
    return EyeTrace(samples.times_s, nowhere, samples.values[:, 0], rows=rows, has_gaze=False)


def changes(times_s: Floats, cells: pl.Series, name: str) -> list[Annotation]:
    """A mark wherever a column takes a new value."""
    fresh = (cells != cells.shift(fill_value="")) & ~cells.str.to_lowercase().is_in(NO_VALUE)
    rows = fresh.arg_true()
    return [Annotation(float(times_s[row]), cells[row], 0.0, {name: cells[row]}) for row in rows]


def _their_names(how: Reading) -> dict[str, str]:
    given = {UNITLESS.get(ours, ours): column_name(theirs) for ours, theirs in how.columns.items()}
    if unknown := given.keys() - set(NAMES):
        known = ", ".join([*UNITLESS, *(name for name in NAMES if name not in UNITLESS.values())])
        raise InputError(f"there is no column {unknown.pop()} to give; choose from {known}")
    return {name: name for name in NAMES if name not in given.values()} | given


def from_csv(path: Path, lines: list[str], how: Reading) -> Traces:
    """An eye whose columns are absent was not examined. One whose columns are empty was lost."""
    theirs = dict.fromkeys(NAMES, "\n") | _their_names(how)
    needed = [*dict.fromkeys([theirs[TIME], *map(column_name, how.columns.values())])]
    refuse_too_large(path, path.stat().st_size)
    if not (header := header_with(lines, needed)):
        raise InputError(
            f"{path} has no header with {', '.join(needed)}; name the columns so, or say which "
            "they are, as in --column time=timestamp --column x=gaze_x; and save it as UTF-8 CSV"
        )
    table, eyes, notes = Table(path, header, theirs.values()), {}, []
    times_s = table.times_s(theirs[TIME], TIME_UNITS_S[how.time_unit])
    times_s -= times_s[0] * (theirs[TIME] != TIME)
    for eye, names in COLUMNS.items():
        if (x := theirs[names[0]]) in table:
            columns = table.stacked(*(theirs[name] for name in names))
            eyes[eye], said = eye_trace(f"{path}: {x}", times_s, columns[:, :2], columns[:, 2], how)
            notes += said
        elif (size := theirs[names[2]]) in table:
            eyes[eye] = _of_sizes(times_s, table.stacked(size))
    if not eyes:
        raise no_positions(str(path))
    varied = {eye: len(np.unique(trace.degrees[trace.valid, 0])) for eye, trace in eyes.items()}
    for eye in (eye for eye in eyes if varied[eye] == 1 and max(varied.values()) > LIVELY):
        notes.append(
            f"In {COLUMNS[eye][0]}, every sample has one constant value, and counts as lost."
        )
        eyes[eye].degrees[:] = np.nan
    traces = Traces(str(path), eyes, notes=tuple(notes))
    if theirs[TARGET_COLUMNS[0]] in table:
        columns = table.stacked(*(theirs[name] for name in TARGET_COLUMNS))
        degrees = _target_degrees(str(path), columns[:, :2], how)
        traces = replace(traces, target=TargetTrace(times_s, degrees, *columns.T[2:]))
    if (marker := theirs[MARKER]) in table:
        traces = replace(traces, annotations=changes(times_s, table.text(marker), marker))
    return traces


def _target_degrees(name: str, values: Floats, how: Reading) -> Floats:
    if how.units in ON_A_SCREEN:
        none = (values == -1).all(axis=1, keepdims=True)  # as experiments write between targets
        return degrees_on_screen(name, np.where(none, np.nan, values), how)
    degrees = np.degrees(values) if how.units == "rad" else values
    return np.where(abs(degrees) > WIDEST_DEG, np.nan, degrees)

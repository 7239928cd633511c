"""The `gaze_positions.csv` of Pupil Player or of `gazed export`, with the files beside it."""

from pathlib import Path

import numpy as np
import polars as pl

from tracker.core.arrays import Floats, Integers
from tracker.core.eyes import BOTH_EYES, EYES
from tracker.core.pupil import LEAST_CONFIDENCE
from tracker.recording.columns import axes
from tracker.traces.options import Reading
from tracker.traces.recordings import unconfirmed
from tracker.traces.screens import degrees_on_screen
from tracker.traces.tables import Header, Table, first_lines, header_with
from tracker.traces.traces import Annotation, EyeTrace, Traces, plain_value

SIGNATURE, ON_SURFACE = ("gaze_timestamp", "norm_pos_x"), ("gaze_timestamp", "x_norm")
CLOCK = "time_s"  # our exports have it, and it never runs backwards
SAME_S = 1e-4
_OWN_DEGREES = [[f"{side}_{axis}_deg" for axis in "xy"] for side in EYES]
_WANTED = [
    *(*SIGNATURE, *ON_SURFACE, "norm_pos_y", "y_norm", "confidence", "base_data", CLOCK),
    *("x_deg", "y_deg"),
    *axes("gaze_normal0", "gaze_normal1"),
    *_OWN_DEGREES[0],
    *_OWN_DEGREES[1],
]


def _beside(
    path: Path, name: str, needed: list[str], wanted: list[str] | None = None
) -> tuple[Table, list[str]] | None:
    if (path := path.with_name(name)).is_file() and (
        header := header_with(first_lines(path), needed)
    ):
        return Table(path, header, wanted or header.names), header.names
    return None


def _own_rows(times_s: Floats) -> Integers:
    """In order and once each, since a pupil is paired with its fellow's last and then its next."""
    known = np.flatnonzero(np.isfinite(times_s))
    order = known[np.argsort(times_s[known], kind="stable")]
    return order[np.diff(times_s[order], prepend=-np.inf) > SAME_S]


def _with_sizes(path: Path, eyes: dict[int, EyeTrace], zero_s: float) -> None:
    needed = ["pupil_timestamp", "eye_id", "diameter_3d"]
    if not (found := _beside(path, "pupil_positions.csv", needed, [*needed, CLOCK])):
        return
    table = found[0]
    times_s = table.numbers(CLOCK if CLOCK in table else needed[0]) - zero_s
    ids, sizes_mm = table.stacked(*needed[1:]).T
    for eye, trace in eyes.items():
        if len(rows := _own_rows(np.where((ids == eye) & (sizes_mm > 0), times_s, np.nan))):
            near = rows[
                np.searchsorted(times_s[rows], trace.times_s - SAME_S).clip(max=len(rows) - 1)
            ]
            same = (abs(times_s[near] - trace.times_s) < SAME_S) & trace.valid
            trace.pupil_mm[same] = sizes_mm[near][same]


def _annotations(path: Path, zero_s: float) -> list[Annotation]:
    if not (found := _beside(path, "annotations.csv", ["timestamp", "label"])):
        return []
    table, names = found
    times_s = table.numbers(CLOCK if CLOCK in table else "timestamp") - zero_s
    durations_s = np.nan_to_num(table.numbers("duration"))
    own = [name for name in names if name not in ("index", "timestamp", "duration", CLOCK)]
    marks = []
    for row, cells in enumerate(
        pl.DataFrame([table.text(name) for name in own]).iter_rows(named=True)
    ):
        label = cells.pop("label")
        fields = {name: plain_value(cell) for name, cell in cells.items() if cell}
        marks.append(Annotation(float(times_s[row]), label, float(durations_s[row]), fields))
    return sorted((m for m in marks if np.isfinite(m.time_s)), key=lambda mark: mark.time_s)


def _each_eye(table: Table) -> dict[int, tuple[Floats, Floats]]:
    """Each row's time and degrees for that eye, if the mapping was Pupil's 3D one, or ours."""
    if "base_data" not in table:
        return {}
    found = (table.text("base_data").str.extract(rf"(\S+)-{eye}(?: |$)") for eye in (0, 1))
    stamps = np.array([each.cast(pl.Float64, strict=False).to_numpy() for each in found])
    if CLOCK in table:  # that of a pair is its later eye's
        stamps += table.numbers(CLOCK) - np.fmax(*stamps)
    eyes = {}
    for eye, times_s in enumerate(stamps):
        x, y, z = table.stacked(*axes(f"gaze_normal{eye}")).T
        degrees = np.degrees([np.arctan2(x, z), np.arctan2(-y, np.hypot(x, z))]).T
        degrees = table.stacked(*_OWN_DEGREES[eye]) if CLOCK in table else degrees
        if np.isfinite(degrees[:, 0] + times_s).sum() > 1:
            eyes[eye] = times_s, degrees
    return eyes


def from_pupil_player(path: Path, header: Header, how: Reading) -> Traces:
    (table := Table(path, header, _WANTED)).refuse_short()
    found = _each_eye(table)
    if not found and CLOCK in table:
        found = {BOTH_EYES: (table.numbers(CLOCK), table.stacked("x_deg", "y_deg"))}
    elif not found:
        places = table.stacked(
            *(("x_norm", "y_norm") if "x_norm" in table else ("norm_pos_x", "norm_pos_y"))
        )
        degrees = degrees_on_screen(
            str(path), places, how._replace(units="share", origin="bottom-left")
        )
        found = {BOTH_EYES: (table.numbers("gaze_timestamp"), degrees)}
    zero_s = (
        0.0 if CLOCK in table else min(float(np.nanmin(times_s)) for times_s, _ in found.values())
    )
    doubtful, eyes = table.numbers("confidence") < LEAST_CONFIDENCE, {}
    for eye, (times_s, degrees) in found.items():
        degrees[doubtful], rows = np.nan, _own_rows(times_s)
        eyes[eye] = EyeTrace.of(times_s[rows] - zero_s, degrees[rows])
    _with_sizes(path, eyes, zero_s)
    return Traces(
        str(path),
        eyes,
        annotations=_annotations(path, zero_s),
        unconfirmed=unconfirmed(how.sides_checked or CLOCK not in table),
        shared_zero=False,
    )

"""BIDS eye tracking: a `_physio.tsv.gz` file, with its other eye's, its sidecars and its events."""

import glob
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from tracker.core.errors import InputError
from tracker.core.eyes import BOTH_EYES, EYES
from tracker.traces.csv_traces import eye_trace
from tracker.traces.options import Reading
from tracker.traces.recordings import unconfirmed
from tracker.traces.tables import NO_VALUE, Header, Table
from tracker.traces.traces import Annotation, EyeTrace, Traces, plain_value

_UNITS = {"pix": "px", "px": "px", "deg": "deg", "°": "deg", "rad": "rad", "mm": "mm"}
_OWN = ("x_deg", "y_deg", "pupil_mm", "capture_time")  # that our exports add


class _Column(Struct, rename="pascal"):
    units: str = ""


class _Sidecar(Struct):
    columns: list[str] = msgspec.field(name="Columns")
    rate_hz: float = msgspec.field(name="SamplingFrequency", default=0.0)
    start_s: float = msgspec.field(name="StartTime", default=0.0)
    eye: str = msgspec.field(name="RecordedEye", default="")
    system: str = msgspec.field(name="SampleCoordinateSystem", default="gaze-on-screen")
    subject: str = msgspec.field(name="SubjectId", default="")
    onset_source: str = msgspec.field(name="OnsetSource", default="")
    timestamp: _Column = msgspec.field(default_factory=_Column)
    x_coordinate: _Column = msgspec.field(default_factory=_Column)
    pupil_size: _Column = msgspec.field(default_factory=_Column)


class _Screen(Struct, rename="pascal"):
    screen_size: tuple[float, float]  # in metres
    screen_distance: float
    screen_resolution: tuple[int, int] | None = None
    screen_origin: tuple[str, str] = ("top", "left")


def _inherited(path: Path, suffix: str) -> dict[str, Any]:
    """The JSON files that apply to it, from the data set's root down."""
    entities, merged = set(path.name.split("_")[:-1]), dict[str, Any]()
    for folder in reversed(path.absolute().parents[:4]):
        for file in sorted(folder.glob(f"*{suffix}.json"), key=lambda file: len(file.name)):
            *its, last = file.stem.split("_")
            if last == suffix and set(its) <= entities:
                try:
                    merged |= msgspec.json.decode(file.read_text("utf-8-sig"), type=dict)
                except ValueError as error:
                    raise InputError(f"{file} is not valid JSON ({error}); repair it") from None
    return merged


def _opened(path: Path) -> tuple[_Sidecar, Table]:
    try:
        sidecar = msgspec.convert(
            _inherited(path, path.name.split("_")[-1].partition(".")[0]), _Sidecar
        )
    except msgspec.ValidationError as error:
        raise InputError(f"{path} needs its BIDS .json file beside it ({error})") from None
    return sidecar, Table(path, Header(0, "\t", sidecar.columns), sidecar.columns)


def _with_its_screen(path: Path, how: Reading) -> Reading:
    try:
        told = msgspec.convert(_inherited(path, "events").get("StimulusPresentation"), _Screen)
    except msgspec.ValidationError:
        return how._replace(origin=how.origin or "top-left")
    width, height = told.screen_size
    origin = "centre-up" if "center" in told.screen_origin else "-".join(told.screen_origin)
    return how._replace(
        screen=how.screen or (1000 * width, 1000 * height, 1000 * told.screen_distance),
        resolution=how.resolution or told.screen_resolution,
        origin=how.origin or origin,
    )


def _eye(path: Path, sidecar: _Sidecar, table: Table, how: Reading) -> tuple[EyeTrace, list[str]]:
    table.refuse_short()
    if not ("x_coordinate" in table and sidecar.rate_hz > 0):
        raise InputError(f"{path} is not eye tracking: it lacks x_coordinate or SamplingFrequency")
    times_s = sidecar.start_s + np.arange(len(table)) / sidecar.rate_hz
    units = next(
        (u for word, u in _UNITS.items() if sidecar.x_coordinate.units.startswith(word)), None
    )
    places, sizes = table.stacked("x_coordinate", "y_coordinate"), table.numbers("pupil_size")
    in_mm = sidecar.pupil_size.units == "mm"
    if all(name in table for name in _OWN):
        captured_s = table.numbers("capture_time") / 1000
        known = np.flatnonzero(np.isfinite(captured_s))
        times_s += np.interp(np.arange(len(table)), known, (captured_s - times_s)[known])
        places, sizes, units, in_mm = table.stacked(*_OWN[:2]), table.numbers(_OWN[2]), "deg", True
    elif sidecar.system == "custom" and units == "px" and not how.units:
        raise InputError(
            f"{path} holds no gaze, only places in a camera's picture; give its recording"
        )
    how = _with_its_screen(path, how._replace(units=how.units or units))
    trace, notes = eye_trace(f"{path}: x_coordinate", times_s, places, sizes, how)
    if not in_mm:
        trace = replace(trace, pupil_mm=np.nan * trace.pupil_mm, pupil_au=trace.pupil_mm)
    return trace, notes


def _annotations(path: Path, samples: Table, trace: EyeTrace) -> list[Annotation]:
    if not (path := path.with_name(path.name.replace("_physio.", "_physioevents."))).is_file():
        return []
    sidecar, table = _opened(path)
    onsets, times_s = table.numbers("onset"), trace.rows.times_s if trace.rows else trace.times_s
    # An onset is a value of the column that it names, or else a row, counted from 1.
    source = sidecar.onset_source
    clock = samples.numbers(source) if source in samples else np.arange(1.0, len(samples) + 1)
    unit_s = (times_s[-1] - times_s[0]) / (clock[-1] - clock[0])
    beyond_s = unit_s * (onsets - onsets.clip(clock[0], clock[-1]))
    starts_s, marks = np.interp(onsets, clock, times_s) + beyond_s, []
    others = [name for name in sidecar.columns if name not in ("onset", "duration")]
    rows = zip(starts_s.tolist(), np.nan_to_num(table.numbers("duration")).tolist(), strict=True)
    for row, (start_s, duration_s) in enumerate(rows):
        cells = {name: table.text(name)[row] for name in others}
        fields = {
            name: plain_value(cell) for name, cell in cells.items() if cell.lower() not in NO_VALUE
        }
        label = str(fields.pop("message", None) or fields.get("trial_type", ""))
        if np.isfinite(start_s) and label not in ("blink", "fixation", "saccade"):  # the tracker's
            marks.append(Annotation(start_s, label, duration_s, fields))
    return sorted(marks, key=lambda mark: mark.time_s)


def from_bids(path: Path, how: Reading) -> Traces:
    either = re.sub(r"_recording-eye\d", "_recording-eye[0-9]", glob.escape(path.name))
    traces, eyes, notes = None, dict[int, EyeTrace](), list[str]()
    for file in dict.fromkeys([path, *sorted(path.parent.glob(either))]):
        sidecar, table = _opened(file)
        eye = EYES.index(sidecar.eye) if sidecar.eye in EYES else BOTH_EYES
        eyes[eye], said = _eye(file, sidecar, table, how)
        notes += said
        named = re.match(r"sub-([^_]+)", path.name)
        traces = traces or Traces(
            str(path),
            {},
            annotations=_annotations(file, table, eyes[eye]),
            subject=sidecar.subject or (named[1] if named else ""),
            unconfirmed=unconfirmed(how.sides_checked or sidecar.system != "custom"),
            shared_zero=sidecar.system == "gaze-on-screen",
        )
    assert traces
    return replace(traces, eyes=dict(sorted(eyes.items())), notes=tuple(notes))

"""A whole recording as arrays."""

import collections
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.sightings import GLINTS, Lens, Sightings, padded
from tracker import targets
from tracker.clock import SECOND
from tracker.recording.layout import GAP, TOPICS
from tracker.recording.reader import Entry, RecordingFile
from tracker.stream.messages import (
    CALIBRATION_CHANGED,
    GAZE_EYES,
    METHOD,
    METHOD_3D,
    NOTIFY,
    STATUS,
    Message,
)


def axes(*names: str) -> list[str]:
    return [f"{name}_{axis}" for name in names for axis in "xyz"]


def _columns(kind: str, *names: str) -> list[tuple[str, str]]:
    return [(name, kind) for name in names]


_SAMPLE = [("eye", "i1"), ("valid", "?"), *_columns("i8", "seq", "frame_id", "capture_ns")]
_SAMPLE += _columns("f8", "timestamp", "confidence")
PUPIL_COLUMNS = _SAMPLE + _columns(
    "f8", "x", "y", "minor", "major", "angle_deg", "norm_x", "norm_y"
)
SOLID_COLUMNS = [
    *(("eye", "i1"), ("capture_ns", "i8"), ("model_id", "i4")),
    *_columns("f4", "diameter_mm", "model_confidence", *axes("sphere", "normal")),
    *_columns("f4", "sphere_radius", "projected_x", "projected_y", "projected_size"),
]
GAZE_COLUMNS = [
    *_SAMPLE,
    ("calibrated", "?"),
    *_columns("f8", "x_deg", "y_deg"),
    *_columns("f4", "norm_x", "norm_y", *axes("point")),
]
ROWS_PER_BLOCK = 20_000
_NO_ELLIPSE = (math.nan,) * 7


@dataclass
class Recording:
    path: Path
    pupils: NDArray[Any]  # PUPIL_COLUMNS, in the order of arrival; NaN where not valid
    glints: NDArray[Any]  # for each of `pupils`
    pupils_3d: NDArray[Any]  # SOLID_COLUMNS, for the valid samples
    gaze: NDArray[Any]  # GAZE_COLUMNS; eye 2 is both
    annotations: list[Entry]
    events: list[Entry]  # eye movements, notifications, targets, and other programs' messages
    status: Message  # the daemon's last
    subjects: list[str]  # all who were named while it ran
    missed: dict[str, int]  # for each topic, messages that never reached the file
    clock_offset_ns: int  # add to an entry's `arrival_ns` for the daemon's clock
    about: dict[str, str]  # versions, and the wall clock's offset from the host clock
    finished: bool = True
    damaged_chunks: int = 0

    @property
    def subject(self) -> str:
        return ", ".join(self.subjects)

    @property
    def eyes(self) -> list[int]:
        return np.unique(self.pupils["eye"]).tolist()

    def data_frame(self, table: str = "pupils") -> Any:
        """`pupils`, `pupils_3d` or `gaze` as a pandas DataFrame. pandas is yours to install."""
        import pandas

        return pandas.DataFrame(getattr(self, table))

    def calibration(self) -> Any:
        """The last one in force, as it is stored; None if there was none."""
        topic = NOTIFY + CALIBRATION_CHANGED
        stored = [None, *(e.message.get("calibration") for e in self.events if e.topic == topic)][
            -1
        ]
        return stored if isinstance(stored, dict) and stored.get("eyes") else None

    def sightings(self, eye: int) -> Sightings:
        """On the daemon's host clock."""
        own = self.pupils["eye"] == eye
        samples = self.pupils[own]
        ellipses = np.column_stack([samples[n] for n in ("x", "y", "major", "minor", "angle_deg")])
        times_s = samples["capture_ns"] / SECOND
        return Sightings(times_s, ellipses, samples["confidence"], self.glints[own].astype(float))

    def camera(self, eye: int) -> tuple[Lens, float]:
        """Its lens and its roll."""
        seen = self.pupils[
            (self.pupils["eye"] == eye) & (np.fmin(self.pupils["x"], self.pupils["y"]) > 1)
        ][:1]
        width, height = (seen["x"] / seen["norm_x"]).sum(), (seen["y"] / (1 - seen["norm_y"])).sum()
        told: Message = next((e for e in self.status.get("eyes", ()) if e["id"] == eye), {})
        optics = told.get("field_of_view_deg"), told.get("face", False)
        return Lens(round(width) or 1, round(height) or 1, *optics), told.get("roll_deg", 0.0)

    def host_times_ns(self, entries: list[Entry]) -> NDArray[Any]:
        """On the daemon's host clock. `T` can move Pupil time between any two samples."""
        captures_ns, times = np.ascontiguousarray(self.pupils["capture_ns"]), []
        zeros_ns = captures_ns - self.pupils["timestamp"] * SECOND
        for _, message, arrival_ns in entries:
            # Arrival is on the recorder's clock, which on another machine is not the daemon's.
            arrival_ns += self.clock_offset_ns
            if (stamp := number(message.get("timestamp"))) is None or not len(zeros_ns):
                times.append(arrival_ns)
                continue
            near = np.searchsorted(captures_ns, arrival_ns) + np.arange(-3, 3)
            options = zeros_ns[near.clip(0, len(zeros_ns) - 1)] + stamp * SECOND
            times.append(options[abs(options - arrival_ns).argmin()])
        return np.array(times)

    def targets(self) -> list[targets.Shown]:
        entries = [entry for entry in self.events if entry.topic == targets.TOPIC]
        times_s = [*(self.host_times_ns(entries) / SECOND).tolist(), math.inf]
        shown = zip(
            map(targets.target_of, (e.message for e in entries)), times_s, times_s[1:], strict=False
        )
        return [targets.Shown(target, start_s, end_s) for target, start_s, end_s in shown if target]


def number(value: Any) -> float | None:
    return value if type(value) in (int, float) and math.isfinite(value) else None


class _Table:
    """Rows turned into arrays a block at a time, since tuples take ten times the memory."""

    def __init__(self, columns: Any, row: Callable[[Message], Any]) -> None:
        self._type, self._row = np.dtype(columns), row
        self._blocks: list[NDArray[Any]] = []
        self._rows: list[Any] = []

    def add(self, message: Message) -> None:
        self._rows.append(self._row(message))
        if len(self._rows) == ROWS_PER_BLOCK:
            self._blocks.append(np.array(self._rows, self._type))
            self._rows.clear()

    def finish(self) -> NDArray[Any]:
        blocks, self._blocks = self._blocks, []
        return np.concatenate([*blocks, np.array(self._rows, self._type)])


def _sample(eye: int, message: Message) -> tuple[Any, ...]:
    counts = message["seq"], message["frame_id"], message["capture_ns"]
    return eye, message["valid"], *counts, message["timestamp"], message["confidence"]


def _pupil_row(message: Message) -> tuple[Any, ...]:
    shape = _NO_ELLIPSE
    if message["valid"]:
        ellipse = message["ellipse"]
        angle_deg = (ellipse["angle"] + 90) % 180
        shape = *ellipse["center"], *ellipse["axes"], angle_deg, *message["norm_pos"]
    return *_sample(message["id"], message), *shape


def _glint_row(message: Message) -> tuple[float, ...]:
    first, second, third, fourth = padded(message["glints"] or ())
    return *first, *second, *third, *fourth


def _solid_row(message: Message) -> tuple[Any, ...]:
    sphere, projected = message["sphere"], message["projected_sphere"]
    return (
        *(message["id"], message["capture_ns"], message["model_id"]),
        *(message["diameter_3d"], message["model_confidence"], *sphere["center"]),
        *(
            *message["circle_3d"]["normal"],
            sphere["radius"],
            *projected["center"],
            projected["axes"][0],
        ),
    )


def _gaze_row(message: Message) -> tuple[Any, ...]:
    aim = _NO_ELLIPSE
    if message["valid"]:
        aim = message["x_deg"], message["y_deg"], *message["norm_pos"], *message["gaze_point_3d"]
    return *_sample(GAZE_EYES[message["topic"]], message), message["calibrated"], *aim


def collect(entries: Iterable[Entry], path: Path) -> Recording:
    """From a file or from the live stream alike."""
    pupils, glints = _Table(PUPIL_COLUMNS, _pupil_row), _Table("f4," * 2 * GLINTS, _glint_row)
    solids, gaze = _Table(SOLID_COLUMNS, _solid_row), _Table(GAZE_COLUMNS, _gaze_row)
    status, subjects, offset_ns = {}, dict[str, None](), None
    annotations: list[Entry] = []
    events: list[Entry] = []
    missed: collections.Counter[str] = collections.Counter()
    for entry in entries:
        topic, message, arrival_ns = entry
        method = "stream_id" in message and message.get("method", topic)
        if method == METHOD:
            pupils.add(message)
            glints.add(message)
            if offset_ns is None or message["publish_ns"] - arrival_ns > offset_ns:
                offset_ns = message["publish_ns"] - arrival_ns
        elif method == METHOD_3D:
            if message["valid"]:
                solids.add(message)
        elif method and topic in GAZE_EYES:
            gaze.add(message)
        elif topic == STATUS:
            status = message
            subjects[str(message.get("subject") or "")] = None
        elif topic == GAP:
            missed[message["of"]] += message["count"]
        else:
            (annotations if topic.startswith("annotation") else events).append(entry)
            if topic == NOTIFY + "subject.changed":
                subjects[str(message.get("id") or "")] = None
    spots = glints.finish().view("f4").reshape(-1, GLINTS, 2)
    tables = pupils.finish(), spots, solids.finish(), gaze.finish()
    named = [name for name in subjects if name]
    return Recording(
        path, *tables, annotations, events, status, named, dict(missed), offset_ns or 0, {}
    )


def read_recording(path: str | Path) -> Recording:
    """Everything but the video. An unfinished or damaged file gives what it holds, and says so."""
    file = RecordingFile(Path(path), (*TOPICS, GAP, "other"))
    recording = collect(file, file.path)
    recording.about, recording.finished = file.about, file.finished
    recording.damaged_chunks = file.damaged_chunks
    return recording

"""From messages, stored or live, to a Recording."""

import collections
import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.sightings import GLINTS, padded
from tracker.clock import SECOND
from tracker.recording.layout import GAP, TOPICS
from tracker.recording.reader import Entry, RecordingFile
from tracker.recording.tables import GAZE_COLUMNS, PUPIL_COLUMNS, SOLID_COLUMNS, Recording
from tracker.stream.messages import (
    GAZE_EYES,
    LONGEST_SUBJECT,
    METHOD,
    METHOD_3D,
    NOTIFY,
    STATUS,
    Message,
)

ROWS_PER_BLOCK = 20_000
RECENT_NS = 600 * SECOND
_NO_ELLIPSE = (math.nan,) * 7
_MALFORMED = (KeyError, TypeError, ValueError, OverflowError)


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


class _Samples:
    """The daemon's own. Any program can publish on the same topics, even changed copies."""

    def __init__(self) -> None:
        self.pupils, self.glints = (
            _Table(PUPIL_COLUMNS, _pupil_row),
            _Table("f4," * 2 * GLINTS, _glint_row),
        )
        self.solids, self.gaze = _Table(SOLID_COLUMNS, _solid_row), _Table(GAZE_COLUMNS, _gaze_row)
        self.offset_ns: int | None = None
        self._last_ns: dict[str, int] = {}

    def take(self, topic: str, message: Message, arrival_ns: int) -> bool:
        capture_ns, publish_ns = message["capture_ns"], message["publish_ns"]
        is_copy = 0 <= self._last_ns.get(topic, -RECENT_NS) - capture_ns < RECENT_NS
        if is_copy or not abs(publish_ns - capture_ns) < RECENT_NS:
            return False
        if topic in GAZE_EYES:
            self.gaze.add(message)
        elif message["method"] == METHOD:
            self.pupils.add(message)
            self.glints.add(message)
            if self.offset_ns is None or publish_ns - arrival_ns > self.offset_ns:
                self.offset_ns = publish_ns - arrival_ns
        elif message["method"] != METHOD_3D:
            return False
        elif message["valid"]:
            self.solids.add(message)
        self._last_ns[topic] = capture_ns
        return True


def collect(entries: Iterable[Entry], path: Path) -> Recording:
    samples, status, subjects = _Samples(), {}, dict[str, None]()
    annotations: list[Entry] = []
    events: list[Entry] = []
    missed: collections.Counter[str] = collections.Counter()
    for entry in entries:
        topic, message, arrival_ns = entry
        try:
            if "stream_id" in message and samples.take(topic, message, arrival_ns):
                continue
            if topic == GAP:
                missed[message["of"]] += message["count"]
                continue
            if topic == STATUS and all(each["id"] in (0, 1) for each in message["eyes"]):
                status, subjects[str(message["subject"])[:LONGEST_SUBJECT]] = message, None
                continue
            if topic == NOTIFY + "subject.changed":
                subjects[str(message["id"])[:LONGEST_SUBJECT]] = None
        except _MALFORMED:
            pass
        (annotations if topic.startswith("annotation") else events).append(entry)
    spots = samples.glints.finish().view("f4").reshape(-1, GLINTS, 2)
    tables = samples.pupils.finish(), spots, samples.solids.finish(), samples.gaze.finish()
    named, offset_ns = [name for name in subjects if name], samples.offset_ns or 0
    return Recording(path, *tables, annotations, events, status, named, dict(missed), offset_ns, {})


def read_recording(path: str | Path) -> Recording:
    """Everything but the video. An unfinished or damaged file gives what it holds, and says so."""
    file = RecordingFile(Path(path), (*TOPICS, GAP, "other"))
    recording = collect(file, file.path)
    recording.about, recording.finished = file.about, file.finished
    recording.damaged_chunks = file.damaged_chunks
    return recording

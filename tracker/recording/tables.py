"""A whole recording as arrays."""

import collections
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tracker.recording.layout import GAP, TOPICS
from tracker.recording.reader import Entry, RecordingFile
from tracker.stream.messages import METHOD, STATUS, Message

PUPIL_COLUMNS = np.dtype(
    [("eye", "i1"), ("valid", "?")]
    + [(name, "i8") for name in ("seq", "frame_id", "capture_ns")]
    + [(name, "f8") for name in ("timestamp", "confidence", "x", "y", "minor", "major")]
    + [(name, "f8") for name in ("angle_deg", "norm_x", "norm_y")]
)
ROWS_PER_BLOCK = 20_000
_NO_ELLIPSE = (math.nan,) * 7


@dataclass
class Recording:
    path: Path
    pupils: NDArray[Any]  # PUPIL_COLUMNS, in the order of arrival; NaN where not valid
    annotations: list[Entry]
    events: list[Entry]  # notifications, targets, and other programs' messages
    status: Message  # the daemon's last
    about: dict[str, str]  # subject, versions, and the wall clock's offset from the host clock
    missed: dict[str, int]  # for each topic, messages that never reached the file
    finished: bool
    damaged_chunks: int
    clock_offset_ns: int  # add to an entry's `arrival_ns` for the daemon's clock

    def data_frame(self) -> Any:
        """`pupils` as a pandas DataFrame. pandas is yours to install."""
        import pandas

        return pandas.DataFrame(self.pupils)


def _row(message: Message) -> tuple[Any, ...]:
    valid, shape = message["valid"], _NO_ELLIPSE
    if valid:
        ellipse = message["ellipse"]
        shape = (
            *ellipse["center"],
            *ellipse["axes"],
            (ellipse["angle"] + 90) % 180,
            *message["norm_pos"],
        )
    counts = message["seq"], message["frame_id"], message["capture_ns"]
    return message["id"], valid, *counts, message["timestamp"], message["confidence"], *shape


def read_recording(path: str | Path) -> Recording:
    """Everything but the video. An unfinished or damaged file gives what it holds, and says so."""
    file = RecordingFile(Path(path), (*TOPICS, GAP, "other"))
    blocks, rows, status = [], [], {}
    annotations: list[Entry] = []
    events: list[Entry] = []
    missed: collections.Counter[str] = collections.Counter()
    offset_ns = -(2**63)
    for entry in file:
        topic, message, arrival_ns = entry
        if message.get("method") == METHOD and "stream_id" in message:
            rows.append(_row(message))
            offset_ns = max(offset_ns, message["publish_ns"] - arrival_ns)
            if len(rows) == ROWS_PER_BLOCK:
                blocks.append(np.array(rows, PUPIL_COLUMNS))
                rows.clear()
        elif topic == STATUS:
            status = message
        elif topic == GAP:
            missed[message["of"]] += message["count"]
        else:
            (annotations if topic.startswith("annotation") else events).append(entry)
    pupils = np.concatenate([*blocks, np.array(rows, PUPIL_COLUMNS)])
    state = (
        file.about,
        dict(missed),
        file.finished,
        file.damaged_chunks,
        offset_ns if len(pupils) else 0,
    )
    return Recording(file.path, pupils, annotations, events, status, *state)

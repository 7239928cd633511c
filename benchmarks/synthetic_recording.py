"""Recordings of any length with known contents, made without a daemon. The tests use it too."""

import math
from collections.abc import Container, Mapping
from pathlib import Path

import msgpack
import numpy as np

from tracker.detection.pupil import NO_PUPIL, Pupil
from tracker.recording.writer import RecordingWriter, create
from tracker.sources.frames import Frame
from tracker.stream.messages import Message, pupil_message

START_NS, PERIOD_NS = 5 * 10**9, 10**7
_IMAGE = np.zeros((240, 320), np.uint8)


def pupil_at(frame: int) -> Pupil:
    """Every tenth frame is a blink."""
    x, y = 160 + 50 * math.sin(frame / 30), 120 + 20 * math.cos(frame / 47)
    return NO_PUPIL if frame % 10 == 9 else Pupil(True, x, y, 40.0, 36.0, 30.0, 0.9)


def write_recording(
    path: Path,
    frames: int,
    subject: str = "",
    dropped: Container[int] = (),
    annotations: Mapping[int, Message] | None = None,
    sync_every: int = 10**9,
) -> Path:
    """Two eyes at 100 Hz. Pupil time is 100 s at the first frame."""
    writer, seq = RecordingWriter(create(path)), 0
    if subject:
        writer.write("status", msgpack.packb({"subject": subject}), START_NS)
    for index in range(frames):
        capture_ns, timestamp = START_NS + index * PERIOD_NS, 100 + index / 100
        if index not in dropped:
            for eye in (0, 1):
                message = pupil_message(
                    eye, seq, Frame(_IMAGE, index, capture_ns), pupil_at(index), timestamp
                )
                message.update(stream_id=1, detect_start_ns=capture_ns, publish_ns=capture_ns)
                writer.write(message["topic"], msgpack.packb(message), capture_ns)
            seq += 1
        if annotations and index in annotations:
            note = {"timestamp": timestamp, **annotations[index]}
            writer.write("annotation", msgpack.packb(note), capture_ns)
        if index % sync_every == sync_every - 1:
            writer.sync()
    writer.finish()
    return path

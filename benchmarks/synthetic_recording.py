"""Recordings of any length with known contents, made without a daemon. The tests use it too."""

import math
from collections.abc import Container, Mapping
from pathlib import Path

import msgpack
import numpy as np

from calibration.eyeball import Eyeball
from calibration.model import EyeModel
from tracker.core.frames import Frame
from tracker.core.pupil import NO_PUPIL, Pupil
from tracker.recording.writer import RecordingWriter, create
from tracker.stream import gaze_messages
from tracker.stream.messages import Message, pupil_message

START_NS, PERIOD_NS = 5 * 10**9, 10**7
_IMAGE = np.zeros((240, 320), np.uint8)
_MODEL = EyeModel(Eyeball(0.0, 0.0, 50.0, 450.0, 159.5, 119.5), 0.01, 0.01, None, -np.eye(3))


def pupil_at(frame: int) -> Pupil:
    """Every tenth frame is a blink."""
    x, y = 160 + 50 * math.sin(frame / 30), 120 + 20 * math.cos(frame / 47)
    return NO_PUPIL if frame % 10 == 9 else Pupil(True, x, y, 40.0, 36.0, 30.0, 0.9)


def _gaze(flats: list[Message], pupil: Pupil) -> list[Message]:
    look = _MODEL.look(pupil[1:6]) if pupil.valid else None
    solids = [gaze_messages.pupil_3d(flat, flat["seq"], _MODEL, 0, look) for flat in flats]
    right, left = (gaze_messages.one_eye(solid, look, False, None) for solid in solids)
    both = gaze_messages.both_eyes(right, left, right["seq"], 1, None)
    sent = {"base_data": [], "publish_ns": flats[0]["publish_ns"]}
    return [*solids, *(gaze | sent for gaze in (right, left, both))]


def write_recording(
    path: Path,
    frames: int,
    subject: str = "",
    dropped: Container[int] = (),
    annotations: Mapping[int, Message] | None = None,
    sync_every: int = 10**9,
    with_gaze: bool = False,
) -> Path:
    """Two eyes at 100 Hz. Pupil time is 100 s at the first frame."""
    writer, seq = RecordingWriter(create(path)), 0
    if subject:
        writer.write("status", msgpack.packb({"subject": subject, "eyes": []}), START_NS)
    for index in range(frames):
        capture_ns, timestamp = START_NS + index * PERIOD_NS, 100 + index / 100
        if index not in dropped:
            pupils = []
            for eye in (0, 1):
                message = pupil_message(
                    eye, seq, Frame(_IMAGE, index, capture_ns), pupil_at(index), timestamp
                )
                message.update(stream_id=1, detect_start_ns=capture_ns, publish_ns=capture_ns)
                pupils.append(message)
            for message in [*pupils, *(_gaze(pupils, pupil_at(index)) if with_gaze else ())]:
                writer.write(message["topic"], msgpack.packb(message), capture_ns)
            seq += 1
        if annotations and index in annotations:
            note = {"timestamp": timestamp, **annotations[index]}
            writer.write("annotation", msgpack.packb(note), capture_ns)
        if index % sync_every == sync_every - 1:
            writer.sync()
    writer.finish()
    return path

"""Recordings of any length with known contents, made without a daemon. The tests use it too."""

import math
from collections.abc import Container, Mapping
from pathlib import Path

import numpy as np

from calibration.eyeball import Eyeball
from calibration.model import EyeModel
from calibration.slippage import NO_SLIP
from tracker.core.frames import Frame
from tracker.core.gaze import Gaze
from tracker.core.pupil import NO_PUPIL, Pupil
from tracker.recording.writer import RecordingWriter, create
from tracker.stream import sample_messages
from tracker.stream.messages import Message, pack
from tracker.stream.schemas import PupilMessage, Sample

START_NS, PERIOD_NS = 5 * 10**9, 10**7
_IMAGE = np.zeros((240, 320), np.uint8)
_MODEL = EyeModel(Eyeball(0.0, 0.0, 50.0, 450.0, 159.5, 119.5), 0.01, 0.01, -np.eye(3))


def pupil_at(frame: int) -> Pupil:
    """Every tenth frame is a blink."""
    x, y = 160 + 50 * math.sin(frame / 30), 120 + 20 * math.cos(frame / 47)
    return NO_PUPIL if frame % 10 == 9 else Pupil(True, x, y, 40.0, 36.0, 30.0, 0.9)


def _gaze(pupils: list[PupilMessage], gaze: Gaze) -> list[Sample]:
    pupils_3d = [sample_messages.pupil_3d(each, each.seq, _MODEL, 0, gaze) for each in pupils]
    right, left = (sample_messages.one_eye(each, gaze, _MODEL, None) for each in pupils_3d)
    return [*pupils_3d, right, left, sample_messages.both_eyes(right, left, right.seq, 1, None)]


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
        writer.write("status", pack({"subject": subject, "eyes": []}), START_NS)
    for index in range(frames):
        capture_ns, timestamp = START_NS + index * PERIOD_NS, 100 + index / 100
        if index not in dropped:
            frame, pupil = Frame(_IMAGE, index, capture_ns), pupil_at(index)
            rotation = _MODEL.rotation(pupil.ellipse) if with_gaze and pupil.valid else None
            gaze = Gaze(pupil, True, *rotation, _MODEL.scale_error) if rotation else Gaze(pupil)
            pupils = [
                sample_messages.pupil_2d(e, 1, seq, frame, gaze, NO_SLIP, timestamp) for e in (0, 1)
            ]
            for message in [*pupils, *(_gaze(pupils, gaze) if with_gaze else ())]:
                writer.write(message.topic, pack(message), capture_ns)
            seq += 1
        if annotations and index in annotations:
            note = {"timestamp": timestamp, **annotations[index]}
            writer.write("annotation", pack(note), capture_ns)
        if index % sync_every == sync_every - 1:
            writer.sync()
    writer.finish()
    return path

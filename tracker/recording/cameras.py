"""What a recording says of its cameras."""

import itertools
from pathlib import Path

from firmware_config.rig import Camera, Role, Settings
from tracker.core.errors import InputError
from tracker.recording.reader import RecordingFile
from tracker.stream.schemas import EyeStatus, PupilMessage, Status
from tracker.stream.topics import STATUS, parse, pupil_topic

FIRST_SAMPLES = 400  # enough to show both eyes and their rates


def first_samples(path: Path) -> list[PupilMessage]:
    file = RecordingFile(path, (pupil_topic(0), pupil_topic(1)))
    parsed = (parse(topic, payload) for topic, payload, _ in file.payloads())
    if not (samples := list(itertools.islice(filter(None, parsed), FIRST_SAMPLES))):
        raise InputError(f"{path} is empty or damaged: it holds no samples")
    return samples


def recorded_eyes(path: Path) -> list[int]:
    return sorted({sample.id for sample in first_samples(path)})


def first_status(path: Path) -> Status:
    payloads = RecordingFile(path, (STATUS,)).payloads()
    parsed = (parse(topic, payload) for topic, payload, _ in payloads)
    return next(filter(None, parsed), Status("", []))


def recorded_cameras(path: Path) -> tuple[Camera, ...]:
    """As they were mounted, so that the eye models come out as they did."""
    told: dict[int, EyeStatus] = {eye.id: eye for eye in first_status(path).eyes}
    eyes = {eye: told.get(eye, EyeStatus(0)) for eye in recorded_eyes(path)}
    return tuple(
        Camera(
            eye,
            str(path),
            settings=Settings(role=Role.FACE if mounting.face else Role.EYE),
            roll_deg=mounting.roll_deg,
            field_of_view_deg=mounting.field_of_view_deg,
        )
        for eye, mounting in eyes.items()
    )

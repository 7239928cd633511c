"""What is to be processed, whatever it came from."""

from collections.abc import Iterable
from typing import NamedTuple

from calibration.stored import Calibration
from firmware_config.rig import Rig
from tracker.core.frames import Frame
from tracker.stream.messages import Message
from tracker.stream.schemas import Sighting


class Tracked(NamedTuple):
    eye: int
    frame: Frame  # with its pupil
    timestamp: float


class Filmed(NamedTuple):
    """A scene camera's frame."""

    frame: Frame
    timestamp: float


# A calibration holds from there on, and a map is kept as it is.
Item = Tracked | Filmed | Sighting | Calibration | Message


class Material(NamedTuple):
    rig: Rig
    items: Iterable[Item]  # in the order of time
    frames: int | None  # of all eyes, as far as is known beforehand
    subject: str = ""
    scene_video: bool = False  # whether the scene's frames are kept

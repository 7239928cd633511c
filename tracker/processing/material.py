"""What is to be processed, whatever it came from."""

from collections.abc import Iterable
from typing import NamedTuple

from calibration.stored import Calibration
from firmware_config.rig import Rig
from tracker.core.frames import Frame
from tracker.stream.messages import Message


class Tracked(NamedTuple):
    eye: int
    frame: Frame  # with its pupil
    timestamp: float


Item = Tracked | Calibration | Message  # a calibration holds from there on; a map is kept as it is


class Material(NamedTuple):
    rig: Rig
    items: Iterable[Item]  # in the order of time
    frames: int | None  # of all eyes, as far as is known beforehand
    subject: str = ""

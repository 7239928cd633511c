"""What the detector says of one frame."""

import math
from typing import NamedTuple

LEAST_CONFIDENCE = 0.6  # of a valid pupil; it is Pupil Capture's own cut


class Pupil(NamedTuple):
    """An ellipse in pixels: origin at the top left, pixel centres at integers."""

    valid: bool = False  # when false, the position is NaN and `confidence` is 0
    x: float = math.nan
    y: float = math.nan
    major: float = math.nan  # full length
    minor: float = math.nan
    angle_deg: float = math.nan  # of the major axis, from x towards y, 0 to 180
    confidence: float = 0.0  # 0.6 to 1 when valid
    bright: bool = False  # whether the pupil is brighter than the iris
    glints: tuple[tuple[float, float], ...] = ()  # nearest the pupil first

    @property
    def ellipse(self) -> tuple[float, float, float, float, float]:
        return self.x, self.y, self.major, self.minor, self.angle_deg


NO_PUPIL = Pupil()

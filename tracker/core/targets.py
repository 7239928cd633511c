"""Something for the subject to look at."""

import math
from typing import NamedTuple

CALIBRATION, VALIDATION, DRIFT = "calibration", "validation", "drift"
IDENTIFY, LOOK_AROUND = "identify", "look around"  # with which every examination begins
HALF_EYE_DISTANCE_MM = 31.5  # an average adult's
PEN = "pen "  # starts the name of a target whose place is only roughly known


class Target(NamedTuple):
    x_deg: float  # from between the eyes, to the subject's right
    y_deg: float
    distance_mm: float  # of the screen
    seconds: float = 0.0  # for which it is meant to stay
    purpose: str = ""
    name: str = ""
    covered: int | None = None  # the eye that cannot see it
    to_x_deg: float | None = None  # where it glides to within `seconds`, if anywhere
    closed: bool = False  # the subject is asked to shut the `covered` eye
    brightness: float | None = None  # of the screen around it, from 0 to 1, if that is known
    stripes_deg_s: float | None = None  # upright stripes take its place, and drift to the right

    def seen_by(self, eye: int) -> tuple[float, float]:
        """Its azimuth and elevation from one eye, which converges on a near screen."""
        x, y = math.radians(self.x_deg), math.radians(self.y_deg)
        right = math.tan(x) - (1 - 2 * eye) * HALF_EYE_DISTANCE_MM / self.distance_mm
        up = math.tan(y) / math.cos(x)
        return math.degrees(math.atan(right)), math.degrees(math.atan2(up, math.hypot(right, 1)))

    def x_after(self, elapsed_s: float) -> float:
        if self.to_x_deg is None or self.seconds <= 0:
            return self.x_deg
        return self.x_deg + (self.to_x_deg - self.x_deg) * min(max(elapsed_s / self.seconds, 0), 1)


class Presentation(NamedTuple):
    """A target, and when it was showing."""

    target: Target
    start_s: float
    end_s: float

"""Something for the subject to look at."""

from typing import NamedTuple

CALIBRATION, VALIDATION, DRIFT = "calibration", "validation", "drift"
IDENTIFY, LOOK_AROUND, STEP, SWEEP, ALIGNMENT = (
    "identify",
    "look around",
    "step",
    "sweep",
    "alignment",
)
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

    def x_after(self, elapsed_s: float) -> float:
        if self.to_x_deg is None or self.seconds <= 0:
            return self.x_deg
        return self.x_deg + (self.to_x_deg - self.x_deg) * min(max(elapsed_s / self.seconds, 0), 1)


class Presentation(NamedTuple):
    target: Target
    start_s: float
    end_s: float

"""Something for the subject to look at."""

import math
from typing import Any, NamedTuple

TOPIC = "target"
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

    def x_after(self, elapsed_s: float) -> float:
        if self.to_x_deg is None or self.seconds <= 0:
            return self.x_deg
        return self.x_deg + (self.to_x_deg - self.x_deg) * min(max(elapsed_s / self.seconds, 0), 1)


class Presentation(NamedTuple):
    target: Target
    start_s: float
    end_s: float


def target_message(target: Target | None) -> dict[str, Any]:
    """None says that no target is showing."""
    return {"topic": TOPIC, **(target._asdict() if target else dict.fromkeys(Target._fields))}


def target_of(message: dict[str, Any]) -> Target | None:
    """Any client can publish, so whatever is not a usable target counts as none."""

    def number(name: str, low: float, high: float) -> float | None:
        value = message.get(name)
        return float(value) if isinstance(value, int | float) and low <= value <= high else None

    x_deg, y_deg = number("x_deg", -80, 80), number("y_deg", -80, 80)
    if x_deg is None or y_deg is None:
        return None
    covered = message.get("covered")
    return Target(
        x_deg,
        y_deg,
        number("distance_mm", 50, math.inf) or math.inf,
        number("seconds", 0, 3600) or 0.0,
        str(message.get("purpose") or "")[:40],
        str(message.get("name") or "")[:40],
        int(covered) if covered in (0, 1) else None,
        number("to_x_deg", -80, 80),
        message.get("closed") is True,
    )

"""Where and for how long each procedure's targets appear."""

from collections.abc import Sequence
from typing import NamedTuple

from firmware_config.screen import Screen
from tracker.core.eyes import EYES
from tracker.core.targets import (
    CALIBRATION,
    DRIFT,
    IDENTIFY,
    LOOK_AROUND,
    PEN,
    VALIDATION,
    Target,
)

Step = Target | str  # text is an instruction, which must be carried out before going on
HOLD_S, STEP_S, WINK_S = 1.2, 1.0, 2.5
PEN_SLOWNESS = 1.5
WIDEST_DEG, MARGIN = 20.0, 0.04  # the margin is a share of the screen

# From -1 to 1 each way, in the order shown: the first five, nine or thirteen.
GRID = {
    "centre": (0, 0),
    "top left": (-1, 1),
    "top right": (1, 1),
    "bottom right": (1, -1),
    "bottom left": (-1, -1),
    "left": (-1, 0),
    "top": (0, 1),
    "right": (1, 0),
    "bottom": (0, -1),
    "inner top left": (-0.5, 0.5),
    "inner top right": (0.5, 0.5),
    "inner bottom right": (0.5, -0.5),
    "inner bottom left": (-0.5, -0.5),
}
CHECKS = ((-0.2, 0.15), (-0.85, 0.55), (0.35, 0.85), (0.9, 0.3), (0.6, -0.8), (-0.7, -0.7))


class Field(NamedTuple):
    """The part of the view that targets may use."""

    left_deg: float
    right_deg: float
    up_deg: float  # and as far down
    distance_mm: float
    by_hand: bool = False  # a pen stands in for the targets

    def target(self, across: float, up: float, seconds: float, purpose: str, name: str) -> Target:
        x_deg = self.left_deg + (across + 1) / 2 * (self.right_deg - self.left_deg)
        return Target(x_deg, up * self.up_deg, self.distance_mm, seconds, purpose, name)


ARMS_LENGTH = Field(-WIDEST_DEG, WIDEST_DEG, 15.0, 500.0, by_hand=True)


def field_of(screen: Screen, reach_deg: tuple[float, float] = (-WIDEST_DEG, WIDEST_DEG)) -> Field:
    across, _ = screen.degrees(1 - MARGIN, 0.5)
    _, up = screen.degrees(screen.place(min(across, max(map(abs, reach_deg))), 0)[0], 1 - MARGIN)
    left, right = max(reach_deg[0], -across), min(reach_deg[1], across)
    return Field(left, right, min(up, WIDEST_DEG), screen.distance_mm)


def calibration_targets(field: Field, points: int) -> list[Target]:
    return [field.target(*GRID[name], HOLD_S, CALIBRATION, name) for name in list(GRID)[:points]]


def validation_targets(field: Field) -> list[Target]:
    return [
        field.target(*place, HOLD_S, VALIDATION, f"check {number}")
        for number, place in enumerate(CHECKS, 1)
    ]


def drift_target(field: Field) -> Target:
    return field.target(0, 0, 1.5 * HOLD_S, DRIFT, "centre")


def cover(eye: int) -> str:
    return f"Cover the {EYES[eye].upper()} eye, without touching the headset."


def winks(field: Field) -> list[Target]:
    """The subject closes each eye in turn, while the other holds the middle."""
    centre = field.target(0, 0, WINK_S, IDENTIFY, "centre")
    return [centre._replace(covered=eye, closed=True) for eye in (0, 1)]


def preamble(field: Field) -> list[Target]:
    """Shows which camera is whose, and which way it faces, and gives the eye model its samples."""
    ring = ["centre", "top left", "top", "top right", "bottom right", "bottom", "bottom left"]
    return [*winks(field), *(field.target(*GRID[n], STEP_S, LOOK_AROUND, n) for n in ring)]


def with_a_pen(script: Sequence[Step]) -> list[Step]:
    return [
        step._replace(name=PEN + step.name, seconds=PEN_SLOWNESS * step.seconds)
        if isinstance(step, Target)
        else step
        for step in script
    ]

"""Which eye a camera films and which way up, from what it sees as the wearer follows prompts."""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from firmware_config.rig import Camera
from tracker.core.arrays import Floats
from tracker.core.errors import InputError
from tracker.core.pupil import Pupil

PROMPTS = (
    "Look straight ahead, with both eyes open",
    "Close or cover your RIGHT eye, and keep the left one open",
    "With both eyes open and your head still, look to your LEFT",
    "With both eyes open and your head still, look UP",
)
OPEN_ABOVE, CLOSED_BELOW = 0.6, 0.2  # shares of frames with a pupil
LEAST_MOVE = 0.25  # pupil diameters
MOST_SKEW_DEG = 35.0  # from a right angle, between left and up


class Orientation(NamedTuple):
    eye: int
    rotate: int
    mirror: bool
    roll_deg: float

    def applied_to(self, camera: Camera) -> Camera:
        view = dataclasses.replace(camera.view, rotate=self.rotate, mirror=self.mirror)
        return dataclasses.replace(camera, eye=self.eye, view=view, roll_deg=self.roll_deg)


def orient(name: str, steps: Sequence[Sequence[Pupil]]) -> Orientation:
    """From a camera's unturned pupils during each of PROMPTS. It never guesses."""

    def unclear(cause: str) -> InputError:
        return InputError(f"{name}: {cause}; nothing was saved, so run the check again")

    def share(pupils: Sequence[Pupil]) -> float:
        return sum(pupil.valid for pupil in pupils) / len(pupils) if pupils else math.nan

    def place(index: int) -> Floats:
        if not share(steps[index]) >= OPEN_ABOVE:
            raise unclear(f'no steady pupil during "{PROMPTS[index]}"')
        return np.median([(p.x, p.y, p.major) for p in steps[index] if p.valid], axis=0)

    ahead, winking = place(0), share(steps[1])
    if not (winking < CLOSED_BELOW or winking > OPEN_ABOVE):
        raise unclear("the eye was neither open nor closed while the right one was to be closed")
    left, up = ((place(index) - ahead)[:2] / ahead[2] for index in (2, 3))
    if min(math.hypot(*left), math.hypot(*up)) < LEAST_MOVE:
        raise unclear("the eye moved too little, so look further to the left and up")
    # Facing the subject, upright and unmirrored, their left is +x and up is -y.
    left_deg, up_deg = (math.degrees(math.atan2(y, x)) for x, y in (left, up))
    between = _wrapped(left_deg - up_deg)
    if abs(abs(between) - 90) > MOST_SKEW_DEG:
        raise unclear("left and up were not at right angles")
    mirror = between < 0
    turned = _wrapped(up_deg + 90 + (between - math.copysign(90, between)) / 2)
    rotate = round(-turned / 90) % 4 * 90
    roll_deg = _wrapped(turned + rotate) * (-1 if mirror else 1)
    return Orientation(int(winking > OPEN_ABOVE), rotate, mirror, float(round(roll_deg)))


def _wrapped(degrees: float) -> float:
    return (degrees + 180) % 360 - 180

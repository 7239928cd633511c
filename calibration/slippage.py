"""How the picture has moved since the eye's model was made.

To a first order, a camera that shifts or turns moves all that is at the pupil's depth alike. So a
slip is undone in the picture, and the model never knows of it.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np

from calibration.arrays import Floats
from calibration.observations import Observations

Ellipse = tuple[float, float, float, float, float]


class Slip(NamedTuple):
    """What was at the pixel `p`, as a complex number, is now at `zoom * p + shift`."""

    shift: complex = 0j
    zoom: complex = 1 + 0j  # its angle is the roll

    @classmethod
    def of(cls, x: float, y: float, scale: float, roll_deg: float) -> "Slip":
        return cls(complex(x, y), cmath.rect(scale, math.radians(roll_deg)))

    def numbers(self) -> tuple[float, float, float, float]:
        """For messages and files. `of` takes them."""
        scale, roll = cmath.polar(self.zoom)
        return self.shift.real, self.shift.imag, scale, math.degrees(roll)

    def moved(self, place: complex) -> complex:
        return self.zoom * place + self.shift

    def undone(self, place: complex) -> complex:
        return (place - self.shift) / self.zoom

    def after(self, first: "Slip") -> "Slip":
        return Slip(self.moved(first.shift), self.zoom * first.zoom)

    def inverse(self) -> "Slip":
        return Slip(self.undone(0j), 1 / self.zoom)

    def steadied(self, ellipse: Ellipse) -> Ellipse:
        x, y, major, minor, angle_deg = ellipse
        place, (scale, roll) = self.undone(complex(x, y)), cmath.polar(self.zoom)
        return place.real, place.imag, major / scale, minor / scale, angle_deg - math.degrees(roll)


NO_SLIP = Slip()


def steadied(seen: Observations, slips: Floats) -> Observations:
    """With each row of `slips`, as `Slip.numbers` gives them, undone."""
    x, y, scale, roll_deg = slips.T[..., None].astype(float)
    points = np.concatenate([seen.ellipses[:, None, :2], seen.glints], axis=1) @ (1, 1j)
    points = (points - (x + 1j * y)) / (scale * np.exp(1j * np.radians(roll_deg)))
    places = np.stack([points.real, points.imag], axis=2)
    shapes = seen.ellipses[:, 2:4] / scale, seen.ellipses[:, 4:] - roll_deg
    return seen._replace(ellipses=np.hstack([places[:, 0], *shapes]), glints=places[:, 1:])

"""Ellipses in the form that the fit works in."""

import math
from typing import NamedTuple

from tracker.kernels import kernel


class Ellipse(NamedTuple):
    """The unit circle, stretched by the matrix [[xx, xy], [xy, yy]] and moved to (x, y)."""

    x: float
    y: float
    xx: float
    xy: float
    yy: float


@kernel
def stretched(x: float, y: float, diameter: float, plus: float, cross: float) -> Ellipse:
    """An ellipse from its mean diameter and two smooth measures of its elongation.

    (plus, cross) has length ln(major / minor) / 2, and points at twice the major axis's angle.
    """
    length = math.sqrt(plus * plus + cross * cross) + 1e-12
    even, odd = math.cosh(length) * diameter / 2, math.sinh(length) / length * diameter / 2
    return Ellipse(x, y, even + odd * plus, odd * cross, even - odd * plus)


@kernel
def mean_diameter(ellipse: Ellipse) -> float:
    """The diameter of a circle of the same area."""
    return 2 * math.sqrt(max(ellipse.xx * ellipse.yy - ellipse.xy * ellipse.xy, 0.0))


@kernel
def axes(ellipse: Ellipse) -> tuple[float, float, float]:
    """Full major and minor lengths, and the major axis's angle in degrees from x towards y."""
    mean = ellipse.xx + ellipse.yy
    spread = math.hypot(ellipse.xx - ellipse.yy, 2 * ellipse.xy)
    angle = math.degrees(math.atan2(2 * ellipse.xy, ellipse.xx - ellipse.yy)) / 2
    return mean + spread, mean - spread, angle % 180


@kernel
def point(ellipse: Ellipse, u: float, v: float) -> tuple[float, float]:
    """Where (u, v) of the unit circle's plane lies in the frame."""
    return ellipse.x + ellipse.xx * u + ellipse.xy * v, ellipse.y + ellipse.xy * u + ellipse.yy * v

"""The edge of the iris. It is nearly the same size in everyone, so it gives the picture a scale."""

import math

import numpy as np

from calibration.eyeball import USUAL_PUPIL_MM
from calibration.observations import MAGNIFICATION, Scale
from tracker.core.arrays import Floats
from tracker.kernels import kernel

IRIS_MM, IRIS_SPREAD = 11.7, 0.04  # across, in adults (Rüfer et al. 2005)
RAYS = 32
STEP = 0.025  # between radii, as the logarithm of their ratio
LEAST_RATIO, RADII = 1.1, 88  # to the pupil's radius; enough for pupils of 1.6 to 9.7 mm
BAND = 4  # steps on each side of an edge, whose brightness is compared
CLEAR_CONTRAST = 0.08  # more than this, as a lid has, is no more convincing
OFF_CENTRE = 6  # steps by which the iris may be off the pupil's centre; parallax adds to anatomy
CLEAR_VOTES, LEAST_VOTES = 0.15, 0.06  # from a sharp iris; and from shading alone
SIZES = 320  # steps, from an iris one pixel across
REMEMBERED = 300  # frames

_RATIOS = LEAST_RATIO * np.exp(STEP * np.arange(RADII))
_LIKELY = np.exp(-((np.log(IRIS_MM * MAGNIFICATION / _RATIOS / USUAL_PUPIL_MM) / 0.7) ** 2) / 2)
_TURNS = np.exp(2j * np.pi * np.arange(RAYS) / RAYS)


@kernel
def _shade(picture: Floats, x: float, y: float) -> float:
    if not (0 <= x < picture.shape[1] - 1 and 0 <= y < picture.shape[0] - 1):
        return math.nan
    column, row = int(x), int(y)
    u, v = x - column, y - row
    above = (1 - u) * picture[row, column] + u * picture[row, column + 1]
    return (1 - v) * above + v * (
        (1 - u) * picture[row + 1, column] + u * picture[row + 1, column + 1]
    )


@kernel
def _edges(picture: Floats, ellipse: Floats) -> Floats:
    """For each ray and radius, how much the picture looks like an iris's edge there, up to 1."""
    major = complex(math.cos(math.radians(ellipse[4])), math.sin(math.radians(ellipse[4])))
    edges, shades = np.zeros((RAYS, RADII + 2 * OFF_CENTRE), np.float32), np.empty(RADII)
    for ray in range(RAYS):
        way = complex(ellipse[2] * _TURNS[ray].real, ellipse[3] * _TURNS[ray].imag)
        reach = LEAST_RATIO / 2 * major * way
        for at in range(RADII):
            shades[at] = _shade(picture, ellipse[0] + reach.real, ellipse[1] + reach.imag)
            reach *= math.exp(STEP)
        for at in range(BAND, RADII - BAND):
            inside = outside = 0.0
            for apart in range(1, BAND + 1):
                inside, outside = inside + shades[at - apart], outside + shades[at + apart]
            contrast = (outside - inside) / (outside + inside + 10 * BAND)
            if math.isfinite(contrast):
                edges[ray, OFF_CENTRE + at] = contrast / (abs(contrast) + CLEAR_CONTRAST / 2)
    return edges


@kernel
def _votes(picture: Floats, ellipse: Floats) -> Floats:
    """For each radius, the share of the best outline of that size that lies on a brightening."""
    edges = _edges(picture, ellipse)
    best, votes = np.zeros(RADII, np.float32), np.empty(RADII, np.float32)
    for u in range(-OFF_CENTRE, OFF_CENTRE + 1, 2):
        for v in range(-OFF_CENTRE, OFF_CENTRE + 1, 2):
            if u * u + v * v > OFF_CENTRE**2:
                continue
            votes[:] = 0
            for ray in range(RAYS):
                row = edges[ray, OFF_CENTRE + round(u * _TURNS[ray].real + v * _TURNS[ray].imag) :]
                for at in range(RADII):
                    votes[at] += row[at]
            # Shading brightens at every radius, and the pupil's own blur at all the smallest.
            for at in range(2 * BAND, RADII - 2 * BAND):
                around = max(votes[at - BAND], 0) + max(votes[at + BAND], 0)
                best[at] = max(best[at], (votes[at] - around / 2) / RAYS)
    return best


@kernel
def _add_votes(
    picture: Floats, ellipse: Floats, major_px: float, share: float, tally: Floats
) -> tuple[float, float, float]:
    """Move `tally` towards this frame's votes. Returns its peak's size, height and best rival."""
    votes, first = _votes(picture, ellipse), math.log(major_px * LEAST_RATIO) / STEP
    for size in range(SIZES):
        at, new = math.floor(size - first), 0.0
        if 0 <= at < RADII - 1:
            new = _LIKELY[at] * (votes[at] + (size - first - at) * (votes[at + 1] - votes[at]))
        tally[size] += share * (new - tally[size])
    peak = 0
    for size in range(SIZES):
        peak = size if tally[size] > tally[peak] else peak
    # The middle of the peak moves smoothly, where its top would hop.
    mass = moment = rival = 0.0
    for size in range(SIZES):
        excess = tally[size] - 0.6 * tally[peak]
        if abs(size - peak) > 2 * BAND:
            rival = max(rival, tally[size])
        elif excess > 0:
            mass, moment = mass + excess, moment + excess * size
    return math.exp(STEP * moment / mass), tally[peak], rival


class Limbus:
    """The iris's size, from all the frames that it is shown."""

    def __init__(self) -> None:
        self.scale: Scale | None = None
        self.frames, self._tally = 0, np.zeros(SIZES)

    def add(self, picture: Floats, ellipse: Floats, major_px: float) -> None:
        """`ellipse` is the pupil in `picture`, which may be small; `major_px` sets the unit."""
        self.frames += 1
        share = 1 / min(self.frames, REMEMBERED)
        across_px, votes, rival = _add_votes(picture, ellipse, major_px, share, self._tally)
        self.scale = None
        if votes > LEAST_VOTES:
            doubt = 0.3 * max(1 - (votes - rival / 2) / CLEAR_VOTES, 0) ** 2
            error = math.hypot(IRIS_SPREAD, doubt, IRIS_SPREAD / math.sqrt(self.frames))
            self.scale = Scale(across_px / IRIS_MM, error)

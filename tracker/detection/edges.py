"""Rays across a rough outline, each finding the pupil's edge to a fraction of a pixel."""

import math

import numpy as np

from tracker.core.arrays import Bytes, Floats
from tracker.detection.ellipse import Ellipse, mean_diameter, point
from tracker.kernels import kernel

RAYS = 48
SAMPLES = 17  # along each ray
STRAND_GAP_PX = 1.4  # between the parallel lines that are averaged into a ray
MIDDLE = SAMPLES // 2
FIRST_EDGE = 12.0  # how strongly the innermost edge is preferred

# A ray's column: how its point moves along it with each of the ellipse's five numbers, where the
# edge is (outwards, in pixels), and how far to trust that, from 0 to 1.
OFFSET, TRUST = 5, 6

_ANGLES = np.arange(RAYS) * 2 * np.pi / RAYS
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


@kernel
def _median(values: Floats, weights: Floats) -> float:
    """The value with half of the weight on each side. Counting beats sorting so few."""
    half, below = np.float32(0), np.zeros(len(values), np.float32)
    for index in range(len(values)):
        value, weight = values[index], weights[index]
        half += weight * np.float32(0.5)
        for other in range(len(values)):
            below[other] += weight * np.float32(value <= values[other])
    best = np.inf
    for index in range(len(values)):
        best = min(best, values[index] if below[index] >= half else np.inf)
    return best


@kernel
def cast_rays(
    frame: Bytes, ellipse: Ellipse, spacing: float, most_strands: int, sign: float, seen: Floats
) -> Floats:
    """Look for edges near `ellipse`, sampling every `spacing` pixels.

    `sign` is 1 for a dark pupil and -1 for a bright one. `seen` says how likely each of some equal
    sectors of the outline is to be uncovered.
    """
    rays = np.zeros((TRUST + 1, RAYS), np.float32)
    levels = np.zeros((3, RAYS), np.float32)
    inner, rise, weights = levels[0], levels[1], levels[2]
    profile, places = np.empty(SAMPLES, np.float32), np.empty((2, SAMPLES), np.float32)
    height, width = frame.shape
    ray_gap = math.pi * mean_diameter(ellipse) / RAYS
    strands = min(int(ray_gap / STRAND_GAP_PX) + 1, most_strands)
    strand_gap = min(ray_gap / strands, STRAND_GAP_PX)
    for ray in range(RAYS):
        u, v = _DIRECTIONS[ray, 0], _DIRECTIONS[ray, 1]
        x, y = point(ellipse, u, v)
        nx, ny = ellipse.yy * u - ellipse.xy * v, ellipse.xx * v - ellipse.xy * u
        length = math.sqrt(nx * nx + ny * ny)
        nx, ny = nx / length, ny / length
        sector = ray * len(seen) / RAYS
        before = int(sector)
        after = before + 1 if before + 1 < len(seen) else 0
        uncovered = seen[before] + (seen[after] - seen[before]) * (sector - before)
        if not (uncovered >= 0.2 and 2 <= x <= width - 3 and 2 <= y <= height - 3 and length > 0):
            continue
        rays[0, ray], rays[1, ray] = nx, ny
        rays[2, ray], rays[3, ray], rays[4, ray] = nx * u, nx * v + ny * u, ny * v
        for sample in range(SAMPLES):
            profile[sample] = 0
        for strand in range(strands):
            aside = (strand - (strands - 1) / 2) * strand_gap
            line = (x - ny * aside, y + nx * aside, nx * spacing, ny * spacing)
            _add_line(frame, line, places, profile)
        place, inner[ray], rise[ray] = _steepest_rise(profile, sign, places[0])
        rays[OFFSET, ray] = (place - MIDDLE) * spacing
        weights[ray] = uncovered**2 if rise[ray] > 0 else 0.0
    usual_inner, usual_rise = _median(inner, weights), _median(rise, weights)
    for ray in range(RAYS):
        if weights[ray] > 0:
            # A glint, a lash or a lid gives an edge of another height, or from another level.
            stranger = (inner[ray] - usual_inner) / (0.7 * usual_rise)
            ratio = rise[ray] / usual_rise
            alike = min(ratio / 0.6, 1.0, (1.7 / ratio) ** 2)
            rays[TRUST, ray] = weights[ray] * alike**2 / (1 + stranger**4)
    return rays


@kernel
def _add_line(
    frame: Bytes, line: tuple[float, float, float, float], places: Floats, profile: Floats
) -> None:
    """Add bilinear samples along a line, given by its middle and its step, to `profile`."""
    x, y, dx, dy = (
        np.float32(line[0]),
        np.float32(line[1]),
        np.float32(line[2]),
        np.float32(line[3]),
    )
    right, bottom = np.float32(frame.shape[1] - 1.01), np.float32(frame.shape[0] - 1.01)
    one = np.uint64(1)
    for sample in range(places.shape[1]):  # apart from the look-ups, this vectorises
        along = np.float32(np.int32(sample - MIDDLE))
        places[0, sample] = min(max(x + along * dx, np.float32(0)), right)
        places[1, sample] = min(max(y + along * dy, np.float32(0)), bottom)
    for sample in range(SAMPLES):
        left, top = np.int32(places[0, sample]), np.int32(places[1, sample])
        across, down = places[0, sample] - np.float32(left), places[1, sample] - np.float32(top)
        column, row = np.uint64(left), np.uint64(top)
        a, b = np.float32(frame[row, column]), np.float32(frame[row, column + one])
        c, d = np.float32(frame[row + one, column]), np.float32(frame[row + one, column + one])
        upper = a + (b - a) * across
        profile[sample] += upper + (c + (d - c) * across - upper) * down


@kernel
def _steepest_rise(profile: Floats, sign: float, slopes: Floats) -> tuple[float, float, float]:
    """Where a profile rises most, the level just before, and by how much it rises."""
    best, steepest, lowest = MIDDLE, np.float32(0), np.float32(np.inf)
    for at in range(3, SAMPLES - 3):
        # About a Gaussian's derivative: the matched filter for a blurred edge.
        slope = np.float32(0.5) * (profile[at + 3] - profile[at - 3])
        slope += profile[at + 2] - profile[at - 2] + profile[at + 1] - profile[at - 1]
        slopes[at] = slope = np.float32(sign) * slope
        # The pupil's edge starts from the pupil's level. A stronger one further out does not.
        level = np.float32(sign) * profile[at - 3]
        lowest, slope = min(lowest, level), max(slope, np.float32(1e-3))
        slope *= slope / (slope + np.float32(FIRST_EDGE) * (level - lowest))
        slope *= np.float32(1 - 0.6 * ((at - MIDDLE) / (MIDDLE - 3)) ** 2)  # nearer is likelier
        best, steepest = at if slope > steepest else best, max(slope, steepest)
    best = min(max(best, 4), SAMPLES - 5)
    if best > 4 and slopes[best - 1] > slopes[best]:
        best -= 1
    elif best < SAMPLES - 5 and slopes[best + 1] > slopes[best]:
        best += 1
    before, peak, after = slopes[best - 1], slopes[best], slopes[best + 1]
    if peak <= 0:
        return float(MIDDLE), 0.0, 0.0
    shift = (after - before) / (2 * max(2 * peak - before - after, 0.05 * peak))
    place = best + min(max(shift, -1.0), 1.0)
    return place, sign * (profile[best - 3] + profile[best - 4]) / 2, peak / 2

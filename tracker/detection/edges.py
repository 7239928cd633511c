"""Rays across a rough outline, each finding the pupil's edge to a fraction of a pixel."""

import math

import numpy as np

from tracker.arrays import Bytes, Floats
from tracker.detection.ellipse import Ellipse, mean_diameter, point
from tracker.kernels import kernel

RAYS = 48
SAMPLES = 17  # along each ray
STRANDS = 3  # parallel lines averaged into each ray
MIDDLE = SAMPLES // 2

# A ray's row: how its point moves along it with each of the ellipse's five numbers, where the edge
# is (outwards, in pixels), and how far to trust that, from 0 to 1.
OFFSET, TRUST = 5, 6


@kernel
def _median(values: Floats, weights: Floats) -> float:
    """The value with half of the weight on each side. Counting beats sorting so few."""
    half = 0.0
    for weight in weights:
        half += weight / 2
    best = np.inf
    for value in values:
        below = 0.0
        for index in range(len(values)):
            below += weights[index] if values[index] <= value else 0.0
        if below >= half:
            best = min(best, value)
    return best


@kernel
def cast_rays(frame: Bytes, ellipse: Ellipse, spacing: float, sign: float, seen: Floats) -> Floats:
    """Look for edges near `ellipse`, sampling every `spacing` pixels.

    `sign` is 1 for a dark pupil and -1 for a bright one. `seen` says how likely each of some equal
    sectors of the outline is to be uncovered.
    """
    rays = np.zeros((RAYS, 7))
    inner, rise, weights = np.zeros(RAYS), np.zeros(RAYS), np.zeros(RAYS)
    profile = np.empty(SAMPLES, np.float32)
    height, width = frame.shape
    strand_gap = min(math.pi * mean_diameter(ellipse) / RAYS / STRANDS, 2.0)
    for ray in range(RAYS):
        u, v = _DIRECTIONS[ray, 0], _DIRECTIONS[ray, 1]
        x, y = point(ellipse, u, v)
        nx, ny = ellipse.yy * u - ellipse.xy * v, ellipse.xx * v - ellipse.xy * u
        length = math.sqrt(nx * nx + ny * ny)
        nx, ny = nx / length, ny / length
        rays[ray, 0], rays[ray, 1] = nx, ny
        rays[ray, 2], rays[ray, 3], rays[ray, 4] = nx * u, nx * v + ny * u, ny * v
        sector = ray * len(seen) / RAYS
        before, share = int(sector), sector % 1
        uncovered = seen[before] * (1 - share) + seen[(before + 1) % len(seen)] * share
        if uncovered < 0.2 or not (2 <= x <= width - 3 and 2 <= y <= height - 3):
            continue
        _read_profile(
            frame, x, y, nx * spacing, ny * spacing, -ny * strand_gap, nx * strand_gap, profile
        )
        place, inner[ray], rise[ray] = _steepest_rise(profile, sign)
        rays[ray, OFFSET] = (place - MIDDLE) * spacing
        weights[ray] = uncovered**2 if rise[ray] > 0 else 0.0
    usual_inner, usual_rise = _median(inner, weights), _median(rise, weights)
    for ray in range(RAYS):
        if weights[ray] > 0:
            # A glint, a lash or a lid gives an edge of another height, or from another level.
            stranger = (inner[ray] - usual_inner) / (0.7 * usual_rise)
            ratio = rise[ray] / usual_rise
            alike = min(ratio / 0.7, 1.0, 1.6 / ratio)
            rays[ray, TRUST] = weights[ray] * alike**4 / (1 + stranger**4)
    return rays


_ANGLES = np.arange(RAYS) * 2 * np.pi / RAYS
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


@kernel
def _read_profile(
    frame: Bytes,
    x: float,
    y: float,
    dx: float,
    dy: float,
    side_x: float,
    side_y: float,
    out: Floats,
) -> None:
    right, bottom = frame.shape[1] - 1.001, frame.shape[0] - 1.001
    one = np.uint64(1)
    for sample in range(SAMPLES):
        total = np.float32(0)
        for strand in range(-(STRANDS // 2), STRANDS // 2 + 1):
            px = min(max(x + (sample - MIDDLE) * dx + strand * side_x, 0.0), right)
            py = min(max(y + (sample - MIDDLE) * dy + strand * side_y, 0.0), bottom)
            left, top = np.int32(px), np.int32(py)
            across, down = np.float32(px - left), np.float32(py - top)
            column, row = np.uint64(left), np.uint64(top)
            a, b = np.float32(frame[row, column]), np.float32(frame[row, column + one])
            c, d = np.float32(frame[row + one, column]), np.float32(frame[row + one, column + one])
            upper = a + (b - a) * across
            total += upper + (c + (d - c) * across - upper) * down
        out[sample] = total


@kernel
def _steepest_rise(profile: Floats, sign: float) -> tuple[float, float, float]:
    """Where a profile rises most, the level just before, and by how much it rises."""
    best, steepest = MIDDLE, 0.0
    for at in range(3, SAMPLES - 3):
        slope = sign * (profile[at + 1] - profile[at - 1] + profile[at + 2] - profile[at - 2])
        slope *= 1 - 0.6 * ((at - MIDDLE) / (MIDDLE - 3)) ** 2
        if slope > steepest:
            best, steepest = at, slope
    # The centroid of the slope's top is steadier than the peak of a parabola through it.
    floor = 0.4 * sign * (profile[best + 1] - profile[best - 1])
    mass = moment = 0.0
    for at in range(max(best - 3, 1), min(best + 4, SAMPLES - 1)):
        excess = max(sign * (profile[at + 1] - profile[at - 1]) - floor, 0.0)
        mass, moment = mass + excess, moment + excess * at
    if steepest <= 0 or floor <= 0:
        return float(MIDDLE), 0.0, 0.0
    return moment / mass, sign * profile[best - 3], sign * (profile[best + 3] - profile[best - 3])

"""Reflections of the lights on the cornea, to a fraction of a pixel."""

import math

import numpy as np

from tracker.arrays import Bytes, Floats
from tracker.kernels import kernel

MOST_GLINTS = 8
MOST_TRIES = 40  # bounds the time spent on wet lashes and oily skin
LEAST_HEIGHT = 45  # grey levels above everything around
# As shares of the frame's geometric mean side: a glint's largest radius, and the least distance
# searched, since a small pupil has just as large a cornea.
RADIUS, LEAST_REACH = 0.022, 0.14
REACH_DIAMETERS = 1.3

_RING = np.array([(math.cos(k * math.pi / 6), math.sin(k * math.pi / 6)) for k in range(12)])


@kernel
def find_glints(frame: Bytes, x: float, y: float, diameter: float) -> Floats:
    """Small bright spots around a pupil, as rows of x, y, nearest first."""
    height, width = frame.shape
    side = math.sqrt(height * width)
    radius, reach = max(int(RADIUS * side), 3), max(REACH_DIAMETERS * diameter, LEAST_REACH * side)
    left, right = max(int(x - reach), radius), min(int(x + reach) + 1, width - radius)
    spots, tried = np.empty((MOST_TRIES, 2)), np.empty((MOST_TRIES, 2), np.int64)
    heights = np.empty(max(right - left, 0), np.uint8)
    found = tries = 0
    skip = 1 + radius // 6
    for turn in range(2 * int(reach / skip) + 1):
        # Outwards from the pupil, so that running out of tries loses only the furthest.
        row = int(y) + skip * ((turn + 1) // 2) * (1 if turn % 2 else -1)
        if not radius <= row < height - radius:
            continue
        if _stand_out(frame, row, left, radius, heights) < LEAST_HEIGHT:
            continue
        for column in range(left, right):
            if heights[column - left] < LEAST_HEIGHT or tries == MOST_TRIES:
                continue
            for earlier in range(tries):
                if max(abs(tried[earlier, 0] - column), abs(tried[earlier, 1] - row)) <= radius:
                    break
            else:
                tried[tries, 0], tried[tries, 1] = column, row
                tries += 1
                spot_x, spot_y = _centre(frame, column, row, radius)
                if math.hypot(spot_x - x, spot_y - y) <= reach:  # false for NaN
                    found = _insert(spots, found, spot_x, spot_y, x, y)
    return spots[: min(found, MOST_GLINTS)]


@kernel
def _stand_out(frame: Bytes, row: int, left: int, radius: int, heights: Bytes) -> int:
    """How far each pixel of a row is above the four that are `radius` away; returns the most."""
    middle, above, below = frame[row, left:], frame[row - radius, left:], frame[row + radius, left:]
    before, after = frame[row, left - radius :], frame[row, left + radius :]
    tallest = np.uint8(0)
    for at in range(len(heights)):
        around = max(above[at], below[at], before[at], after[at])
        heights[at] = np.uint8(max(middle[at], around) - around)
        tallest = max(tallest, heights[at])
    return int(tallest)


@kernel
def _centre(frame: Bytes, column: int, row: int, radius: int) -> tuple[float, float]:
    """The centroid of the spot at a pixel, or NaN if it is part of something larger."""
    x, y = float(column), float(row)
    top = frame[row, column]
    for _ in range(3):
        if not (
            radius <= row < frame.shape[0] - radius and radius <= column < frame.shape[1] - radius
        ):
            return math.nan, math.nan
        highest = ground = 0  # the second highest, so that one neighbouring glint does no harm
        for u, v in _RING:
            level = int(np.int64(frame[row + int(v * radius), column + int(u * radius)]))
            highest, ground = max(highest, level), max(ground, min(highest, level))
        if top - ground < LEAST_HEIGHT:
            return math.nan, math.nan
        floor, reach = ground + (top - ground) // 3, (2 * radius + 2) // 3
        mass = moment_x = moment_y = 0
        for dy in range(-reach, reach + 1):
            line = frame[row + dy, column - reach : column + reach + 1]
            for at in range(len(line)):
                top, excess = max(top, line[at]), max(line[at] - floor, 0)
                mass, moment_x, moment_y = (
                    mass + excess,
                    moment_x + excess * at,
                    moment_y + excess * dy,
                )
        if not mass:
            return math.nan, math.nan
        x, y = column - reach + moment_x / mass, row + moment_y / mass
        column, row = int(x + 0.5), int(y + 0.5)
    return x, y


@kernel
def _insert(spots: Floats, count: int, spot_x: float, spot_y: float, x: float, y: float) -> int:
    """Add a spot in order of distance from (x, y), unless it is there already."""
    for index in range(count):
        if abs(spots[index, 0] - spot_x) + abs(spots[index, 1] - spot_y) < 2:
            return count
    place, distance = count, math.hypot(spot_x - x, spot_y - y)
    while place and math.hypot(spots[place - 1, 0] - x, spots[place - 1, 1] - y) > distance:
        spots[place, 0], spots[place, 1] = spots[place - 1, 0], spots[place - 1, 1]
        place -= 1
    spots[place, 0], spots[place, 1] = spot_x, spot_y
    return count + 1

"""Reflections of the lights on the cornea, to a fraction of a pixel."""

import math

import numpy as np

from tracker.core.arrays import Bytes, Floats
from tracker.detection.prefetch import prefetch
from tracker.kernels import kernel

MOST_GLINTS = 8
MOST_TRIES = 40  # bounds the time spent on wet lashes and oily skin
LEAST_HEIGHT = 45  # grey levels above everything around
# As shares of the frame's geometric mean side: a glint's largest radius, and the least distance
# searched, since a small pupil has just as large a cornea.
RADIUS, LEAST_REACH = 0.03, 0.14
RADIUS_DIAMETERS, REACH_DIAMETERS = 0.15, 1.3  # for a close camera, where the pupil is large
FAINTEST = 0.1  # of the brightest spot; less is a sparkle of the tear film
CENTRINGS = 4

_RING = np.array([(math.cos(k * math.pi / 6), math.sin(k * math.pi / 6)) for k in range(12)])


@kernel
def find_glints(frame: Bytes, x: float, y: float, diameter: float) -> Floats:
    """Small bright spots around a pupil, as rows of x, y, nearest first."""
    height, width = frame.shape
    side = math.sqrt(height * width)
    radius = int(max(RADIUS * side, RADIUS_DIAMETERS * diameter, 3))
    reach = max(REACH_DIAMETERS * diameter, LEAST_REACH * side)
    left, right = max(int(x - reach), radius), min(int(x + reach) + 1, width - radius)
    spots, tried = np.empty((MOST_TRIES, 3)), np.empty((MOST_TRIES, 2), np.int64)
    heights = np.empty(max(right - left, 0), np.uint8)
    found = tries = brightest = 0
    skip = 1 + radius // 12
    around = radius - radius % skip  # so that no row in between is read
    prefetch(frame, x, y, reach + around, skip)
    for turn in range(2 * int(reach / skip) + 1):
        # Outwards from the pupil, so that running out of tries loses only the furthest.
        row = int(y) + skip * ((turn + 1) // 2) * (1 if turn % 2 else -1)
        if not radius <= row < height - radius:
            continue
        if _stand_out(frame, row, left, around, heights) < LEAST_HEIGHT:
            continue
        for column in range(left, right):
            if heights[column - left] < LEAST_HEIGHT or tries == MOST_TRIES:
                continue
            for earlier in range(tries):
                if (
                    max(abs(tried[earlier, 0] - column), abs(tried[earlier, 1] - row))
                    <= radius // 2
                ):
                    break
            else:
                tried[tries, 0], tried[tries, 1] = column, row
                tries += 1
                spot = _centre(frame, column, row, radius)
                if spot[2] and math.hypot(spot[0] - x, spot[1] - y) <= reach:
                    found, brightest = _insert(spots, found, spot, x, y), max(brightest, spot[2])
    kept = 0
    for index in range(found):
        if spots[index, 2] >= FAINTEST * brightest:
            spots[kept, 0], spots[kept, 1] = spots[index, 0], spots[index, 1]
            kept += 1
    return spots[: min(kept, MOST_GLINTS), :2]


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
def _centre(frame: Bytes, column: int, row: int, radius: int) -> tuple[float, float, int]:
    """The centroid and brightness of the spot at a pixel: 0 for part of a larger thing."""
    x, y, mass = float(column), float(row), 0
    top, (height, width) = frame[row, column], frame.shape
    for attempt in range(CENTRINGS):
        if not (radius <= row < height - radius and radius <= column < width - radius):
            return x, y, 0
        around = as_bright = 0
        for u, v in _RING:
            level = frame[row + int(v * radius), column + int(u * radius)]
            around, as_bright = around + level, as_bright + (level + LEAST_HEIGHT > top)
        # The ring may cross the spot itself until it is centred, and then one neighbouring glint.
        if as_bright > (len(_RING) // 3 if attempt < CENTRINGS - 1 else 1):
            return x, y, 0
        floor = (top + around // len(_RING)) // 2
        reach = 1  # grows until the spot is enclosed, and so leaves its neighbours out
        while reach < radius and floor < max(
            frame[row, column - reach],
            frame[row, column + reach],
            frame[row - reach, column],
            frame[row + reach, column],
        ):
            reach += 1
        reach = min(reach + 1, radius)
        mass = moment_x = moment_y = 0
        for dy in range(-reach, reach + 1):
            line = frame[row + dy, column - reach :]
            for at in range(2 * reach + 1):
                top, excess = max(top, line[at]), max(line[at] - floor, 0)
                mass += excess
                moment_x, moment_y = moment_x + excess * (at - reach), moment_y + excess * dy
        if not mass:
            return x, y, 0
        x, y = column + moment_x / mass, row + moment_y / mass
        column, row = int(x + 0.5), int(y + 0.5)
    return x, y, mass


@kernel
def _insert(spots: Floats, count: int, spot: tuple[float, float, int], x: float, y: float) -> int:
    """Add a spot in order of distance from (x, y), unless it is there already."""
    for index in range(count):
        if math.hypot(spots[index, 0] - spot[0], spots[index, 1] - spot[1]) < 3:
            return count
    place, distance = count, math.hypot(spot[0] - x, spot[1] - y)
    while place and math.hypot(spots[place - 1, 0] - x, spots[place - 1, 1] - y) > distance:
        for field in range(3):
            spots[place, field] = spots[place - 1, field]
        place -= 1
    spots[place, 0], spots[place, 1], spots[place, 2] = spot
    return count + 1

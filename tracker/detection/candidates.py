"""Hough peaks as places in the frame."""

import math

import numpy as np

from tracker.core.arrays import Floats, Integers
from tracker.detection import pyramid
from tracker.detection.hough import unpack
from tracker.detection.simd import TILE
from tracker.kernels import kernel

X, Y, DIAMETER, SCORE, PATTERN, LEVEL = range(6)

SAME_PLACE = 0.3  # in diameters
SAME_SIZE = 1.6


@kernel
def candidates(peaks: Integers, levels: Floats, most: int) -> Floats:
    """A row for each peak, best first, leaving out those that repeat one on another level."""
    rows = np.empty((most, 6))
    count = 0
    for peak in peaks:
        if count == most:
            break
        score, pattern, left, top = unpack(peak)
        middle = (TILE - 1) / 2
        index = pyramid.level_at(levels, top + middle)
        level = levels[index]
        step = level[pyramid.STEP]
        x = level[pyramid.X] + (left + middle) * step
        y = level[pyramid.Y] + (top + middle - level[pyramid.TOP]) * step
        diameter = pyramid.PUPIL_PX * step
        for kept in rows[:count]:
            near = math.hypot(x - kept[X], y - kept[Y]) < SAME_PLACE * kept[DIAMETER]
            if near and 1 / SAME_SIZE < diameter / kept[DIAMETER] < SAME_SIZE:
                break
        else:
            row = rows[count]
            row[X], row[Y], row[DIAMETER] = x, y, diameter
            row[SCORE], row[PATTERN], row[LEVEL] = score, pattern, index
            count += 1
    return rows[:count]

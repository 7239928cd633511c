"""The histogram gate (Murawski and Żorski, eq. 11).

Positions are gated a CELL x CELL block at a time. A histogram has eight bins and is taken from
an 8 x 8 grid of the window's pixels, so it packs into one integer, a byte for each bin.
"""

import numpy as np

from tracker.core.arrays import Bytes, Integers
from tracker.detection.simd import packed_difference
from tracker.kernels import kernel

CELL = 4
GRID = 8
BLANK_HISTOGRAM = GRID * GRID << 56
# A pattern's threshold is this share of its own distance from a blank window. One fixed threshold
# would let blank windows through for small patterns, or shut out pupils for large ones.
LIMIT_PERCENT = 92
OPEN_PERCENT = 100 * 2 * GRID * GRID  # a limit that lets everything through


@kernel
def tally(shade: int) -> int:
    """The histogram of one pixel."""
    return 1 << (8 * (shade >> 5))


@kernel
def histogram(pattern: Bytes) -> int:
    spacing, counts = len(pattern) // GRID, 0
    for y in range(GRID):
        for x in range(GRID):
            counts += tally(pattern[y * spacing, x * spacing])
    return counts


@kernel
def cells(length: int, side: int) -> int:
    """How many cells hold the positions of a pattern along one side of an image."""
    return (length - side) // CELL + 1


@kernel
def gate(image: Bytes, side: int, histograms: Integers, wanted: int, limit: int) -> Integers:
    """For each cell, a bit for each wanted pattern whose histogram is near its window's."""
    down, across = cells(image.shape[0], side), cells(image.shape[1], side)
    spacing = side // GRID
    passed = np.zeros((down, across), np.int32)
    # Windows start on multiples of CELL and spacings are even, so only even pixels are sampled.
    hop, width = spacing // 2, (image.shape[1] + 1) // 2
    tallies = np.empty(((image.shape[0] + 1) // 2, width), np.int64)
    for y in range(len(tallies)):
        for x in range(width):
            tallies[y, x] = tally(image[2 * y, 2 * x])
    columns, thresholds = np.empty(width, np.int64), np.empty(len(histograms), np.int64)
    for index in range(len(histograms)):
        from_blank = packed_difference(BLANK_HISTOGRAM, histograms[index])
        thresholds[index] = limit * max(from_blank, 1) // 100
    for row in range(down):
        for x in range(width):
            total = 0
            for y in range(GRID):
                total += tallies[np.uint64(row * (CELL // 2) + y * hop), x]
            columns[x] = total
        last_counts = bits = 0
        for column in range(across):
            counts = 0
            for x in range(GRID):
                counts += columns[np.uint64(column * (CELL // 2) + x * hop)]
            if counts != last_counts:  # most of a canvas is the same blank window
                last_counts, bits = counts, 0
                for index in range(len(histograms)):
                    distance = packed_difference(counts, histograms[index])
                    bits |= (distance <= thresholds[index]) << index
            passed[row, column] = bits & wanted
    return passed

"""The picture that patterns are matched on.

Each level shrinks part of the frame until a pupil of one size is PUPIL_PX across. It is then
normalised: a pixel is black if it is about as dark as anything near it, and white otherwise, so
a pupil is a black disc on white whatever the exposure. The levels are stacked in one canvas, which
a back end searches in one go.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from tracker.core.arrays import Bytes, Floats, Integers
from tracker.detection.resample import resample
from tracker.kernels import kernel

PUPIL_PX = 9.0
LEVEL_RATIO = math.sqrt(2)
# Pupil diameters searched, as shares of the frame's geometric mean side. Each level reaches a
# little beyond its own.
SMALLEST_PUPIL, LARGEST_PUPIL = 0.055, 0.45
SMALLEST_PUPIL_PX = 7.0
MARGIN = 8  # level pixels around each level, for the filters and for pupils at the frame's edge
GREY_STEPS = 16  # levels keep fractions of a grey level, for dim frames
NOISE_FLOOR = 1.5 * GREY_STEPS
WHITE = 255
DARK_GROUND = 0.75  # of a level's mean; see `_paint_mounds`

# Columns of `Layout.levels`. X and Y are the frame position of the level's first pixel, margin
# included, and TOP is its first row in the canvas.
X, Y, STEP, WIDTH, HEIGHT, TOP = range(6)


class Layout(NamedTuple):
    levels: Floats
    canvas_shape: tuple[int, int]
    pixels: int


def whole_frame(shape: tuple[int, ...], diameter: float | None = None) -> Layout:
    """Levels for every size of pupil, or only the three that are nearest to `diameter`."""
    side = math.sqrt(shape[0] * shape[1])
    smallest = max(SMALLEST_PUPIL * side, SMALLEST_PUPIL_PX)
    count = max(int(math.log(LARGEST_PUPIL * side / smallest, LEVEL_RATIO)) + 1, 1)
    if diameter is None:
        return _stack(shape, smallest, count)
    below = round(math.log(diameter / smallest, LEVEL_RATIO)) - 1
    return _stack(shape, smallest * LEVEL_RATIO ** max(min(below, count - 3), 0), min(count, 3))


@functools.lru_cache(32)
def _stack(shape: tuple[int, int], smallest: float, count: int) -> Layout:
    height, width = shape
    levels: list[tuple[float, ...]] = []
    top = pixels = 0
    for index in range(count):
        step = smallest * LEVEL_RATIO**index / PUPIL_PX
        across, down = (math.ceil(length / step) + 2 * MARGIN for length in (width, height))
        x, y = (width - 1 - (across - 1) * step) / 2, (height - 1 - (down - 1) * step) / 2
        levels.append((x, y, step, across, down, top))
        top, pixels = top + down - MARGIN, pixels + across * down  # neighbours share a margin
    return Layout(np.array(levels), (top + MARGIN, int(levels[0][WIDTH])), pixels)


def window(x: float, y: float, diameter: float, reach: float) -> Layout:
    """One level for a pupil of `diameter` that is at most `reach` diameters from (x, y)."""
    step = diameter / PUPIL_PX
    side = 2 * (math.ceil((reach + 0.5) * PUPIL_PX) + MARGIN)
    half = (side - 1) * step / 2
    return Layout(np.array([(x - half, y - half, step, side, side, 0)]), (side, side), side * side)


@kernel
def _darkest(source: Integers, gap: int, out: Integers) -> None:
    before, middle, after, into = source, source[gap:], source[2 * gap :], out[gap:]
    for at in range(len(after)):
        into[at] = min(before[at], middle[at], after[at])


@kernel
def _smooth(source: Integers, gap: int, out: Integers) -> None:
    before, middle, after, into = source, source[gap:], source[2 * gap :], out[gap:]
    for at in range(len(after)):
        into[at] = np.int16(before[at] + 2 * middle[at] + after[at] + 2) >> 2


@kernel
def _negate(source: Integers, out: Integers) -> None:
    for at in range(len(source)):
        out[at] = WHITE * GREY_STEPS - source[at]


@kernel
def shrink(frame: Bytes, levels: Floats, pixels: int) -> Integers:
    """All levels end to end, with glints removed by a 3 x 3 opening.

    The filters run along flat arrays. What wraps from one row to the next stays in the margin.
    """
    shrunk = np.empty(pixels, np.int16)
    start = 0
    for level in levels:
        width, height = int(level[WIDTH]), int(level[HEIGHT])
        sampled = np.empty((height, width), np.float32)
        resample(frame, level[X], level[Y], level[STEP], sampled)
        grey, spare = shrunk[start : start + width * height], np.zeros(width * height, np.int16)
        flat = sampled.ravel()
        for at in range(len(grey)):
            grey[at] = np.int32(flat[at] * np.float32(GREY_STEPS))
        for _ in range(2):
            _darkest(grey, int(np.int64(1)), spare)  # a literal would be compiled separately
            _darkest(spare, width, grey)
            _negate(grey, spare)
            for at in range(len(grey)):
                grey[at] = spare[at]
        start += len(grey)
    return shrunk


@kernel
def normalise(shrunk: Integers, levels: Floats, bright: bool, canvas: Bytes) -> None:
    """Paint the levels on `canvas`. For a bright pupil, paint their negatives."""
    flat = canvas.ravel()
    for at in range(len(flat)):
        flat[at] = WHITE
    start = 0
    for level in levels:
        width, height, top = int(level[WIDTH]), int(level[HEIGHT]), int(level[TOP])
        grey = shrunk[start : start + width * height]
        start += len(grey)
        work = np.zeros((4, len(grey)), np.int16)
        low, mean, spare = work[0], work[1], work[2]
        if bright:
            _negate(grey, work[3])
            grey = work[3]
        for round_ in range(3):
            _darkest(low if round_ else grey, round_ + 1, spare)
            _darkest(spare, (round_ + 1) * width, low)
            _smooth(mean if round_ else grey, 1 << round_, spare)
            _smooth(spare, width << round_, mean)
        for y in range(MARGIN, height - MARGIN):
            row = np.uint64(y * width)
            out = np.uint64((top + y) * canvas.shape[1])
            for x in range(np.uint64(MARGIN), np.uint64(width - MARGIN)):
                around = np.float32(mean[row + x])
                span = max(around - np.float32(low[row + x]), np.float32(0))
                depth = (around - np.float32(grey[row + x])) / (span + np.float32(NOISE_FLOOR))
                # White until halfway from the local mean to the local minimum, black from 5/6.
                shade = np.float32(2.5 * WHITE) - np.float32(3 * WHITE) * depth
                flat[out + x] = np.int32(min(max(shade, np.float32(0)), np.float32(WHITE)))
        if bright:
            _paint_mounds(shrunk[start - len(grey) : start], width, top, DARK_GROUND, canvas)


@kernel
def paint_hollows(shrunk: Integers, levels: Floats, canvas: Bytes) -> None:
    """Another canvas for a dark pupil, on which it need only be darker than its own surroundings.

    Under glare it is far from the darkest thing near it.
    """
    flat, negative, start = canvas.ravel(), np.empty_like(shrunk), 0
    for at in range(len(flat)):
        flat[at] = WHITE
    _negate(shrunk, negative)
    for level in levels:
        width, end = int(level[WIDTH]), start + int(level[WIDTH] * level[HEIGHT])
        _paint_mounds(negative[start:end], width, int(level[TOP]), np.inf, canvas)
        start = end


@kernel
def _brightest_of_negative(source: Integers, width: int, spare: Integers, out: Integers) -> None:
    """The negative of the least value within a square that is wider than a pupil."""
    for round_ in range(3):
        _darkest(out if round_ else source, round_ + 1, spare)
        _darkest(spare, (round_ + 1) * width, out)
    for at in range(len(out)):
        out[at] = WHITE * GREY_STEPS - out[at]


@kernel
def _paint_mounds(grey: Integers, width: int, top: int, darkest: float, canvas: Bytes) -> None:
    """Paint what stands above the ground (a top-hat transform), if that is under `darkest`.

    A faint bright pupil in a dark eye is far from the brightest thing near it: the lids are.
    """
    work = np.zeros((4, len(grey)), np.int16)
    spare, depth, ground, highest = work[0], work[1], work[2], work[3]
    _brightest_of_negative(grey, width, spare, depth)
    _brightest_of_negative(depth, width, spare, ground)
    total = 0
    for at in range(len(grey)):
        depth[at] = WHITE * GREY_STEPS - max(grey[at] - ground[at], 0)
        total += grey[at]
    _brightest_of_negative(depth, width, spare, highest)
    flat, dark = canvas.ravel(), darkest * total / len(grey)
    for y in range(MARGIN, len(grey) // width - MARGIN):
        row, out = np.uint64(y * width), np.uint64((top + y) * canvas.shape[1])
        for x in range(np.uint64(MARGIN), np.uint64(width - MARGIN)):
            rise = np.float32(grey[row + x] - ground[row + x])
            share = rise / (np.float32(highest[row + x]) + np.float32(NOISE_FLOOR))
            shade = np.float32(2 * WHITE) - np.float32(3 * WHITE) * share
            shade = min(max(shade, np.float32(0)), np.float32(WHITE))
            flat[out + x] = np.int32(shade) if ground[row + x] < dark else flat[out + x]


@kernel
def level_at(levels: Floats, canvas_y: float) -> int:
    index = len(levels) - 1
    while index and canvas_y < levels[index, TOP] + MARGIN / 2:
        index -= 1
    return index

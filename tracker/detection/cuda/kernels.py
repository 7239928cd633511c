"""GPU twins of `gate.py` and `hough.py`, which they match bit for bit.

The first axis of every array is the image, so one launch serves a batch. Pixels are read four at
a time, as little-endian words, from rows that end in at least one spare word.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import cuda, types

from tracker.core.arrays import Bytes, Integers
from tracker.detection import hough
from tracker.detection.gate import CELL, GRID
from tracker.detection.hough import NO_PEAK, NO_VOTES, WEIGHT_BITS, WORST_MISMATCH

# A thread keeps CELL positions x GROUP patterns of sums in registers, so each word that it loads
# is used GROUP or CELL times.
GROUP = 8
BLANK_HIGH_BINS = GRID * GRID << 24

if cuda.config.ENABLE_CUDASIM:

    def add_difference(first: Any, second: Any, total: Any) -> Any:
        (a, b, c, d), (e, f, g, h) = int(first).to_bytes(4), int(second).to_bytes(4)
        return int(total) + abs(a - e) + abs(b - f) + abs(c - g) + abs(d - h)

else:
    from numba.cuda.extending import intrinsic

    @intrinsic
    def _vabsdiff4(_: Any, first: Any, second: Any, total: Any) -> Any:
        def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
            signature = ir.FunctionType(ir.IntType(32), [ir.IntType(32)] * 3)
            instruction = "vabsdiff4.u32.u32.u32.add $0, $1, $2, $3;"
            return builder.call(ir.InlineAsm(signature, instruction, "=r,r,r,r"), values)

        return types.uint32(types.uint32, types.uint32, types.uint32), emit

    @cuda.jit(device=True)
    def add_difference(first: Any, second: Any, total: Any) -> Any:
        """`total` plus the absolute differences of four pairs of bytes, in one instruction."""
        return _vabsdiff4(np.uint32(first), np.uint32(second), np.uint32(total))


_pack = cuda.jit(device=True)(hough.pack.py_func)  # type: ignore[attr-defined]


@cuda.jit(device=True)
def _histogram_distance(first: int, second: int) -> int:
    low = add_difference(first & 0xFFFFFFFF, second & 0xFFFFFFFF, 0)
    return add_difference(first >> 32, second >> 32, low)


@cuda.jit
def gate(
    words: Integers,
    side: int,
    histograms: Integers,
    wanted: int,
    limit: int,
    passed: Integers,
    votes: Integers,
    best: Integers,
    found: Integers,
) -> None:
    """A thread for each cell. It also clears the cell's results of the last search."""
    column, row, image = cuda.grid(3)
    if row >= passed.shape[1] or column >= passed.shape[2]:
        return
    spacing, counts = side // GRID, 0
    for j in range(GRID):
        for i in range(GRID):
            x = i * spacing
            word = int(np.int64(words[image, row * CELL + j * spacing, column + (x >> 2)]))
            counts += 1 << 8 * (word >> 8 * (x & 3) + 5 & 7)
    bits = 0
    for index in range(len(histograms)):
        blank = _histogram_distance(BLANK_HIGH_BINS << 32, histograms[index])
        if 100 * _histogram_distance(counts, histograms[index]) <= limit * max(blank, 1):
            bits |= 1 << index
    passed[image, row, column] = bits & wanted
    best[image, row, column] = NO_PEAK
    span = votes.shape[1] // passed.shape[1]
    for j in range(span):
        for i in range(span):
            votes[image, row * span + j, column * span + i] = NO_VOTES
    if row == 0 and column == 0:
        found[image] = 0


@cuda.jit
def accumulate(
    words: Integers,
    patterns: Integers,
    weights: Integers,
    passed: Integers,
    down: int,
    across: int,
    stride: int,
    votes: Integers,
    best: Integers,
) -> None:
    """A thread for each row of each cell, for each group of patterns.

    `patterns` is shaped (group, row, word, pattern in the group).
    """
    column, row, layer = cuda.grid(3)
    image, group, y = layer // len(patterns), layer % len(patterns), row * stride
    if y >= down or column >= passed.shape[2]:
        return
    bits = np.int64(passed[image, y // CELL, column]) >> group * GROUP & (1 << GROUP) - 1
    if bits == 0:
        return
    sums = cuda.local.array((GROUP, CELL), np.uint32)
    for member in range(GROUP):
        for shift in range(CELL):
            sums[member, shift] = 0
    for j in range(patterns.shape[1]):
        line, pattern_line = words[image, y + j, column:], patterns[group, j]
        left = np.uint64(line[0])
        for i in range(patterns.shape[2]):
            right = np.uint64(line[np.uint64(i + 1)])  # unsigned indices need no wrap-around test
            both, left = left | right << np.uint64(32), right
            for member in range(GROUP):
                pattern = pattern_line[np.uint64(i), member]
                for shift in range(CELL):
                    window = both >> np.uint64(8 * shift) & np.uint64(0xFFFFFFFF)
                    sums[member, shift] = add_difference(window, pattern, sums[member, shift])
    peak = NO_PEAK
    for shift in range(CELL):
        x, vote = column * CELL + shift, NO_VOTES
        for member in range(GROUP):
            if bits >> member & 1:
                index = group * GROUP + member
                mismatch = np.int64(sums[member, shift]) * weights[index] >> WEIGHT_BITS
                vote = min(vote, min(mismatch, WORST_MISMATCH) << 8 | index)
        if x < across and shift & stride - 1 == 0:
            cuda.atomic.min(votes, (image, row, x >> (stride >> 1)), np.int32(vote))
            peak = min(peak, _pack(vote, x, y))
    cuda.atomic.min(best, (image, y // CELL, column), peak)


@cuda.jit
def collect(best: Integers, found: Integers, unranked: Integers) -> None:
    """A thread for each cell: list its best position if that beats the cells around."""
    column, row, image = cuda.grid(3)
    down, across = best.shape[1], best.shape[2]
    if row >= down or column >= across or best[image, row, column] == NO_PEAK:
        return
    peak = best[image, row, column]
    for y in range(max(row - 1, 0), min(row + 2, down)):
        for x in range(max(column - 1, 0), min(column + 2, across)):
            if best[image, y, x] < peak:
                return
    unranked[image, cuda.atomic.add(found, image, 1)] = peak


@cuda.jit
def rank(found: Integers, unranked: Integers, peaks: Integers) -> None:
    """A thread for each listed peak: its place is the number of better ones. No two are equal."""
    index, _, image = cuda.grid(3)
    if index >= found[image]:
        if index < peaks.shape[1]:
            peaks[image, index] = NO_PEAK
        return
    peak, place = unranked[image, index], 0
    for other in range(found[image]):
        if unranked[image, other] < peak:
            place += 1
            if place == peaks.shape[1]:
                return
    peaks[image, place] = peak


def grouped_words(patterns: Bytes) -> Integers:
    """Patterns as `accumulate` reads them, with the last group filled up."""
    count, side, _ = patterns.shape
    filled = np.zeros((-(-count // GROUP) * GROUP, side, side), np.uint8)
    filled[:count] = patterns
    return filled.view(np.uint32).reshape(-1, GROUP, side, side // 4).transpose(0, 2, 3, 1)

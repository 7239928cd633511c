"""The generalised Hough transform for grey patterns (Murawski and Żorski, eq. 5 to 9).

As the paper suggests, votes are kept as differences, so the best position has the smallest. Each
pattern's sum is divided by its own ink, which makes patterns comparable: 0 is a perfect match, and
BLANK is what any pattern scores on white. All arithmetic is integer.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from tracker.core.arrays import Bytes, Integers
from tracker.detection.gate import CELL, gate, histogram
from tracker.detection.simd import TILE, tile_difference
from tracker.kernels import kernel

BLANK = 4096
WEIGHT_BITS = 16
WORST_MISMATCH = 2**22
NO_VOTES = 2**31 - 1
NO_PEAK = 2**63 - 1
MOST_PATTERNS = 31  # the gate keeps a bit for each


class Bank(NamedTuple):
    """Patterns ready for matching. They are square, with a side that is a multiple of TILE."""

    pixels: Bytes
    histograms: Integers
    weights: Integers


class Query(NamedTuple):
    wanted: int  # a bit for each pattern to match
    gate_percent: int
    stride: int  # between positions: 1, 2 or 4
    peaks: int  # how many to return at most


class Backend(Protocol):
    """Where the gate and the transform run."""

    name: str
    note: str  # why it is the one in use

    def search(self, images: Sequence[Bytes], bank: Bank, query: Query) -> list[Integers]:
        """The best peaks of each of some images of one shape: best first, packed for `unpack`."""


@dataclass
class CpuBackend:
    note: str = "the default"
    name: str = "cpu"

    def search(self, images: Sequence[Bytes], bank: Bank, query: Query) -> list[Integers]:
        return [search(image, *bank, *query) for image in images]


def bank_of(patterns: Bytes) -> Bank:
    count, height, width = patterns.shape
    if height != width or width % TILE or count > MOST_PATTERNS:
        raise ValueError(f"give at most {MOST_PATTERNS} square patterns, in multiples of {TILE} px")
    bank = Bank(np.array(patterns, np.uint8), np.empty(count, np.int64), np.empty(count, np.int64))
    for index in range(count):
        describe(*bank, index)
    return bank


@kernel
def describe(pixels: Bytes, histograms: Integers, weights: Integers, index: int) -> None:
    """Bring one pattern's histogram and weight up to date."""
    ink = 0
    for shade in pixels[index].ravel():
        ink += 255 - shade
    histograms[index] = histogram(pixels[index])
    weights[index] = (BLANK << WEIGHT_BITS) // max(ink, 255)


@kernel
def accumulate(
    image: Bytes, pixels: Bytes, weights: Integers, passed: Integers, stride: int
) -> Integers:
    """For each position, `mismatch << 8 | pattern` of the best pattern that passed the gate."""
    side, width = pixels.shape[1], image.shape[1]
    down, across = image.shape[0] - side + 1, width - side + 1
    votes = np.full((-(-down // stride), -(-across // stride)), NO_VOTES, np.int32)
    for row in range(passed.shape[0]):
        for column in range(passed.shape[1]):
            bits = passed[row, column]
            if not bits:
                continue
            for y in range(row * CELL, min(row * CELL + CELL, down), stride):
                for x in range(column * CELL, min(column * CELL + CELL, across), stride):
                    best = NO_VOTES
                    for index in range(len(pixels)):
                        if not bits >> index & 1:
                            continue
                        if side == TILE:  # the tracker's own size, worth having without loops
                            at = index * TILE * TILE
                            total = tile_difference(image, y * width + x, width, pixels, at, TILE)
                        else:
                            total = _difference(image, y * width + x, pixels, index)
                        mismatch = min(total * weights[index] >> WEIGHT_BITS, WORST_MISMATCH)
                        best = min(best, mismatch << 8 | index)
                    votes[y >> (stride >> 1), x >> (stride >> 1)] = best
    return votes


@kernel
def _difference(image: Bytes, corner: int, pixels: Bytes, index: int) -> int:
    side, width = pixels.shape[1], image.shape[1]
    total = 0
    for y in range(0, side, TILE):
        for x in range(0, side, TILE):
            at = (index * side + y) * side + x
            total += tile_difference(image, corner + y * width + x, width, pixels, at, side)
    return total


@kernel
def pack(vote: int, x: int, y: int) -> int:
    """A peak as one integer, so that ties are broken the same way everywhere."""
    return int(np.int64(vote)) << 32 | y << 16 | x


@kernel
def unpack(peak: int) -> tuple[float, int, int, int]:
    """A peak's score (1 perfect, 0 no better than blank), pattern, and top left x and y."""
    return 1 - (peak >> 40) / BLANK, peak >> 32 & 0xFF, peak & 0xFFFF, peak >> 16 & 0xFFFF


@kernel
def find_peaks(votes: Integers, passed: Integers, stride: int, most: int) -> Integers:
    """The best position of each cell that beats the eight cells around it, best first."""
    down, across = passed.shape
    span = CELL // stride
    best = np.full((down + 2, across + 2), NO_PEAK, np.int64)
    for row in range(down):
        for column in range(across):
            if passed[row, column]:
                peak = NO_PEAK
                for y in range(row * span, min(row * span + span, votes.shape[0])):
                    for x in range(column * span, min(column * span + span, votes.shape[1])):
                        peak = min(peak, pack(votes[y, x], x * stride, y * stride))
                best[row + 1, column + 1] = peak
    peaks = np.full(most + 1, NO_PEAK, np.int64)
    found = 0
    for row in range(down):
        for column in range(across):
            peak = least = best[row + 1, column + 1]
            if peak >= peaks[most - 1]:
                continue
            for y in range(3):
                for x in range(3):
                    least = min(least, best[row + y, column + x])
            if peak == least:
                place = found
                while place and peaks[place - 1] > peak:
                    peaks[place] = peaks[place - 1]
                    place -= 1
                peaks[place], found = peak, min(found + 1, most)
    return peaks[:found]


@kernel
def search(
    image: Bytes,
    pixels: Bytes,
    histograms: Integers,
    weights: Integers,
    wanted: int,
    gate_percent: int,
    stride: int,
    most: int,
) -> Integers:
    passed = gate(image, pixels.shape[1], histograms, wanted, gate_percent)
    return find_peaks(accumulate(image, pixels, weights, passed, stride), passed, stride, most)

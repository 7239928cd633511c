"""Any part of an image at any scale, at a cost that hardly depends on the scale."""

import math

import numpy as np

from tracker.core.arrays import Bytes, Floats, Integers
from tracker.kernels import kernel

TAPS = 4


@kernel
def _taps(start: float, step: float, count: int, limit: int) -> tuple[Integers, Floats]:
    """Which source pixels make each output pixel, and their weights."""
    indices = np.empty((count, TAPS), np.uint32)
    weights = np.empty((count, TAPS), np.float32)
    width = max(step, 1.0)
    for out in range(count):
        low = start + out * step - width / 2 + 0.5
        first = math.floor(low)
        for tap in range(TAPS):
            if width <= TAPS - 1:
                index = first + tap
                weight = max(min(index + 1, low + width) - max(index, low), 0.0) / width
            else:
                index, weight = math.floor(low + (tap + 0.5) * width / TAPS), 1 / TAPS
            indices[out, tap], weights[out, tap] = min(max(index, 0), limit - 1), weight
    return indices, weights


@kernel
def resample(image: Bytes, x: float, y: float, step: float, out: Floats) -> None:
    """Fill `out` with means over squares of side `step`, the first centred on (x, y).

    Large squares are sampled at 4 x 4 points. The image's edge pixels repeat outwards.
    """
    height, width = out.shape
    rows, down = _taps(y, step, height, image.shape[0])
    columns, across = _taps(x, step, width, image.shape[1])
    first, last = np.uint64(columns[0, 0]), np.uint64(columns[width - 1, TAPS - 1])
    line = np.empty(image.shape[1], np.float32)
    for row in range(height):
        r0, r1, r2, r3 = rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3]
        w0, w1, w2, w3 = down[row, 0], down[row, 1], down[row, 2], down[row, 3]
        for at in range(first, last + np.uint64(1)):
            line[at] = (
                w0 * image[r0, at] + w1 * image[r1, at] + w2 * image[r2, at] + w3 * image[r3, at]
            )
        for at in range(width):
            out[row, at] = (
                across[at, 0] * line[columns[at, 0]]
                + across[at, 1] * line[columns[at, 1]]
                + across[at, 2] * line[columns[at, 2]]
                + across[at, 3] * line[columns[at, 3]]
            )

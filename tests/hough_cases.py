"""Small seeded searches that both back ends must get exactly right."""

import numpy as np

from tracker.detection.gate import LIMIT_PERCENT, OPEN_PERCENT
from tracker.detection.hough import Query

SEEDS = range(12)


def case(seed):
    """Odd sizes, patterns on the edges, gated positions, and plenty of ties."""
    rng = np.random.default_rng(seed)
    side, count = (32, 2) if seed % 6 == 5 else (16, int(rng.choice([1, 3, 10])))
    shape = (side, side) if seed == 0 else tuple(side + rng.integers(0, 18 if side == 16 else 7, 2))
    shades = [0, 255] if seed % 2 else np.arange(256)
    image = rng.choice(shades, shape).astype(np.uint8)
    if seed % 4 == 1:
        image[:, : shape[1] * 2 // 3] = 255
    elif seed % 4 == 3:
        image = np.tile(image[:4, :8], (20, 10))[: shape[0], : shape[1]].copy()
    patterns = rng.choice(shades, (count, side, side)).astype(np.uint8)
    patterns[0] = patterns[-1] = image[-side:, -side:]
    wanted = int(rng.integers(2**count)) | 1 << count - 1
    limit = (OPEN_PERCENT, LIMIT_PERCENT, 22)[seed % 3]
    return image, patterns, Query(wanted, limit, int(rng.choice([1, 1, 2, 4])), 1 + seed % 5)

"""The generated patterns that every tracker starts from."""

import functools
from typing import NamedTuple

import numpy as np

from tracker.core.arrays import Floats
from tracker.detection.pyramid import PUPIL_PX, WHITE
from tracker.detection.simd import TILE

SLANTED_ASPECT = 1.7
EDGE_PX = 1.0


class Seed(NamedTuple):
    name: str
    pixels: Floats
    bright: bool
    protected: bool


@functools.cache
def seeds() -> tuple[Seed, ...]:
    y, x = np.indices((TILE, TILE)) - (TILE - 1) / 2
    radius = PUPIL_PX / 2 - 0.5  # normalising whitens the outer half of a blurred edge

    def shaded(outside_px: Floats) -> Floats:
        return WHITE * np.clip(outside_px / EDGE_PX + 0.5, 0, 1)

    def slanted(degrees: int) -> Floats:
        cos, sin, stretch = np.cos(np.radians(degrees)), np.sin(np.radians(degrees)), SLANTED_ASPECT
        distance = np.hypot(x * cos + y * sin, (y * cos - x * sin) * stretch) / stretch**0.5
        return shaded(distance - radius)

    disc = shaded(np.hypot(x, y) - radius)
    covered = shaded(np.maximum(np.hypot(x, y + 1) - radius - 1, -y - 2))
    return (
        Seed("round", disc, bright=False, protected=True),
        Seed("half-covered", covered, bright=False, protected=True),
        Seed("bright", disc, bright=True, protected=True),
        *(Seed(f"slanted {d}°", slanted(d), False, False) for d in (0, 45, 90, 135)),
        *(Seed(f"bright slanted {d}°", slanted(d), True, False) for d in (0, 90)),
    )

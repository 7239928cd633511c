"""The angle between the eyes, in prism dioptres. Positive is inwards, or the right eye higher."""

import math
from collections.abc import Iterable

import numpy as np
from msgspec import Struct

from tracker.core.arrays import Floats
from tracker.exams.results import NONE, Result


class Deviation(Struct):
    """None where that part could not be measured."""

    horizontal_pd: float | None = None
    vertical_pd: float | None = None


class Latent(Deviation):
    """What a cover adds."""

    finding: str = NONE


class Position(Struct):
    manifest: Deviation
    covered: Deviation | None = None


class Alignment(Result, kw_only=True):
    """`finding` is none, esotropia, exotropia, vertical or inconclusive."""

    horizontal_pd: float | None = None
    vertical_pd: float | None = None

    def figures(self) -> list[str]:
        parts = (self.horizontal_pd, "inwards"), (self.vertical_pd, "vertical")
        sizes = [f"{pd:+.1f} PD {way}" for pd, way in parts if pd is not None]
        return [f"{', '.join(sizes)}."] if sizes else []


def dioptres(apart_deg: Floats) -> Floats:
    """From where the left eye points less where the right does, each against its target."""
    return 100 * np.tan(np.radians(apart_deg * (1, -1)))


def deviation(pd: Iterable[float]) -> Deviation:
    return Deviation(*(float(each) if math.isfinite(each) else None for each in pd))


def named(pd: Iterable[float], limits: tuple[float, float]) -> str:
    """From the inward and the vertical angle. If both are past their limits, the larger wins."""
    inwards, up = (
        each if abs(each) >= limit else 0 for each, limit in zip(pd, limits, strict=True)
    )
    if abs(up) > abs(inwards):
        return "vertical"
    return NONE if not inwards else "esotropia" if inwards > 0 else "exotropia"

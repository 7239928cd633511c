"""The angle between the eyes, in prism dioptres. Positive is inwards, or the right eye higher."""

import math
from collections.abc import Iterable

import numpy as np
from msgspec import Struct

from tracker.core.arrays import Floats
from tracker.core.eyes import EYES
from tracker.exams.results import NONE, Result

ITS_OWN = 0.3  # of the deviation; with more left over, the eyes share it or the head was turned


class Deviation(Struct):
    """None where that part could not be measured."""

    horizontal_pd: float | None = None
    vertical_pd: float | None = None


class Latent(Deviation):
    """What a cover adds."""

    finding: str = NONE


class Position(Struct):
    manifest: Deviation
    covered: Deviation | None = None  # the mean of the next two
    right_fixing: Deviation | None = None  # with the left eye covered
    left_fixing: Deviation | None = None
    gaze_deg: tuple[float, float] | None = None


class Alignment(Result, kw_only=True):
    """`finding` is none, esotropia, exotropia, vertical or inconclusive."""

    horizontal_pd: float | None = None
    vertical_pd: float | None = None
    deviating_eye: str | None = None  # the one that is off target, if that can be told

    def figures(self) -> list[str]:
        size = in_words(Deviation(self.horizontal_pd, self.vertical_pd))
        found = [f"Straight ahead: {size}."] if size else []
        return found + [f"The {self.deviating_eye} eye deviates."] * bool(self.deviating_eye)


def in_words(angle: Deviation) -> str:
    ways = (
        (angle.horizontal_pd, "inwards", "outwards"),
        (angle.vertical_pd, "right over left", "left over right"),
    )
    sizes = [(round(pd), more, less) for pd, more, less in ways if pd is not None]
    words = [f"{abs(pd)} PD {more if pd > 0 else less}" for pd, more, less in sizes if pd]
    return " and ".join(words) or "under 1 PD" * bool(sizes)


def further_off(offsets: Floats, apart: Floats) -> str | None:
    """The eye whose own offset makes up the angle `apart`, which is the left less the right."""
    shares = (
        np.nan_to_num([-offsets[0], offsets[1]])
        @ (apart := np.nan_to_num(apart))
        / max(apart @ apart, 1e-9)
    )
    return next(
        (side for side, share in zip(EYES, shares, strict=True) if abs(share - 1) < ITS_OWN), None
    )


def dioptres(apart_deg: Floats) -> Floats:
    """From where the left eye points less where the right does, each against its target."""
    return 100 * np.tan(np.radians(apart_deg * (1, -1)))


def deviation(pd: Iterable[float]) -> Deviation:
    return Deviation(*(round(float(each), 1) + 0.0 if math.isfinite(each) else None for each in pd))


def named(pd: Iterable[float], limits: tuple[float, float]) -> str:
    """From the inward and the vertical angle. If both are past their limits, the larger wins."""
    inwards, up = (
        each if abs(each) >= limit else 0 for each, limit in zip(pd, limits, strict=True)
    )
    if abs(up) > abs(inwards):
        return "vertical"
    return NONE if not inwards else "esotropia" if inwards > 0 else "exotropia"

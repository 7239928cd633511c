"""One face's two eyes, measured. Eye 0 is on the left of an upright picture."""

import collections
import math
import statistics
from typing import NamedTuple

import numpy as np

from tracker.core.arrays import Bytes, Floats
from tracker.faces import limbus, regression
from tracker.faces.limbus import Limbus
from tracker.faces.networks import Outline
from tracker.faces.patches import downwards, unit

IRIS_MM = 11.7
USUAL_RADIUS = 0.1  # of an adult's iris, in eye distances
# Where a straight eye's iris lies from the middle of its corners: outwards, and higher.
USUAL_OFFSETS_MM = np.array([(-0.65, -1.8), (0.65, -1.8)])
STEEPEST_DEG, MOST_UNEQUAL, APART = 25.0, 1.7, (1.45, 3.4)  # the last in eye widths
GAUGED_IRISES = (10, 600)  # at least, and at most
LEAST_OPENING, LEAST_IN_VIEW = 0.16, 0.075


class Eye(NamedTuple):
    centre: Floats
    outline: Outline
    limbus: Limbus

    @property
    def visible(self) -> bool:
        """Not shut, and not behind a hand."""
        opening = self.outline.opening
        return opening > LEAST_OPENING and opening * self.limbus.support > LEAST_IN_VIEW


class Face(NamedTuple):
    eyes: list[Eye]
    corners: Floats  # by eye, then outer and inner

    @property
    def between(self) -> Floats:
        return between(self.corners)

    @property
    def iris_px(self) -> float:
        return self.eyes[0].limbus.radius + self.eyes[1].limbus.radius

    @property
    def offsets(self) -> Floats:
        """Each iris from the middle of its own corners, in pixels, `upright`."""
        return self.upright(
            np.array([eye.limbus.centre for eye in self.eyes]) - self.corners.mean(axis=1)
        )

    def upright(self, offsets: Floats) -> Floats:
        """Offsets in the picture, as x towards eye 1 and y towards the chin."""
        level = unit(self.between)
        return offsets @ np.column_stack([level, downwards(level)])


class Gauge:
    """One person's iris width, in eye distances. With it, an iris is placed by either edge."""

    def __init__(self) -> None:
        self.widths = collections.deque[float](maxlen=GAUGED_IRISES[1])

    @property
    def known(self) -> float | None:
        return statistics.median(self.widths) if len(self.widths) >= GAUGED_IRISES[0] else None


def between(corners: Floats) -> Floats:
    return corners[1].mean(axis=0) - corners[0].mean(axis=0)


def is_pair(corners: Floats, shape: tuple[int, ...]) -> bool:
    """Costa's check: two like eyes that are level with each other, apart, and in the picture."""
    line, middles = between(corners), corners.mean(axis=1)
    axes = (corners[:, 1] - corners[:, 0]) * [[1], [-1]]
    widths = np.hypot(*axes.T)
    return bool(
        (axes @ unit(line) > widths * math.cos(math.radians(STEEPEST_DEG))).all()
        and widths.max() < MOST_UNEQUAL * widths.min()
        and APART[0] < math.hypot(*line) / widths.mean() < APART[1]
        and ((middles > 0) & (middles < shape[1::-1])).all()
    )


def refined(
    image: Bytes, outlines: list[Outline], corners: Floats, gauge: Gauge | None = None
) -> Face:
    """Three estimates that go wrong in different ways, so their median seldom does."""
    line, eyes = between(corners), []
    # The network takes an iris in a corner for smaller than it is.
    seen = max(outline.radius for outline in outlines)
    radius = max(seen, (seen + USUAL_RADIUS * math.hypot(*line)) / 2)
    known = gauge and gauge.known
    radius = known * math.hypot(*line) / 2 if known else radius
    for eye, outline in enumerate(outlines):
        edge = limbus.fit(image, outline, radius * unit(line), bool(known))
        regressed = regression.centre(image, regression.search_patch(outline.iris, line, eye))
        eyes.append(Eye(np.median([outline.iris, edge.centre, regressed], axis=0), outline, edge))
    if gauge:
        gauge.widths.extend(2 * e.limbus.radius / math.hypot(*line) for e in eyes if e.visible)
    return Face(eyes, corners)

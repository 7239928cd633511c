"""A circle fitted to the edge between the iris and the white of the eye."""

from typing import NamedTuple

import cv2
import numpy as np

from tracker.core.arrays import Bytes, Floats, Matrix
from tracker.faces.networks import Outline
from tracker.faces.patches import Patch

SIZE, RADIUS = 72, 16  # of the cut, and of the expected iris in it
SEARCH = 6  # how far the networks may be out, in the cut's pixels
GUESSED_RADII, KNOWN_RADII = (14.5, 15.5, 16.5, 17.5), (15.4, 16.2)
ASPECT = 0.91  # the visible iris is about 11.7 mm wide and 10.6 high
# The lids hide the top and the bottom, so the rays go to the sides, and more of them downwards.
_ANGLES = np.radians(np.linspace(-35, 60, 21))
_RAYS = np.vstack(
    [np.column_stack([s * np.cos(_ANGLES), ASPECT * np.sin(_ANGLES)]) for s in (1, -1)]
)
_STEPS = np.arange(-3.5, 3.6, 0.5)
_SHIFTS = np.mgrid[-SEARCH : SEARCH + 1, -SEARCH : SEARCH + 1].T.reshape(-1, 2)
_GLINT = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
BLACK, LEAST_SLOPE = 16, 0.025
LID_MARGIN, OUTLIER_PX, PRIOR_WEIGHTS = 1.0, 1.2, np.array([0.001, 0.004, 0.004])


class Limbus(NamedTuple):
    centre: Floats
    radius: float
    support: float  # the share of the rays that end on a clear edge on the circle


def _sampled(image: Matrix, points: Floats) -> Matrix:
    return cv2.remap(image, points.astype(np.float32), None, cv2.INTER_LINEAR)


def _coarse(slopes: Floats, radii: tuple[float, ...]) -> Floats:
    """The circle with the most outward brightening: x, y and radius."""
    rays, middle = _RAYS[::2], (SIZE - 1) / 2
    circles = np.array(radii)[:, None, None, None] * rays + _SHIFTS[:, None] + middle
    outward = np.einsum("nrk,rk->nr", _sampled(slopes, circles.reshape(-1, len(rays), 2)), rays)
    scores = (outward.clip(0) ** 0.8).sum(axis=1).reshape(len(radii), -1)
    nearness = 1 - 0.15 * (_SHIFTS**2).sum(axis=1) / SEARCH**2
    size, shift = np.unravel_index((scores * nearness).argmax(), scores.shape)
    return np.array([*(_SHIFTS[shift] + middle), radii[size]])


def _edges(slopes: Floats, circle: Floats) -> tuple[Floats, Floats]:
    """On each ray, how far outside the circle its edge lies, and how steep that is."""
    points = circle[:2] + _RAYS[:, None] * (circle[2] + _STEPS)[:, None]
    outward = np.einsum("rsk,rk->rs", _sampled(slopes, points), _RAYS).clip(0)
    steepest = outward.max(axis=1)
    crest = (outward - 0.6 * steepest[:, None]).clip(0) + 1e-6
    return crest @ _STEPS / crest.sum(axis=1), steepest


def fit(image: Bytes, outline: Outline, radius: Floats, known: bool) -> Limbus:
    """`radius` is the one expected, as a vector along the line of the eyes."""
    patch = Patch(outline.iris, radius * SIZE / RADIUS)
    grey = cv2.GaussianBlur(
        cv2.morphologyEx(patch.grey(image, SIZE), cv2.MORPH_OPEN, _GLINT), (0, 0), 0.9
    )
    # A pale iris has a pupil whose edge is sharper than its own.
    iris = float(np.median(_sampled(grey, (SIZE - 1) / 2 + 0.7 * RADIUS * _RAYS[None])))
    # In ratios, the shaded side of the white has as good an edge as the lit side.
    grey = np.log(np.maximum(grey, iris) + BLACK)
    opening = np.zeros((SIZE, SIZE), np.float32)
    cv2.fillPoly(
        opening, [np.rint(16 * patch.located(outline.lids, SIZE)).astype(np.int32)], 1, shift=4
    )
    between_lids = cv2.GaussianBlur(opening, (0, 0), LID_MARGIN) ** 2
    slopes = cv2.merge(
        [between_lids * cv2.Sobel(grey, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1))]
    )
    circle = _coarse(slopes, KNOWN_RADII if known else GUESSED_RADII)
    expected = np.array([circle[0], (SIZE - 1) / 2, RADIUS])
    design = np.column_stack([_RAYS, np.ones(len(_RAYS))])
    for _ in range(2):
        outside, steepest = _edges(slopes, circle)
        clear = (steepest / (np.sort(steepest)[-len(_RAYS) // 5] + 1e-6)).clip(0, 1) ** 2 / len(
            _RAYS
        )
        step = np.zeros(3)
        for _ in range(3):
            weights = clear / (1 + ((outside - design @ step) / OUTLIER_PX * 2) ** 2)
            normal = (design.T * weights) @ design + np.diag(PRIOR_WEIGHTS)
            pull = design.T @ (weights * outside) + PRIOR_WEIGHTS * (expected - circle)
            step = np.linalg.solve(normal, pull)
        circle = circle + step
    sharp = steepest > LEAST_SLOPE
    support = float((sharp & (abs(outside - design @ step) < OUTLIER_PX)).mean())
    return Limbus(patch.placed(circle[:2], SIZE), circle[2] * patch.side / SIZE, support)

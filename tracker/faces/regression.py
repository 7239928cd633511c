"""Karakoç's method: support-vector regression from HOG features to nearness to the eye's centre."""

import functools
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from tracker.core.arrays import Bytes, Floats
from tracker.faces.patches import Patch

WEIGHTS = Path(__file__).with_name("regression.npz")
WINDOW_OF_EYE_DISTANCE = 0.5  # nearly three irises
CELL, CELLS, BINS = 6, 6, 8
WINDOW = CELL * CELLS
REACH = 4  # the window slides this far each way
SIZE = WINDOW + 2 * REACH + 1
PLACES = np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1].T.reshape(-1, 2)
SETTLED, MOST_ROUNDS = 1.0, 3  # the first is in the cut's pixels
DEGREE, FEATURE_UNIT = 3, 1 / 255


class Regressor(NamedTuple):
    vectors: Floats
    weights: Floats

    def scores(self, features: Floats) -> Floats:
        return kernel(features, self.vectors) @ self.weights


def kernel(features: Floats, others: Floats) -> Floats:
    similarity = features @ others.T / CELLS**2 + 0.2
    return functools.reduce(np.multiply, [similarity] * DEGREE)


@functools.cache
def shipped() -> Regressor:
    with np.load(WEIGHTS) as stored:
        return Regressor(stored["vectors"] * np.float32(FEATURE_UNIT), stored["weights"])


def search_patch(centre: Floats, between_eyes: Floats, eye: int) -> Patch:
    return Patch(centre, between_eyes * WINDOW_OF_EYE_DISTANCE * SIZE / WINDOW, bool(eye))


def features(grey: Floats) -> Floats:
    """A row for each of PLACES. Gradients keep their sign, since an iris is always the darker."""
    size, angle = cv2.cartToPolar(cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1))
    apart = abs(angle[..., None] * np.float32(BINS / 2 / np.pi) - np.arange(BINS, dtype=np.float32))
    binned = (1 - np.minimum(apart, BINS - apart)).clip(0) * size[..., None]
    cells = np.sqrt(cv2.GaussianBlur(binned, (0, 0), 0.35 * CELL))
    energy = cv2.blur((cells**2).sum(axis=2), (2 * CELL + 1,) * 2)
    cells /= np.sqrt(energy + 0.3 * energy.mean() + 1e-6)[..., None]
    offsets = CELL * np.arange(CELLS) + (CELL + 1) // 2 + REACH
    x, y = (PLACES[:, axis, None] + offsets for axis in (0, 1))
    return cells[y[:, :, None], x[:, None, :]].reshape(len(PLACES), -1)


def centre(image: Bytes, patch: Patch) -> Floats:
    """The search moves to each peak in turn, until that stays put."""
    for _ in range(MOST_ROUNDS):
        scores = shipped().scores(features(patch.grey(image, SIZE)))
        crest = (scores - scores.max() + 0.3 * np.ptp(scores)).clip(0) + 1e-9
        peak = crest @ PLACES / crest.sum()
        patch = patch._replace(centre=patch.placed(peak + (SIZE - 1) / 2, SIZE))
        if np.hypot(*peak) < SETTLED:
            break
    return patch.centre

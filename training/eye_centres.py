"""python -m training.eye_centres LONDON: fits the regressor of tracker/faces/regression.py.

The photos are the Face Research Lab London Set (DeBruine and Jones 2017, CC BY 4.0).
"""

import sys
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from tracker.core.arrays import Floats, Matrix
from tracker.faces import regression
from tracker.faces.networks import Networks
from tracker.faces.regression import FEATURE_UNIT, PLACES, SIZE, WINDOW
from training.face_photos import Photo, TurnableEye, photos

VIEWS, WINDOWS = 60, 3  # of each eye, and in each view
STEEPNESS = 9.0  # the paper's `a`, which it does not give
KEPT_VECTORS = 800


def _blot(rng: np.random.Generator, centre: Floats, axes: Floats, thickness: int = -1) -> Matrix:
    """A soft ellipse, or its outline. It is drawn four times as fine."""
    shape = (4 * centre + 1.5).tolist(), (4 * axes).tolist(), rng.uniform(-30, 30)
    fine = cv2.ellipse(np.zeros((4 * SIZE,) * 2, np.float32), shape, 1, thickness)
    return cv2.GaussianBlur(
        cv2.resize(fine, (SIZE, SIZE), interpolation=cv2.INTER_AREA), (0, 0), 0.7
    )


def _spoiled(grey: Floats, iris: Floats, rng: np.random.Generator) -> Floats:
    """As a poor camera would see it, with a drooping lid or through spectacles."""
    grey, (rows, columns) = grey / grey.max(), np.indices(grey.shape, np.float32)
    if rng.random() < 0.5:  # cameras that pass infrared see a pale iris
        ring = _blot(rng, iris, np.full(2, 12.0)) - _blot(rng, iris, np.full(2, rng.uniform(4, 8)))
        grey = grey + rng.uniform(0, 0.3) * ring
    if rng.random() < 0.4:
        droop = rng.uniform(1, 8) * np.exp(-(((columns - iris[0]) / 16) ** 2))
        above = (iris[1] - 3 + droop - rows).clip(0, 1)
        lid = cv2.remap(
            grey,
            columns,
            (rows - droop - 1).astype(np.float32),
            cv2.INTER_LINEAR,
            None,
            cv2.BORDER_REPLICATE,
        )
        grey = grey + above * (lid - grey)
    if rng.random() < 0.5:
        grey = grey * (
            1
            - rng.uniform(0, 0.6)
            * _blot(rng, iris + rng.normal(0, 4, 2), rng.uniform((45, 28), (65, 50)), 8)
        )
        for _ in range(rng.integers(6)):
            glare = _blot(rng, iris + rng.normal((0, -3), 8), rng.uniform(2, 9, 2))
            grey = grey + rng.uniform(0.1, 1) * glare
    shade = cv2.resize(rng.normal(1, 0.2, (4, 4)), grey.shape, interpolation=cv2.INTER_CUBIC)
    grey = grey.clip(0) ** rng.uniform(0.6, 1.4) * shade + rng.normal(
        0, rng.uniform(0, 0.06), grey.shape
    )
    return cv2.GaussianBlur(200 * grey.astype(np.float32), (0, 0), rng.uniform(0.4, 1.3))


def examples(people: Iterable[Photo]) -> tuple[Floats, Floats]:
    rng, networks, rows, distances = np.random.default_rng(0), Networks(), [], []
    for photo in people:
        centres, image = photo.iris_centres(), photo.image.copy()
        for eye in (0, 1):
            turnable = TurnableEye(photo, eye, networks)
            for _ in range(VIEWS):
                turn = rng.normal(0, (11, 3)).clip(-25, 25)
                turnable.paint(image, turn[0], turn[1], shine=rng.random() < 0.5)
                truth, between = centres[eye] + turnable.shift_px(*turn), centres[1] - centres[0]
                size = between[0] * rng.normal((0, 0), 0.08)
                patch = regression.search_patch(
                    truth + rng.normal(0, 0.02 * between[0], 2), between + size, eye
                )
                iris = patch.located(truth, SIZE)
                away = np.hypot(*(PLACES + (SIZE - 1) / 2 - iris).T)
                chances = 1 / (1 + away)
                chosen = rng.choice(len(PLACES), WINDOWS, False, chances / chances.sum())
                rows.append(
                    regression.features(_spoiled(patch.grey(image, SIZE), iris, rng))[chosen]
                )
                distances.append(away[chosen])
    return np.vstack(rows), np.concatenate(distances)


def fit(people: Iterable[Photo]) -> tuple[Floats, Floats]:
    """Support vectors as bytes, and their weights."""
    from sklearn.svm import SVR

    features, distances = examples(people)
    nearness = np.expm1(STEEPNESS * (1 - distances / WINDOW)) / np.expm1(STEEPNESS)  # eq. 1
    gram = regression.kernel(features, features)
    full = SVR(kernel="precomputed", C=1.0, epsilon=0.05).fit(gram, nearness)
    # Thousands of vectors would be slow and large, so a few are fitted to say the same.
    kept = np.random.default_rng(0).permutation(full.support_)[:KEPT_VECTORS]
    vectors = (features[kept] / FEATURE_UNIT).round().clip(0, 255).astype(np.uint8)
    basis = regression.kernel(features, vectors * FEATURE_UNIT)
    weights = np.linalg.lstsq(basis - basis.mean(axis=0), full.predict(gram), rcond=1e-5)[0]
    return vectors, weights.astype(np.float32)


if __name__ == "__main__":
    vectors, weights = fit(photos(Path(sys.argv[1])))
    np.savez_compressed(regression.WEIGHTS, vectors=vectors, weights=weights)

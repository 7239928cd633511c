"""A rodent's eye: a dark ball in pale fur, whose pupil a microscope's light may make bright."""

import cv2
import numpy as np

from tracker.core.arrays import Bytes, Floats, Mask
from tracker.simulation.population import log_uniform
from tracker.simulation.render import Truth


def _inside(shape: tuple[int, int], centre: Floats, axes: Floats, angle_deg: float) -> Floats:
    """From 1 inside an ellipse to 0 outside, over a pixel."""
    y, x = np.indices(shape, np.float32) - centre[::-1, None, None]
    cos, sin = np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg))
    radius = np.hypot((x * cos + y * sin) / axes[0], (y * cos - x * sin) / axes[1])
    return np.clip((0.5 - radius) * axes[1] + 0.5, 0, 1)


def _mottled(rng: np.random.Generator, shape: tuple[int, int], cells: int, spread: float) -> Floats:
    return np.asarray(
        cv2.resize(
            rng.normal(1, spread, (cells, cells)), shape[::-1], interpolation=cv2.INTER_CUBIC
        ),
        float,
    )


def rodent(
    rng: np.random.Generator, width: int, height: int, bright: bool
) -> tuple[Bytes, Truth, Mask]:
    shape, size = (height, width), np.sqrt(width * height)
    fur = np.full(shape, shade := rng.uniform(70, 230), np.uint8)
    middle = np.array([width, height]) * rng.uniform(0.35, 0.65, 2)
    lie = rng.normal(0, 1, 2)
    for root in rng.uniform(0, (width, height), (int(rng.uniform(30, 500)), 2)):
        way = (root - middle) / size * 4 + lie + rng.normal(0, 0.3, 2)
        tip = root + way / np.hypot(*way) * size * rng.uniform(0.03, 0.2)
        ends = np.rint([root, tip]).astype(int).tolist()
        cv2.line(fur, ends[0], ends[1], min(shade * rng.uniform(0.3, 1.6), 255), 1, cv2.LINE_AA)
    ball = size * rng.uniform(0.35, 0.85) * np.array([1, rng.uniform(0.7, 1)])
    opening = _inside(shape, middle, ball, rng.uniform(0, 180))
    major = ball[1] * log_uniform(rng, 0.13, 0.9)
    axes, angle_deg = major * np.array([1, rng.uniform(0.65, 1)]), rng.uniform(0, 180)
    centre = middle + rng.uniform(-0.4, 0.4, 2) * (ball[1] - major)
    pupil = _inside(shape, centre, axes, angle_deg) * (shown := rng.random() < 0.9)
    iris = rng.uniform(10, 65) if bright else rng.uniform(35, 110)
    step = log_uniform(rng, 6, 190) if bright else -iris * rng.uniform(0.25, 0.9)
    eye = iris * _mottled(rng, shape, 5, 0.08) + pupil * step * _mottled(
        rng, shape, 8, 0.12 * bright
    )
    for _ in range(rng.integers(0, 4)):
        glint = centre + rng.normal(0, 0.2 * ball[1], 2)
        eye += rng.uniform(40, 400) * _inside(
            shape, glint, np.full(2, size * log_uniform(rng, 0.01, 0.05)), 0
        )
    image = opening * eye + (1 - opening) * fur * _mottled(rng, shape, 4, 0.25)
    visible = float((pupil * opening).sum() / pupil.sum()) if shown else 0.0
    truth = Truth(centre[0], centre[1], axes[0], axes[1], angle_deg, visible, np.empty((0, 2)))
    return np.clip(image, 0, 255).astype(np.uint8), truth, opening > 0.5

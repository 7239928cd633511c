"""Rendered frames with their truth, spoiled as real cameras spoil them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from tracker.core.arrays import Bytes, Mask
from tracker.simulation import degrade, population
from tracker.simulation.population import log_uniform
from tracker.simulation.render import EyeRenderer, Truth

FRAME_SIZES = ((160, 128), (208, 156), (256, 192))
POSES_PER_EYE = 4
BRIGHT_SHARE = 0.1
COVERED_LENS_SHARE = 0.08


class Scene(NamedTuple):
    image: Bytes
    truth: Truth
    clear: Mask
    bright: bool


def scenes(seed: int) -> Iterator[Scene]:
    rng = np.random.default_rng(seed)
    while True:
        bright = rng.random() < BRIGHT_SHARE
        camera = population.random_camera(rng, *FRAME_SIZES[rng.integers(len(FRAME_SIZES))])
        mounting = rng.choice(
            [0, 180, 90, 270, rng.uniform(0, 360)], p=[0.5, 0.14, 0.08, 0.08, 0.2]
        )
        eye = EyeRenderer(
            population.random_anatomy(rng),
            population.random_appearance(rng, bright),
            replace(camera, roll_deg=camera.roll_deg + mounting),
        )
        for _ in range(POSES_PER_EYE):
            pose = population.random_pose(rng)
            lids = rng.random()
            if lids < 0.25:
                pose = pose._replace(lower_lid_mm=rng.uniform(-7, -1))
                pose = pose._replace(upper_lid_mm=pose.lower_lid_mm + rng.uniform(-1, 4))
            elif lids < 0.67:
                pupil_height = 0.2 * pose.y_deg + 0.04 * eye.camera.elevation_deg
                upper = pupil_height + pose.pupil_mm * rng.uniform(-0.45, 0.6)
                pose = pose._replace(upper_lid_mm=upper)
            if 0.25 < lids < 0.67 and rng.random() < 0.4:
                pose = pose._replace(lower_lid_mm=pose.lower_lid_mm + rng.uniform(0, 2))
            truth = eye.truth(pose)
            image = _spoil(eye.render(pose), rng, eye.camera.px_per_mm, truth)
            yield Scene(image, truth, eye.clear(pose), bright)
        if rng.random() < COVERED_LENS_SHARE:
            yield Scene(
                _only_noise(image.shape, rng), truth._replace(visible=0), eye.clear(pose), False
            )


def _only_noise(shape: tuple[int, ...], rng: np.random.Generator) -> Bytes:
    noise = cv2.GaussianBlur(rng.standard_normal(shape), (0, 0), log_uniform(rng, 0.3, 3))
    return np.clip(100 + noise * log_uniform(rng, 1, 40) / noise.std(), 0, 255).astype(np.uint8)


def _spoil(image: Bytes, rng: np.random.Generator, px_per_mm: float, truth: Truth) -> Bytes:
    if rng.random() < 0.25:
        image = degrade.with_sparkles(image, rng)
    if rng.random() < 0.4:
        image = degrade.with_shadows(image, rng)
    if rng.random() < 0.1 and truth.visible:
        image = degrade.behind_spectacles(image, rng, truth.x, truth.y)
    elif rng.random() < 0.2:
        image = degrade.with_glare(image, rng)
    if rng.random() < (0.15 if truth.visible > 0.3 else 0.3):
        image = degrade.motion_blurred(image, px_per_mm * rng.uniform(0.3, 1.5), rng.uniform(0, 4))
    image = cv2.GaussianBlur(image, (0, 0), max(0.4, px_per_mm * log_uniform(rng, 0.025, 0.4)))
    curve = 255 * np.linspace(0, 1, 256) ** log_uniform(rng, 0.6, 1.6)
    image = cv2.LUT(image, curve.astype(np.uint8))
    gain = log_uniform(rng, 0.3, 2.0)
    haze = rng.uniform(0, max(255 - 220 * gain, 0)) * (rng.random() < 0.5)
    image = degrade.exposed(image, rng, gain, log_uniform(rng, 0.3, 5) * gain**0.5, haze)
    if rng.random() < 0.3:
        _, jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.uniform(50, 95))])
        image = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))
    return image

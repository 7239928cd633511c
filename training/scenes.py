"""Rendered frames with their truth, spoiled as real cameras spoil them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from tracker.core.arrays import Bytes, Floats, Mask
from tracker.simulation import degrade, no_eyes, population
from tracker.simulation.anatomy import Pose
from tracker.simulation.population import log_uniform
from tracker.simulation.render import EyeRenderer, Truth
from training.rodents import rodent

FRAME_SIZES = ((160, 128), (208, 156), (256, 192))
POSES_PER_EYE = 4
# Of people, or of their frames.
BRIGHT_SHARE, NEGATIVE_SHARE, ASIDE_SHARE, SQUEEZED_SHARE, DARK_IRIS_SHARE = (
    0.08,
    0.03,
    0.1,
    0.13,
    0.1,
)
# Other frames, for each person.
COVERED_LENS_SHARE, NO_EYE_SHARE, RODENT_SHARE = 0.08, 0.35, 0.2
FLATTEST = 0.2  # a pupil's axis ratio
NO_PUPIL = Truth(0, 0, 1, 1, 0, 0, np.empty((0, 2)))


class Scene(NamedTuple):
    image: Bytes
    truth: Truth
    clear: Mask
    bright: bool


def _pose(eye: EyeRenderer, rng: np.random.Generator, aside: bool) -> Pose:
    pose, lids = population.random_pose(rng), rng.random()
    if aside:  # away from the camera, which flattens the pupil
        x_deg = eye.camera.azimuth_deg + rng.choice([-1, 1]) * rng.uniform(45, 78)
        pose = pose._replace(x_deg=float(np.clip(x_deg, -52, 52)))
    if lids < 0.25:
        pose = pose._replace(lower_lid_mm=rng.uniform(-7, -1))
        pose = pose._replace(upper_lid_mm=pose.lower_lid_mm + rng.uniform(-1, 4))
    elif lids < 0.67:
        pupil_height = 0.2 * pose.y_deg + 0.04 * eye.camera.elevation_deg
        pose = pose._replace(upper_lid_mm=pupil_height + pose.pupil_mm * rng.uniform(-0.45, 0.6))
    if 0.25 < lids < 0.67 and rng.random() < 0.4:
        pose = pose._replace(lower_lid_mm=pose.lower_lid_mm + rng.uniform(0, 2))
    return pose


def _squeezed(scene: Scene, rng: np.random.Generator) -> Scene:
    """Flattened along one direction, about the pupil."""
    truth, (height, width) = scene.truth, scene.image.shape
    if not truth.minor > 0:
        return scene

    def stretch(angle_deg: float, along: float, across: float) -> Floats:
        turn = cv2.getRotationMatrix2D((0, 0), angle_deg, 1)[:, :2]
        return turn.T @ np.diag([along, across]) @ turn

    ratio = log_uniform(rng, FLATTEST, 0.7)
    angle_deg = rng.choice([0, 90, rng.uniform(0, 180)], p=[0.3, 0.2, 0.5])
    matrix = stretch(angle_deg, 1, ratio) * ratio ** -rng.uniform(0.3, 0.7)
    turned, (major, minor), _ = np.linalg.svd(
        matrix @ stretch(truth.angle_deg, truth.major, truth.minor)
    )
    if minor < FLATTEST * major:
        return scene
    centre = np.array([truth.x, truth.y])
    warp = np.column_stack([matrix, centre - matrix @ centre])
    border = int(rng.choice([cv2.BORDER_REPLICATE, cv2.BORDER_CONSTANT]))
    image = cv2.warpAffine(
        scene.image,
        warp,
        (width, height),
        borderMode=border,
        borderValue=np.median(scene.image).item(),
    )
    clear = cv2.warpAffine(scene.clear.astype(np.uint8), warp, (width, height)) > 0
    angle_deg = float(np.degrees(np.arctan2(turned[1, 0], turned[0, 0])))
    return Scene(
        image, truth._replace(major=major, minor=minor, angle_deg=angle_deg), clear, scene.bright
    )


def _of_one_person(rng: np.random.Generator, size: tuple[int, int]) -> Iterator[Scene]:
    bright, aside = rng.random(2) < (BRIGHT_SHARE, ASIDE_SHARE)
    camera, look = population.random_camera(rng, *size), population.random_appearance(rng, bright)
    mounting = rng.choice([0, 180, 90, 270, rng.uniform(0, 360)], p=[0.5, 0.14, 0.08, 0.08, 0.2])
    camera = replace(camera, roll_deg=camera.roll_deg + mounting)
    if aside:
        camera = replace(camera, azimuth_deg=rng.choice([-1, 1]) * rng.uniform(15, 42))
    if not bright and rng.random() < DARK_IRIS_SHARE:  # which must not pass for a large pupil
        iris = look.skin * rng.uniform(0.08, 0.35)
        look = replace(
            look,
            iris=iris,
            pupil=iris * rng.uniform(0.5, 1),
            sclera=look.skin * rng.uniform(0.5, 1),
        )
    eye = EyeRenderer(population.random_anatomy(rng), look, camera)
    for _ in range(POSES_PER_EYE):
        pose = _pose(eye, rng, aside)
        scene = Scene(eye.render(pose), eye.truth(pose), eye.clear(pose), bright)
        scene = _squeezed(scene, rng) if rng.random() < SQUEEZED_SHARE else scene
        image = _spoil(scene.image, rng, camera.px_per_mm, scene.truth)
        if not bright and rng.random() < NEGATIVE_SHARE:
            yield scene._replace(image=255 - image, bright=True)
        else:
            yield scene._replace(image=image)


def scenes(seed: int) -> Iterator[Scene]:
    rng = np.random.default_rng(seed)
    while True:
        size = FRAME_SIZES[rng.integers(len(FRAME_SIZES))]
        yield from _of_one_person(rng, size)
        nothing = np.zeros(size[::-1], bool)
        if rng.random() < COVERED_LENS_SHARE:
            yield Scene(_only_noise(size[::-1], rng), NO_PUPIL, nothing, False)
        if rng.random() < NO_EYE_SHARE:
            image = (no_eyes.page_of_text if rng.random() < 0.5 else no_eyes.clutter)(rng, *size)
            yield Scene(_spoil(image, rng, 4.0, NO_PUPIL), NO_PUPIL, nothing, False)
        if rng.random() < RODENT_SHARE:
            image, truth, clear = rodent(rng, *FRAME_SIZES[0], bright := rng.random() < 0.8)
            yield Scene(_exposed(image, rng, 3.0), truth, clear, bright)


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
    if rng.random() < 0.12 and truth.visible:
        x, y = rng.normal((truth.x, truth.y), 0.5 * truth.major)
        image = degrade.with_a_band_of_glare(image, rng, x, y)
    if rng.random() < (0.15 if truth.visible > 0.3 else 0.3):
        image = degrade.motion_blurred(image, px_per_mm * rng.uniform(0.3, 1.5), rng.uniform(0, 4))
    return _exposed(image, rng, px_per_mm)


def _exposed(image: Bytes, rng: np.random.Generator, px_per_mm: float) -> Bytes:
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

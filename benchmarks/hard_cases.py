"""Labelled hard cases: a real clip spoiled in known ways, and rendered eyes."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import cv2
import numpy as np

from benchmarks.clips import Clip
from tracker.core.arrays import Bytes, Matrix
from tracker.simulation import degrade, population
from tracker.simulation.anatomy import Appearance, Camera, Pose
from tracker.simulation.render import EyeRenderer

SEED = 10**6  # far from the training seeds
EYES_PER_CASE = 150
# Between these shares of the pupil in view, either answer is right.
CLOSED_BELOW, OPEN_ABOVE = 0.05, 0.6


def warped(clip: Clip, name: str, matrix: Matrix, size: tuple[int, int]) -> Clip:
    frames = [cv2.warpAffine(f, matrix, size, borderMode=cv2.BORDER_REPLICATE) for f in clip.frames]
    return Clip(name, frames, clip.centres @ matrix[:, :2].T + matrix[:, 2], clip.closed)


def spoiled(clip: Clip) -> Iterator[Clip]:
    rng = np.random.default_rng(SEED)
    height, width = clip.frames[0].shape
    x, y = np.nanmedian(clip.centres, axis=0)

    def each(name: str, spoil: Callable[[int, Bytes], Bytes]) -> Clip:
        return replace(clip, name=name, frames=[spoil(*pair) for pair in enumerate(clip.frames)])

    def spectacles(index: int, frame: Bytes) -> Bytes:
        return degrade.behind_spectacles(frame, np.random.default_rng([SEED, index // 200]), x, y)

    yield each("dim and noisy", lambda _, frame: degrade.exposed(frame, rng, 0.3, 3.0))
    gains = (1.0, 0.35, 2.2, 0.6)
    yield each("exposure steps", lambda i, f: degrade.exposed(f, rng, gains[i // 7 % 4], 1.0))
    yield each("spectacle rims and glare", spectacles)
    yield each("motion blur, 12 px", lambda i, frame: degrade.motion_blurred(frame, 12, 0.1 * i))
    mirror = np.array([[-1.0, 0, width - 1], [0, 1, 0]])
    yield warped(clip, "mirrored", mirror, (width, height))
    quarter = np.array([[0.0, -1, height - 1], [1, 0, 0]])
    yield warped(clip, "turned 90°", quarter, (height, width))
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), 150, 0.85)
    yield warped(clip, "turned 150°", turn, (width, height))


def ordinary_eye(rng: np.random.Generator) -> tuple[Appearance, Camera, Pose]:
    """A random person on a well-placed 640x480 camera, with the lids clear of the pupil."""
    iris = rng.uniform(70, 120)
    look = Appearance(seed=int(rng.integers(2**31)), iris=iris, pupil=iris * rng.uniform(0.1, 0.5))
    camera = Camera(azimuth_deg=rng.uniform(-15, 15), elevation_deg=rng.uniform(-25, 0))
    y_deg = rng.uniform(-12, 12)
    return look, camera, Pose(rng.uniform(-20, 20), y_deg, rng.uniform(3, 5), 5 + y_deg / 6, -6.5)


def lid_covering(eye: EyeRenderer, pose: Pose, share: float) -> Pose:
    """`pose` with the upper lid as low as it goes while hiding at most `share` of the pupil."""
    low, high = pose.lower_lid_mm, pose.upper_lid_mm
    for _ in range(6):
        middle = (low + high) / 2
        hidden = 1 - eye.truth(pose._replace(upper_lid_mm=middle)).visible
        low, high = (middle, high) if hidden > share else (low, middle)
    return pose._replace(upper_lid_mm=high)


def rendered(name: str) -> Clip:
    """Stills of different people. One in five has the eye shut."""
    rng = np.random.default_rng([SEED, RENDERED.index(name)])
    frames, centres, closed = [], [], []
    for index in range(EYES_PER_CASE):
        look, camera, pose = ordinary_eye(rng)
        match name:
            case "mascara":
                look = replace(look, lash_width_mm=0.22, lash_shade=15, lash_clumping=0.8)
                look = replace(look, liner_mm=2, liner_darkness=0.85, lower_liner_darkness=0.7)
                look = replace(look, lashes=180, lash_lift_deg=rng.uniform(-10, 25))
            case "steep camera":
                camera = replace(camera, azimuth_deg=rng.choice([-35, 35]), elevation_deg=-35)
            case "1.5 mm pupil":
                pose = pose._replace(pupil_mm=1.5)
            case "8 mm pupil":
                pose = pose._replace(pupil_mm=8.0)
            case "bright pupil":
                look = replace(look, pupil=look.iris + rng.uniform(50, 130))
        eye = EyeRenderer(population.random_anatomy(rng), look, camera)
        if index % 5 == 0:
            pose = pose._replace(upper_lid_mm=pose.lower_lid_mm)
        elif name == "20 to 40% covered":
            pose = lid_covering(eye, pose, rng.uniform(0.25, 0.4))
        truth = eye.truth(pose)
        frames.append(cv2.GaussianBlur(eye.render(pose), (0, 0), 0.8))
        centres.append((truth.x, truth.y) if truth.visible >= OPEN_ABOVE else (math.nan,) * 2)
        closed.append(truth.visible < CLOSED_BELOW)
    return Clip(f"rendered: {name}", frames, np.array(centres), np.array(closed), stills=True)


RENDERED = (
    "mascara",
    "20 to 40% covered",
    "steep camera",
    "1.5 mm pupil",
    "8 mm pupil",
    "bright pupil",
)

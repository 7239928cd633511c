"""Random surfaces for skin and iris."""

import functools

import cv2
import numpy as np

from tracker.core.arrays import Floats, Matrix
from tracker.simulation.anatomy import Appearance, Camera

IRIS_TEXELS = 192


def blotches(
    rng: np.random.Generator, shape: tuple[int, ...], across: float, down: float
) -> Matrix:
    """Smooth noise of about unit strength, with that many features across and down."""
    coarse = rng.standard_normal((int(down) + 2, int(across) + 2), np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def lighting(rng: np.random.Generator, look: Appearance, camera: Camera) -> Floats:
    """How strongly each pixel is lit, around 1."""
    return np.exp(look.uneven_light * blotches(rng, (camera.height, camera.width), 1, 1))


def skin(rng: np.random.Generator, look: Appearance, camera: Camera) -> Floats:
    shape = (camera.height, camera.width)
    across, down = camera.width / camera.px_per_mm, camera.height / camera.px_per_mm
    pores = blotches(rng, shape, across * 3, down * 4)
    relief = 0.6 * pores + 0.5 * blotches(rng, shape, across / 2, down)
    relief += blotches(rng, shape, across / 7, down / 5)
    shine = np.maximum(pores - 1, 0) * np.maximum(blotches(rng, shape, 3, 3), 0)
    return look.skin * (1 + look.skin_texture * (relief + rng.uniform(0, 4) * shine))


@functools.cache
def _polar_grid() -> tuple[Floats, Floats]:
    y, x = np.mgrid[-1 : 1 : IRIS_TEXELS * 1j, -1 : 1 : IRIS_TEXELS * 1j].astype(np.float32)
    return np.hypot(x, y), (np.arctan2(y, x) / (2 * np.pi) + 0.5).astype(np.float32)


def iris(rng: np.random.Generator, look: Appearance) -> Floats:
    """The iris as a disc whose middle is the pupil's edge and whose rim is the limbus."""
    shape = (48, 256)
    fibres = 0.6 * blotches(rng, shape, 90, 3) + 0.6 * blotches(rng, shape, 30, 8)
    rings = 0.8 * blotches(rng, shape, 2, 4)
    strip, fade = fibres + rings, np.linspace(0, 1, 24, dtype=np.float32)
    strip[:, -24:] += fade * (strip[:, 23::-1] - strip[:, -24:])  # so that its ends meet
    radius, turn = _polar_grid()
    pattern = cv2.remap(
        strip, turn * 255, np.minimum(radius, 1) * 47, interpolation=cv2.INTER_LINEAR
    )
    return look.iris * (1 + look.iris_texture * pattern) * (1 - look.limbal_ring * radius**4)

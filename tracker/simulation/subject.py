"""The subject behind `--source sim`."""

import numpy as np

from tracker.simulation.anatomy import Appearance, Camera
from tracker.simulation.population import random_anatomy
from tracker.simulation.render import EyeRenderer

SEED = 0


def eye_renderer(eye: int, seed: int = SEED, camera: Camera | None = None) -> EyeRenderer:
    """Eye 0 is the subject's right, and eye 1 the left. Their anatomies are mirror images."""
    anatomy, outwards = random_anatomy(np.random.default_rng(seed)), 1 - 2 * eye
    anatomy = anatomy._replace(
        kappa_x_deg=outwards * anatomy.kappa_x_deg,
        pupil_offset_x_mm=-outwards * anatomy.pupil_offset_x_mm,
    )
    camera = camera or Camera(azimuth_deg=outwards * Camera.azimuth_deg)
    return EyeRenderer(anatomy, Appearance(seed=2 * seed + eye), camera)

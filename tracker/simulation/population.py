"""Random eyes, cameras and poses, far more varied than one lab would meet."""

import numpy as np

from tracker.simulation.anatomy import Anatomy, Appearance, Camera, Pose


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def random_anatomy(rng: np.random.Generator) -> Anatomy:
    spread = Anatomy(0.5, 0.25, 0.12, 0.25, 0.25, 0.0, 0.2, 0.15, 1.5, 1.0)
    values = np.array(Anatomy()) + np.clip(rng.standard_normal(len(spread)), -2, 2) * spread
    return Anatomy(*values.tolist())


def random_appearance(rng: np.random.Generator, bright_pupil: bool = False) -> Appearance:
    skin = rng.uniform(110, 230)
    iris = skin * rng.uniform(0.25, 0.8)
    made_up = rng.random() < 0.3
    pupil = iris * rng.uniform(0.05, 0.8)
    return Appearance(
        seed=int(rng.integers(2**31)),
        skin=skin,
        sclera=max(skin * rng.uniform(0.65, 1.2), iris * 1.15),
        iris=iris,
        pupil=iris + rng.uniform(35, 140) if bright_pupil else pupil,
        iris_texture=min(log_uniform(rng, 0.015, 0.16), 0.3 * (1 - pupil / iris)),
        limbal_ring=rng.uniform(-0.15, 0.35),
        skin_texture=log_uniform(rng, 0.01, 0.16),
        uneven_light=rng.uniform(0.03, 0.3),
        lid_shadow=rng.uniform(0, 0.6),
        liner_mm=rng.uniform(0.8, 3) if made_up else rng.uniform(0.3, 1.3),
        liner_darkness=rng.uniform(0.5, 0.9) if made_up else rng.uniform(-0.2, 0.75),
        lower_liner_darkness=rng.uniform(0, 0.8 if made_up else 0.25),
        liner_unevenness=rng.uniform(0, 0.3),
        lash_defocus_mm=log_uniform(rng, 0.03, 0.35),
        lashes=int(rng.uniform(50, 260)),
        lash_length_mm=rng.uniform(3, 9),
        lash_width_mm=rng.uniform(0.1, 0.3) if made_up else rng.uniform(0.05, 0.16),
        lash_lift_deg=rng.uniform(-35, 45),
        lash_shade=skin * (rng.uniform(0.05, 0.3) if made_up else log_uniform(rng, 0.12, 1.3)),
        lash_clumping=rng.uniform(0.3, 1) if made_up else rng.uniform(0, 0.7),
        half_width_mm=rng.uniform(11, 15),
        glint_radius_mm=log_uniform(rng, 0.06, 0.45),
        sparkles=int(rng.integers(0, 7)),
        noise=rng.uniform(0.5, 3),
    )


def random_camera(rng: np.random.Generator, width: int, height: int) -> Camera:
    distance, view_mm = rng.uniform(28, 60), log_uniform(rng, 15, 50)
    lights = rng.normal(0, distance * rng.uniform(0.1, 0.6), (rng.choice([1, 1, 2, 2, 4, 8]), 2))
    return Camera(
        width=width,
        height=height,
        field_deg=float(np.degrees(2 * np.arctan(view_mm / 2 / distance))),
        distance_mm=distance,
        azimuth_deg=rng.uniform(-32, 32),
        elevation_deg=rng.uniform(-35, 12),
        roll_deg=rng.normal(0, 12),
        aim_mm=(rng.normal(0, view_mm / 7), rng.normal(0, view_mm / 9), 10.0),
        lights_mm=tuple((x, y) for x, y in lights),
    )


def random_pose(rng: np.random.Generator) -> Pose:
    """An open eye. Lower `upper_lid_mm` to close it."""
    y_deg = rng.uniform(-22, 20)
    return Pose(
        x_deg=rng.uniform(-32, 32),
        y_deg=y_deg,
        pupil_mm=log_uniform(rng, 1.8, 8.5),
        upper_lid_mm=rng.uniform(3, 6.5) + 0.17 * y_deg,
        lower_lid_mm=rng.uniform(-7.5, -4) + 0.06 * y_deg,
    )

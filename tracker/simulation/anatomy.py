"""What a simulated eye is like, and the camera that films it.

Head coordinates are millimetres from the eye's centre of rotation: x to the subject's right,
y up, z forward.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tracker.core.arrays import Floats


class Anatomy(NamedTuple):
    """An eyeball's optics. A tuple of floats, so that kernels can take it whole."""

    apex_mm: float = 13.3  # centre of rotation to the front of the cornea
    cornea_radius_mm: float = 7.8
    asphericity: float = -0.25  # the conic constant: 0 is a sphere
    chamber_mm: float = 3.6  # apex to the iris plane
    limbus_radius_mm: float = 5.9
    refractive_index: float = 1.336
    pupil_offset_x_mm: float = 0.2
    pupil_offset_y_mm: float = 0.1
    kappa_x_deg: float = 4.0  # the optical axis, relative to the line of sight
    kappa_y_deg: float = -1.0


@dataclass(frozen=True)
class Appearance:
    """How an eye and its surroundings look in infrared. Shades are grey levels."""

    seed: int = 0
    skin: float = 165.0
    sclera: float = 175.0
    iris: float = 95.0
    pupil: float = 22.0  # above `iris` for a bright pupil
    iris_texture: float = 0.10
    limbal_ring: float = 0.2
    skin_texture: float = 0.04
    uneven_light: float = 0.12
    lid_shadow: float = 0.25
    liner_mm: float = 0.5  # width of the dark line at the upper lashes' roots
    liner_darkness: float = 0.4
    lower_liner_darkness: float = 0.1
    liner_unevenness: float = 0.1
    lashes: int = 110
    lash_length_mm: float = 6.0
    lash_width_mm: float = 0.09
    lash_lift_deg: float = 15.0  # negative lashes hang over the eye
    lash_shade: float = 45.0
    lash_clumping: float = 0.3
    lash_defocus_mm: float = 0.05
    half_width_mm: float = 13.5  # of the opening between the lids
    glint_radius_mm: float = 0.16
    sparkles: int = 3  # stray reflections on the tear film
    noise: float = 2.0


class Pose(NamedTuple):
    """An eye at one instant."""

    x_deg: float = 0.0  # line of sight, to the subject's right
    y_deg: float = 0.0  # line of sight, upwards
    pupil_mm: float = 4.0
    upper_lid_mm: float = 4.6  # height of the margin's middle
    lower_lid_mm: float = -5.2


def direction(x_deg: float, y_deg: float) -> Floats:
    """The unit vector at an azimuth and an elevation."""
    x, y = np.radians([x_deg, y_deg])
    return np.array([np.cos(y) * np.sin(x), np.sin(y), np.cos(y) * np.cos(x)])


@dataclass(frozen=True)
class Camera:
    """A pinhole camera that faces the eye, with its infrared lights."""

    width: int = 640
    height: int = 480
    field_deg: float = 48.0  # horizontal
    distance_mm: float = 36.0  # from the point it is aimed at
    azimuth_deg: float = 8.0
    elevation_deg: float = -15.0
    roll_deg: float = 0.0
    aim_mm: tuple[float, float, float] = (0.0, 0.0, 10.0)
    lights_mm: tuple[tuple[float, float], ...] = ((-12.0, 6.0), (12.0, 6.0))  # beside the lens

    @cached_property
    def focal_px(self) -> float:
        return float(self.width / 2 / np.tan(np.radians(self.field_deg / 2)))

    @cached_property
    def px_per_mm(self) -> float:
        return self.focal_px / self.distance_mm

    @cached_property
    def centre_px(self) -> Floats:
        return np.array([self.width - 1, self.height - 1]) / 2

    @cached_property
    def position(self) -> Floats:
        return self.aim_mm + self.distance_mm * direction(self.azimuth_deg, self.elevation_deg)

    @cached_property
    def roll(self) -> Floats:
        """Turns offsets in an upright picture into offsets in this camera's."""
        cos, sin = np.cos(np.radians(self.roll_deg)), np.sin(np.radians(self.roll_deg))
        return np.array([[cos, -sin], [sin, cos]])

    @cached_property
    def axes(self) -> Floats:
        """Rows: the picture's right, its down and the viewing direction."""
        upright = np.array(
            [
                direction(self.azimuth_deg - 90, 0),
                direction(self.azimuth_deg, self.elevation_deg - 90),
            ]
        )
        return np.vstack([self.roll @ upright, -direction(self.azimuth_deg, self.elevation_deg)])

    @cached_property
    def lights(self) -> Floats:
        return self.position + np.reshape(self.lights_mm, (-1, 2)) @ self.axes[:2]

    @cached_property
    def rays(self) -> Floats:
        """The matrix that turns a pixel (x, y, 1) into a direction."""
        (x, y), focal = self.centre_px, self.focal_px
        return self.axes.T @ np.array([[1, 0, -x], [0, 1, -y], [0, 0, focal]]) / focal

    def project(self, points: Floats) -> Floats:
        """Pixel positions of points in head coordinates."""
        seen = (points - self.position) @ self.axes.T
        return seen[..., :2] * (self.focal_px / seen[..., 2:]) + self.centre_px

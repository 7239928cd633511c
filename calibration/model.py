"""All that turns one eye's ellipse into gaze. It never changes; a new one takes its place."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from calibration import eyeball as optics
from calibration.arrays import Floats
from calibration.eyeball import Eyeball, to_degrees
from calibration.fitting import Fit
from calibration.lights import Lights
from calibration.mapping import UNCORRECTED, degrees_of, upright_frame
from calibration.slippage import NO_SLIP, Slip


class EyeRotation(NamedTuple):
    x_deg: float
    y_deg: float
    diameter_mm: float
    axis: tuple[float, float, float]  # in camera coordinates


@dataclass(frozen=True)
class EyeModel:
    eyeball: Eyeball
    residual: float
    scale_error: float
    frame: Floats
    correction: Floats = field(default_factory=UNCORRECTED.copy)
    calibrated: bool = False
    alone: bool = False  # it was calibrated with the other eye covered
    lights: Lights | None = None
    slip: Slip = NO_SLIP  # when it was last in use. Its methods take ellipses with that undone.
    vergent: bool = False  # its angles are from the eye's own place, not from between the eyes
    # If it was calibrated with a scene camera, its angles are in that camera's space.
    centre_mm: tuple[float, float, float] | None = None  # the eye's own place there
    scene_delay_s: float = 0.0  # by which that camera stamps a moment later than the eye's does

    def rotation(self, ellipse: tuple[float, ...]) -> EyeRotation | None:
        """None if the pupil is not on this eyeball."""
        pose, degrees = np.empty(optics.COLUMNS), np.empty(2)
        optics.solve(self.eyeball, np.array(ellipse), pose)
        to_degrees(self.frame, self.correction, pose, degrees)
        (x_deg, y_deg), (x, y, z, diameter, _, _) = degrees.tolist(), pose.tolist()
        return EyeRotation(x_deg, y_deg, diameter, (x, y, z)) if diameter > 0 else None

    def degrees(self, ellipses: Floats) -> Floats:
        axes = optics.poses(self.eyeball, ellipses)[:, optics.AXIS]
        return degrees_of(axes, self.frame, self.correction)


def uncalibrated(fit: Fit, forward: Floats, roll_deg: float = 0.0) -> EyeModel:
    """`forward` is the axis to call straight ahead."""
    return EyeModel(*fit, upright_frame(forward, roll_deg))


def typical_axis(eye: Eyeball, ellipses: Floats) -> Floats:
    return np.nanmedian(optics.poses(eye, ellipses)[:, optics.AXIS], axis=0)

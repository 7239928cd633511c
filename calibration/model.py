"""All that turns one eye's ellipse into gaze. It never changes; a new one takes its place."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from calibration import eyeball as optics
from calibration.arrays import Floats
from calibration.eyeball import Eyeball, to_degrees
from calibration.fitting import Fit
from calibration.mapping import UNCORRECTED, degrees_of, upright_frame
from calibration.observations import Observations
from calibration.slippage import Lights, learn_lights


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
    lights: Lights | None
    frame: Floats
    correction: Floats = field(default_factory=UNCORRECTED.copy)
    calibrated: bool = False
    alone: bool = False  # it was calibrated with the other eye covered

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


def uncalibrated(fit: Fit, fitted: Observations, forward: Floats, roll_deg: float) -> EyeModel:
    """`forward` is the axis to call straight ahead."""
    lights = learn_lights(fit.eyeball, fitted)
    return EyeModel(
        fit.eyeball, fit.residual, fit.scale_error, lights, upright_frame(forward, roll_deg)
    )


def warm_up() -> None:
    """Compile, or load, what `rotation` needs."""
    EyeModel(Eyeball(0.0, 0.0, 50.0, 500.0, 0.0, 0.0), 1.0, 1.0, None, np.eye(3)).rotation(
        (0.0, 0.0, 40.0, 40.0, 0.0)
    )


def typical_axis(eye: Eyeball, ellipses: Floats) -> Floats:
    return np.nanmedian(optics.poses(eye, ellipses)[:, optics.AXIS], axis=0)

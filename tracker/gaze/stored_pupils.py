"""The same path as live, for pupils that were stored."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from calibration.eyeball import AXIS, DIAMETER, PUPIL_ARM_MM, poses
from calibration.fitting import USUAL_PUPIL_MM, fit_eyeball
from calibration.mapping import degrees_of
from calibration.model import EyeModel, typical_axis, uncalibrated
from calibration.modeller import CHECK_EVERY_S, Modeller
from calibration.observations import Intrinsics, Observations
from tracker.core.arrays import Floats

FITTED_S = 13.0


class GazeTrace(NamedTuple):
    """A row for each observation; NaN where there is no gaze."""

    degrees: Floats
    diameter_mm: Floats
    axes: Floats  # in the camera's frame
    centres_mm: Floats  # of the eyeball
    px_per_mm: Floats


def gaze_of(seen: Observations, intrinsics: Intrinsics, model: EyeModel) -> GazeTrace:
    """Starting from `model`, with the headset's slips undone as they would be live."""
    modeller, count = Modeller(intrinsics, given=model), len(seen.times_s)
    shapes = (count, 2), count, (count, 3), (count, 3), count
    trace = GazeTrace(*(np.full(shape, np.nan) for shape in shapes))
    _, starts = np.unique(seen.times_s // (2 * CHECK_EVERY_S), return_index=True)
    for part in map(slice, starts, [*starts[1:], None]):
        modeller.add(seen.take(part))
        if (now := modeller.model) and not modeller.problem:
            solved = poses(now.eyeball, seen.ellipses[part])
            trace.axes[part], trace.diameter_mm[part] = solved[:, AXIS], solved[:, DIAMETER]
            trace.degrees[part] = degrees_of(solved[:, AXIS], now.frame, now.correction)
            trace.centres_mm[part] = now.eyeball.centre
            trace.px_per_mm[part] = now.eyeball.focal_px / now.eyeball.z
    return trace


def model_gaze(seen: Observations, intrinsics: Intrinsics) -> tuple[GazeTrace, str | None]:
    """With a model of their own, and no calibration; and why it is rough, if it is."""
    early = seen.take(seen.times_s < seen.times_s[:1].sum() + FITTED_S)
    for part in (early, seen):
        fitted = part.clear().spread_out()
        if (fit := fit_eyeball(fitted, intrinsics)) and not fit.problem:
            model = uncalibrated(fit, fitted, typical_axis(fit.eyeball, fitted.ellipses), 0.0)
            return gaze_of(seen, intrinsics, replace(model, calibrated=True)), None
    # An eye that hardly moves cannot be modelled, yet that is just what has to be reported.
    found = seen.ellipses[np.isfinite(seen.ellipses[:, 0])]
    middle = np.median(found, axis=0) if len(found) else np.ones(5)
    sines = (seen.ellipses[:, :2] - middle[:2]) / middle[2] * USUAL_PUPIL_MM / PUPIL_ARM_MM
    axes = np.column_stack([sines, -np.sqrt((1 - (sines**2).sum(axis=1)).clip(0.01))])
    trace = GazeTrace(sines * np.nan, sines[:, 0] * np.nan, axes, axes * np.nan, sines[:, 0])
    return trace, "its model could not be fitted, so its pupil gives the scale"

"""The same path as live, for pupils that were stored."""

from typing import NamedTuple

import numpy as np

from calibration.eyeball import AXIS, DIAMETER, poses
from calibration.mapping import degrees_of
from calibration.model import EyeModel
from calibration.modeller import CHECK_EVERY_S, Modeller
from calibration.observations import Intrinsics, Observations
from tracker.core.arrays import Floats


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

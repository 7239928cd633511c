"""The same models as live, for pupils that were stored with their slips undone."""

from typing import NamedTuple

import numpy as np

from calibration.eyeball import AXIS, DIAMETER, poses
from calibration.fitting import finished
from calibration.mapping import degrees_of
from calibration.model import EyeModel
from calibration.modeller import Modeller
from calibration.observations import Intrinsics, Observations
from tracker.core.arrays import Floats

WINDOW_S = 0.5


class GazeTrace(NamedTuple):
    """A row for each observation; NaN where there is no gaze."""

    degrees: Floats
    diameter_mm: Floats
    axes: Floats  # in the camera's frame
    centres_mm: Floats  # of the eyeball


def gaze_of(
    seen: Observations, intrinsics: Intrinsics, model: EyeModel, steadied: bool
) -> GazeTrace:
    """With a calibration, which is put in its place; and unless they are `steadied`, kept so."""
    modeller, count = Modeller(intrinsics, model, placed=False), len(seen.times_s)
    shapes = (count, 2), count, (count, 3), (count, 3)
    trace = GazeTrace(*(np.full(shape, np.nan) for shape in shapes))
    _, starts = np.unique(seen.times_s // WINDOW_S, return_index=True)
    for part in map(slice, starts, [*starts[1:], None]):
        modeller.placed &= steadied
        finished(modeller.learn(seen.take(part)))
        if not modeller.lost:
            now = modeller.model
            solved = poses(now.eyeball, seen.ellipses[part])
            trace.axes[part], trace.diameter_mm[part] = solved[:, AXIS], solved[:, DIAMETER]
            trace.degrees[part] = degrees_of(solved[:, AXIS], now.frame, now.correction)
            trace.centres_mm[part] = now.eyeball.centre
    return trace

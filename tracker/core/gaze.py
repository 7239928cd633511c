"""Where one eye points in one frame."""

import math
from typing import NamedTuple

from tracker.core.pupil import Pupil

PAIRED_WITHIN = 0.6  # of the slower camera's period: two eyes' frames this close are one moment


class Gaze(NamedTuple):
    """A pupil in degrees and millimetres. What is not known is NaN."""

    pupil: Pupil
    valid: bool = False
    x_deg: float = math.nan  # to the subject's right
    y_deg: float = math.nan  # upwards
    diameter_mm: float = math.nan
    axis: tuple[float, float, float] = (math.nan,) * 3  # of the pupil, in the camera's frame
    scale_error: float = math.nan  # the standard error of sizes and angles, as a share of them

"""An eye-movement event."""

from typing import NamedTuple

from tracker.core.eyes import BOTH_EYES


class Event(NamedTuple):
    """A stretch of samples with one label. A blink or a gap has no place, size or speed."""

    label: str  # fixation, saccade, pso, pursuit, blink or missing
    start_s: float
    duration_s: float
    x_deg: float | None  # the mean
    y_deg: float | None
    amplitude_deg: float | None
    peak_velocity_deg_s: float | None
    dispersion_deg: float | None
    ongoing: bool = False  # live, it has not ended yet
    calibrated: bool = False
    start_x_deg: float | None = None
    start_y_deg: float | None = None
    end_x_deg: float | None = None
    end_y_deg: float | None = None
    direction_deg: float | None = None  # from start to end: 0 is to the subject's right, 90 up
    eye: int = BOTH_EYES

"""Costa's (2020) measure: how far apart the two eyes' mean horizontal speeds are."""

import numpy as np
from msgspec import Struct
from numpy.lib.stride_tricks import sliding_window_view

from tracker.core.arrays import Floats
from tracker.exams.estimates import MAD_TO_SIGMA

WINDOW, SIGMAS = 5, 2.0
THRESHOLD_PERCENT = 19.65


class Costa(Struct):
    left_speed: float | None
    right_speed: float | None
    difference_percent: float | None
    threshold_percent: float
    finding: str | None


def hampel(values: Floats) -> Floats:
    """Each outlier replaced by its window's median. The ends, with no whole window, are kept."""
    filtered, half = values.copy(), WINDOW // 2
    if len(values) >= WINDOW:
        windows = sliding_window_view(values, WINDOW)
        medians = np.sort(windows, axis=1)[:, half]
        sigmas = MAD_TO_SIGMA * np.sort(abs(windows - medians[:, None]), axis=1)[:, half]
        inner = values[half:-half]
        filtered[half:-half] = np.where(abs(inner - medians) > SIGMAS * sigmas, medians, inner)
    return filtered


def mean_speed(times_s: Floats, x: Floats) -> float | None:
    """Path length over time, of the samples in which the eye was found."""
    if (found := np.isfinite(x)).sum() < 2:
        return None
    return float(abs(np.diff(hampel(x[found]))).sum() / np.ptp(times_s[found]))


def verdict(left_speed: float | None, right_speed: float | None) -> Costa:
    difference = finding = None
    if left_speed is not None and right_speed is not None and left_speed + right_speed > 0:
        difference = 100 * (1 - min(left_speed, right_speed) / max(left_speed, right_speed))
        slower = "left" if left_speed < right_speed else "right"
        finding = slower if difference > THRESHOLD_PERCENT else "none"
    return Costa(left_speed, right_speed, difference, THRESHOLD_PERCENT, finding)

"""Costa's (2020) measure: how far apart the two eyes' mean horizontal speeds are."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tracker.analysis.estimates import MAD_TO_SIGMA
from tracker.core.arrays import Floats

WINDOW, SIGMAS = 5, 2.0
THRESHOLD_PERCENT = 19.65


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


def verdict(left_speed: float | None, right_speed: float | None) -> dict[str, Any]:
    difference = finding = None
    if left_speed is not None and right_speed is not None and left_speed + right_speed > 0:
        difference = 100 * (1 - min(left_speed, right_speed) / max(left_speed, right_speed))
        slower = "left" if left_speed < right_speed else "right"
        finding = slower if difference > THRESHOLD_PERCENT else "none"
    return {
        "left_speed": left_speed,
        "right_speed": right_speed,
        "difference_percent": difference,
        "threshold_percent": THRESHOLD_PERCENT,
        "finding": finding,
    }

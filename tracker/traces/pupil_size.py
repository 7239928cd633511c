"""The pupil's size as one trace, with its blinks bridged."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from tracker.core.arrays import Floats, Mask
from tracker.events.both_eyes import merged, resampled
from tracker.events.classifier import BLINK_S
from tracker.traces.traces import EyeTrace

LID_S = (0.05, 0.15)  # before and after a blink, a lid still shrinks the pupil
DROPOUT_S = 0.03  # a shorter gap has no lid around it
LONGEST_BRIDGE_S = BLINK_S[1] + sum(LID_S)
SMOOTHING_S = 0.05


class PupilSize(NamedTuple):
    values: Floats  # NaN in a gap that is too long to bridge
    bridged: Mask
    unit: str | None  # "mm", or "au" for another tracker's own

    def smoothed(self, period_s: float) -> Floats:
        """For finding a peak, which a single bad sample must not be."""
        window, known = 2 * max(round(SMOOTHING_S / period_s / 2), 1) + 1, np.isfinite(self.values)
        smooth = np.full(len(known), np.nan)
        smooth[known] = ndimage.median_filter(self.values[known], window, mode="nearest")
        return smooth


def _around(times_s: Floats, known: Mask) -> tuple[Floats, Floats]:
    """For each sample, the times of the known ones before and after it; its own if it is known."""
    before_s = np.maximum.accumulate(np.where(known, times_s, -np.inf))
    return before_s, np.minimum.accumulate(np.where(known, times_s, np.inf)[::-1])[::-1]


def _clear_of_lids(times_s: Floats, sizes: Floats) -> Floats:
    before_s, after_s = _around(times_s, np.isfinite(sizes))
    period_s = np.median(np.diff(times_s))
    shut_s, shuts_s = _around(times_s, after_s - before_s > DROPOUT_S + 1.5 * period_s)
    return np.where((shuts_s - times_s > LID_S[0]) & (times_s - shut_s > LID_S[1]), sizes, np.nan)


def pupil_size(eyes: list[EyeTrace], times_s: Floats) -> PupilSize:
    """Of one eye, or the mean of two, at `times_s`."""
    unit = "mm" if any(np.isfinite(eye.pupil_mm).any() for eye in eyes) else "au"
    columns = []
    for eye in eyes:
        if (sizes := eye.pupil_mm if unit == "mm" else eye.pupil_au) is not None and len(sizes) > 1:
            clear = _clear_of_lids(eye.times_s, sizes)
            columns.append(resampled(eye.times_s, clear[:, None], times_s))
    values = merged(columns[0], columns[-1])[:, 0] if columns else np.full(len(times_s), np.nan)
    if not (known := np.isfinite(values)).any():
        return PupilSize(values, known, None)
    before_s, after_s = _around(times_s, known)
    bridged = ~known & (after_s - before_s <= LONGEST_BRIDGE_S)
    values[bridged] = np.interp(times_s[bridged], times_s[known], values[known])
    return PupilSize(values, bridged, unit)

"""Two eyes' samples on one timeline."""

import numpy as np

from tracker.core.arrays import Floats

SLACK = 1.75  # sample periods; nothing is interpolated across a longer step


def resampled(times_s: Floats, values: Floats, onto_s: Floats) -> Floats:
    """Columns at other times. NaN beside a missing sample, and where frames were dropped."""
    if len(times_s) < 2:
        return np.full((len(onto_s), values.shape[1]), np.nan)
    steps_s = np.diff(times_s)
    period_s = np.median(steps_s)
    before = (np.searchsorted(times_s, onto_s, "right") - 1).clip(0, len(steps_s) - 1)
    share = (onto_s - times_s[before]) / steps_s[before]
    start, end = values[before], values[before + 1]
    between = start + share[:, None] * (end - start)
    between[(steps_s[before] > SLACK * period_s) | (abs(share - 0.5) > 1)] = np.nan
    return np.where((abs(share) < 1e-3)[:, None], start, between)


def merged(one: Floats, other: Floats) -> Floats:
    """Their mean, carried on by either alone without a jump. For finding events only."""
    half = (other - one) / 2
    if not len(both := np.flatnonzero(np.isfinite(half[:, 0]))):
        return np.where(np.isfinite(one), one, other)
    half = np.column_stack([np.interp(np.arange(len(one)), both, axis[both]) for axis in half.T])
    return np.where(np.isfinite(one), one + half, other - half)

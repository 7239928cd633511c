"""Two eyes' samples on one timeline."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from tracker.core.arrays import Floats, Mask

SLACK = 1.75  # sample periods; nothing is interpolated across a longer step
RETINAL_SLIP, SLOW_S = 0.12, 0.2  # a share of the head's speed; and longer than any saccade


class EyeSamples(NamedTuple):
    times_s: Floats
    degrees: Floats
    occluded: Mask  # whether a lid shows on the pupil

    def take(self, which: Mask) -> "EyeSamples":
        return EyeSamples(self.times_s[which], self.degrees[which], self.occluded[which])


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


def shared_times(one_s: Floats, other_s: Floats) -> Floats:
    """The times of the eye with more samples, and the other's wherever it has none."""
    more_s, fewer_s = sorted((one_s, other_s), key=len, reverse=True)
    if len(fewer_s) < 2:
        return more_s
    edges_s = np.concatenate([[-np.inf], more_s, [np.inf]])
    after = np.searchsorted(edges_s, fewer_s)
    clear_s = np.minimum(edges_s[after] - fewer_s, fewer_s - edges_s[after - 1])
    return np.union1d(more_s, fewer_s[clear_s > 0.7 * np.median(np.diff(more_s))])


def cyclopean(eyes: list[EyeSamples], times_s: Floats | None = None) -> EyeSamples:
    """One or two eyes as one, for finding events; at `times_s`, or wherever either has samples."""
    if times_s is None:
        times_s = shared_times(eyes[0].times_s, eyes[-1].times_s)
    tables = [resampled(e.times_s, np.column_stack([e.degrees, e.occluded]), times_s) for e in eyes]
    one, other = tables[0], tables[-1]
    return EyeSamples(
        times_s, merged(one[:, :2], other[:, :2]), np.fmax(one[:, 2], other[:, 2]) > 0
    )


def head_at(head: Floats | None, times_s: Floats) -> Floats:
    """From rows of time, x and y: what to add to gaze, so that a point in the world keeps still."""
    if head is None or len(head) < 2:
        return np.zeros((len(times_s), 2))
    return np.column_stack([np.interp(times_s, head[:, 0], axis) for axis in head.T[1:]])


def in_the_world(times_s: Floats, degrees: Floats, head_deg: Floats) -> Floats:
    """Gaze with the head's motion added, for finding events only.

    The eyes undo that motion only nearly, and the camera is not where they are. So a slow drift
    of up to a share of the head's speed is taken out too.
    """
    world = degrees + head_deg
    if not (head_steps := np.hypot(*np.diff(head_deg, axis=0).T)).any():
        return world
    window = 2 * round(SLOW_S / np.median(np.diff(times_s)) / 2) + 1
    drifts = ndimage.median_filter(
        np.nan_to_num(np.diff(world, axis=0)), (window, 1), mode="nearest"
    )
    allowed = RETINAL_SLIP * ndimage.maximum_filter1d(head_steps, 2 * window)
    excused = drifts * (allowed / np.hypot(*drifts.T).clip(1e-9)).clip(max=1)[:, None]
    return world - np.cumsum(np.pad(excused, ((1, 0), (0, 0))), axis=0)

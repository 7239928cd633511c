"""The examined eyes' samples on one timeline, labelled."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from tracker.core.arrays import Floats, Integers
from tracker.events import classifier
from tracker.events.both_eyes import merged, shared_times
from tracker.events.saccades import FIXATION, PURSUIT
from tracker.exams.quality import noise_deg
from tracker.traces.traces import EyeTrace

# Dropped frames are bridged, and the measures that they spoil say so. A blink is longer.
BRIDGED_PERIODS, BRIDGED_S = 5.5, (0.025, 0.1)
GLITCH_WINDOW, GLITCH_DEG = 7, 3.0  # samples; and more than any overshoot
SETTLING_S = 0.11  # a weak muscle arrives long after its fellow
REST_PIECE_S = 0.2  # samples within this are not independent


class Aligned(NamedTuple):
    """After the first, each array's dimensions are the sample, the eye, and then x and y."""

    times_s: Floats
    degrees: Floats
    bridged_s: Floats  # the length of the gap that a sample stands in for; 0 if there was none
    labels: Integers  # of the eyes together
    noise_deg: Floats  # by eye and axis
    period_s: float


def _at(eye: EyeTrace, late_s: float, times_s: Floats) -> tuple[Floats, Floats]:
    own_s, degrees = eye.times_s[eye.valid] - late_s, eye.degrees[eye.valid]
    # A running median leaves a saccade as it is, but not a tracker's leap there and back.
    smooth = [ndimage.median_filter(axis, GLITCH_WINDOW, mode="nearest") for axis in degrees.T]
    glitches = (abs(degrees - np.transpose(smooth)) > GLITCH_DEG).any(axis=1)
    own_s, degrees = own_s[~glitches], degrees[~glitches]
    after = np.searchsorted(own_s, times_s - 1e-6).clip(1, len(own_s) - 1)
    on_a_sample = abs(own_s[after] - times_s) < 1e-6
    steps_s = np.where(on_a_sample, 0, own_s[after] - own_s[after - 1])
    moved = np.column_stack([np.interp(times_s, own_s, axis, np.nan, np.nan) for axis in degrees.T])
    moved[steps_s > np.clip(BRIDGED_PERIODS * eye.period_s, *BRIDGED_S)] = np.nan
    return moved, np.where(steps_s > 1.5 * eye.period_s, steps_s, 0)


def on_one_timeline(eyes: list[EyeTrace], second_late_s: float = 0.0) -> Aligned:
    """One eye, or two of which the second was stamped `second_late_s` late."""
    lates_s = [0.0, second_late_s][: len(eyes)]
    times_s = shared_times(eyes[0].times_s, eyes[-1].times_s - lates_s[-1])
    placed = [_at(eye, late_s, times_s) for eye, late_s in zip(eyes, lates_s, strict=True)]
    degrees, bridged_s = (np.stack(each, axis=1) for each in zip(*placed, strict=True))
    with_y = all(eye.has_y for eye in eyes)
    level = degrees if with_y else degrees[..., :1] * (1, 0)
    labels = classifier.classify(times_s, merged(level[:, 0], level[:, -1]))
    noise = np.array([[noise_deg(axis) for axis in eye.degrees.T] for eye in eyes])
    return Aligned(times_s, degrees, bridged_s, labels, noise, min(e.period_s for e in eyes))


def resting_places(timeline: Aligned) -> tuple[Floats, Floats]:
    """The time and the eyes' mean places in each short piece in which they are settled."""
    reach = round(SETTLING_S / timeline.period_s)
    moving = ~np.isin(timeline.labels, (FIXATION, PURSUIT))
    unsettled = ndimage.maximum_filter1d(moving, 2 * reach + 1, origin=reach // 2)
    kept = ~unsettled & np.isfinite(timeline.degrees[..., 0]).all(axis=1)
    if not kept.any():
        return timeline.times_s[kept], timeline.degrees[kept]
    pieces = np.cumsum(np.append(0, np.diff(timeline.times_s // REST_PIECE_S) > 0) + ~kept)[kept]
    _, starts, counts = np.unique(pieces, return_index=True, return_counts=True)
    places = np.add.reduceat(timeline.degrees[kept], starts) / counts[:, None, None]
    return np.add.reduceat(timeline.times_s[kept], starts) / counts, places

"""Each gaze shift along one axis, measured in each eye over the very same samples."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from tracker.core.arrays import Floats, Mask
from tracker.events.classifier import SKIPPED, runs
from tracker.events.saccades import BLINK, SACCADE
from tracker.exams.timeline import SETTLING_S, Aligned

HORIZONTAL, VERTICAL = 0, 1
SMALLEST_DEG, SMALLEST_NOISES = 2.0, 6.0  # a smaller shift says too little of its timing
REST_S = 0.05  # over which the position before and after is taken
LEAST_SETTLING_S = 0.04  # a shift that the next one follows sooner is left out
CORRECTIVE = 0.3  # a saccade under this share of the last is counted as part of its shift
SMOOTHING_S = 0.003  # for the peak velocity
STAYS_PUT = 0.2  # of the fellow's movement
FURTHEST_SHARES = (-0.3, 1.3)  # of a shift still to go; an overshoot is never more
GLITCH_NOISES = 4.0
UNSEEN = 0.15  # with more of a shift inside gaps, its peak may be there too


class Shifts(NamedTuple):
    """A row for each shift. All but the first two have a column for each eye."""

    time_s: Floats
    across_deg: Floats  # its size along the other axis
    start_deg: Floats
    size_deg: Floats  # signed
    arrival_s: Floats  # the mean time of its movement; NaN if the eye stayed put
    arrival_error_s: Floats
    peak_deg_s: Floats  # NaN if the eye was lost on the way
    peak_error_deg_s: Floats

    def take(self, which: Mask) -> "Shifts":
        return Shifts(*(column[which] for column in self))

    @property
    def leading_deg(self) -> Floats:
        """The size in the eye that moved further."""
        furthest = abs(self.size_deg).argmax(axis=1)
        return self.size_deg[np.arange(len(furthest)), furthest]


class _Window(NamedTuple):
    """Rows of a timeline: resting from `before`, moving from `begin`, and resting from `end`."""

    before: int
    begin: int
    end: int
    after: int


def _windows(timeline: Aligned, axis: int) -> list[_Window]:
    """From each large saccade's start until the eyes have settled."""
    times_s, labels = timeline.times_s, timeline.labels
    starts, ends = runs(labels)
    quick = labels[starts] == SACCADE
    first, last = np.maximum(starts[quick] - 1, 0), np.minimum(ends[quick], len(labels) - 1)
    sizes = abs(timeline.degrees[last, :, axis] - timeline.degrees[first, :, axis]).mean(axis=1)
    rest_s, free_s, windows = max(REST_S, 1.6 * timeline.period_s), -np.inf, []
    for index in np.flatnonzero(sizes > SMALLEST_DEG / 2):
        start_s, end_s = times_s[first[index]], times_s[last[index]]
        later = slice(index + 1, index + 6)
        rivals_s = times_s[first[later]][~(sizes[later] < CORRECTIVE * sizes[index])]
        settling_s = min([SETTLING_S, *(rivals_s - end_s - REST_S)])
        if start_s - REST_S > free_s and settling_s >= LEAST_SETTLING_S:
            edges_s = start_s - rest_s, start_s, end_s + settling_s, end_s + settling_s + rest_s
            windows.append(_Window(*np.searchsorted(times_s, edges_s, "right")))
        free_s = max(free_s, end_s + LEAST_SETTLING_S)
    return windows


def _is_whole(timeline: Aligned, window: _Window, axis: int) -> bool:
    rows = slice(window.before, window.after)
    return bool(
        0 < window.before < window.begin < window.end < window.after
        and np.isfinite(timeline.degrees[rows, :, axis]).all()
        and not (timeline.labels[rows] == BLINK).any()
        and np.diff(timeline.times_s[rows]).max() < 2 * SKIPPED * timeline.period_s
    )


def _measured(timeline: Aligned, window: _Window, axis: int) -> tuple[Floats, ...] | None:
    """One row of Shifts."""
    before, begin, end, after = window
    position, noise = timeline.degrees[..., axis], timeline.noise_deg[:, axis]
    origin, goal = np.median(position[before:begin], axis=0), np.median(position[end:after], axis=0)
    size = goal - origin
    leading = size[abs(size).argmax()]
    if abs(leading) < max(SMALLEST_DEG, SMALLEST_NOISES * noise.max()):
        return None

    # The area under the share still to go is the mean time of the movement, whatever its size.
    moving = slice(begin - 1, end + 1)
    times_s, moved = timeline.times_s[moving], np.where(size / leading > STAYS_PUT, size, np.nan)
    as_seen = (goal - position[moving]) / moved
    to_go = as_seen.clip(*FURTHEST_SHARES)
    arrival_s = np.trapezoid(to_go, times_s, axis=0)

    # The settled position's error counts for the whole of the time that is integrated.
    scatter = np.maximum(position[before:begin].std(axis=0), position[end:after].std(axis=0))
    unsettled = np.hypot(noise / np.sqrt(after - end), scatter / 2)
    error_s = np.hypot(unsettled, noise / np.sqrt(len(times_s))) / abs(moved) * np.ptp(times_s)
    # A tracker's glitch shows as a way back that is more than noise, and may be any part of it.
    back = (np.diff(as_seen, axis=0) - GLITCH_NOISES * noise / abs(moved)).clip(0).sum(axis=0)
    error_s = np.hypot(error_s, 2 * back * timeline.period_s)
    # What moved within a gap could have done so at any time in it.
    bridged_s = np.maximum(timeline.bridged_s[begin - 1 : end], timeline.bridged_s[begin : end + 1])
    steps_s, shares = np.diff(times_s)[:, None], -np.diff(to_go, axis=0)
    bridged_s = np.maximum(bridged_s, steps_s * (steps_s > 1.5 * timeline.period_s))
    error_s = np.hypot(error_s, (shares.clip(0) * bridged_s).sum(axis=0) / np.sqrt(12) / 2)

    smooth = ndimage.gaussian_filter1d(position[moving], SMOOTHING_S / timeline.period_s, 0)
    peak = (np.diff(smooth, axis=0) / steps_s * np.sign(leading)).max(axis=0)
    peak[(shares * (bridged_s > 2 * SMOOTHING_S)).sum(axis=0) > UNSEEN] = np.nan
    spread_s = max(timeline.period_s, 4 * SMOOTHING_S)
    peak_error = np.hypot(np.hypot(noise, scatter), np.nan_to_num(back) * abs(size)) / spread_s
    other = timeline.degrees[..., 1 - axis]
    across = np.mean(other[end:after].mean(axis=0) - other[before:begin].mean(axis=0))
    return (
        times_s[0] + 0 * size,
        across + 0 * size,
        origin,
        size,
        arrival_s,
        error_s,
        peak,
        peak_error,
    )


def shifts_of(timeline: Aligned, axis: int) -> Shifts:
    """Those that both eyes were seen to make from rest to rest."""
    whole = (each for each in _windows(timeline, axis) if _is_whole(timeline, each, axis))
    rows = list(filter(None, (_measured(timeline, window, axis) for window in whole)))
    shape = -1, len(Shifts._fields), timeline.degrees.shape[1]
    time_s, across_deg, *by_eye = np.reshape(rows, shape).transpose(1, 0, 2)
    return Shifts(time_s[:, 0], across_deg[:, 0], *by_eye)

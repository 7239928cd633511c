"""Each horizontal gaze shift, measured in each eye over the very same samples."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from tracker.analysis.estimates import MAD_TO_SIGMA
from tracker.core.arrays import Floats
from tracker.events import classifier
from tracker.events.both_eyes import merged
from tracker.events.saccades import BLINK, SACCADE

SMALLEST_DEG, NOISES = 2.0, 6.0
REST_S = 0.05  # over which the position before and after is taken
SETTLING_S, LEAST_SETTLING_S = 0.11, 0.04  # a weak muscle arrives long after its fellow
LARGE_SHARE = 0.3  # a smaller saccade that follows is counted as part of the shift
SMOOTHING_S = 0.003
STAYS_PUT = 0.2  # of the fellow's movement


class Shifts(NamedTuple):
    """A row for each shift, and where there are two dimensions, a column for each eye."""

    time_s: Floats
    start_deg: Floats
    size_deg: Floats  # signed
    arrival_s: Floats  # the mean time of its movement; NaN if it stayed put
    arrival_error_s: Floats
    peak_deg_s: Floats

    def take(self, which: Floats) -> "Shifts":
        return Shifts(*(column[which] for column in self))

    @property
    def leading_deg(self) -> Floats:
        """The size in the eye that moved further."""
        return np.take_along_axis(self.size_deg, abs(self.size_deg).argmax(axis=1)[:, None], 1)[
            :, 0
        ]


def noise_deg(x: Floats) -> float:
    """One sample's scatter. Second differences leave steady movement out of it."""
    bends = abs(np.diff(x, 2))
    bends = bends[np.isfinite(bends)]
    return float(MAD_TO_SIGMA * np.median(bends) / np.sqrt(6)) if len(bends) else np.inf


def labels_of(times_s: Floats, eyes: list[Floats]) -> Floats:
    return classifier.classify(times_s, merged(eyes[0], eyes[-1]))


def _windows(times_s: Floats, x: Floats, labels: Floats) -> list[tuple[float, float]]:
    """From each large saccade's start until the eyes have settled."""
    starts, ends = classifier.runs(labels)
    quick = labels[starts] == SACCADE
    first, last = np.maximum(starts[quick] - 1, 0), np.minimum(ends[quick], len(labels) - 1)
    sizes, windows, free_s = abs(x[last] - x[first]), [], -np.inf
    for index in np.flatnonzero(sizes > SMALLEST_DEG / 2):
        start_s, end_s = times_s[first[index]], times_s[last[index]]
        later = slice(index + 1, index + 6)
        rivals_s = times_s[first[later]][~(sizes[later] < LARGE_SHARE * sizes[index])]
        settling_s = min([SETTLING_S, *(rivals_s - end_s - REST_S)])
        if start_s - REST_S > free_s and settling_s >= LEAST_SETTLING_S:
            windows.append((start_s, end_s + settling_s))
        free_s = max(free_s, end_s + LEAST_SETTLING_S)
    return windows


def shifts_of(times_s: Floats, eyes: list[Floats], labels: Floats) -> Shifts:
    x = np.column_stack([eye[:, 0] for eye in eyes])
    noise, period_s = np.array([noise_deg(own) for own in x.T]), float(np.median(np.diff(times_s)))
    rest_s, rows = max(REST_S, 1.6 * period_s), []
    for start_s, end_s in _windows(times_s, x.mean(axis=1), labels):
        edges = start_s - rest_s, start_s, end_s, end_s + rest_s
        before, begin, end, after = np.searchsorted(times_s, edges, "right")
        span_s, seen = times_s[before:after], x[before:after]
        whole = np.isfinite(seen).all(axis=1)
        if (
            before == 0
            or end == after
            or whole.mean() < 0.9
            or (labels[before:after] == BLINK).any()
        ):
            continue
        if np.diff(span_s).max() > 2.5 * period_s or not whole[[0, -1]].all():
            continue
        seen = np.column_stack([np.interp(span_s, span_s[whole], own[whole]) for own in seen.T])
        resting = seen[: begin - before], seen[end - before :]
        origin, goal = (np.median(part, axis=0) for part in resting)
        size = goal - origin
        leading = size[abs(size).argmax()]
        if abs(leading) < max(SMALLEST_DEG, NOISES * noise.max()):
            continue
        moving = slice(begin - before - 1, end - before + 1)
        moved = np.where(size / leading > STAYS_PUT, size, np.nan)
        to_go = ((goal - seen[moving]) / moved).clip(-0.3, 1.3)
        # The settled position's error counts for the whole of the time that is integrated.
        unsure = np.hypot(noise / np.sqrt(after - end), resting[1].std(axis=0) / 2)
        error_s = (
            np.hypot(unsure, noise / np.sqrt(end - begin + 1)) / abs(moved) * (end_s - start_s)
        )
        smooth = ndimage.gaussian_filter1d(seen, SMOOTHING_S / period_s, 0, mode="nearest")
        peak = (np.diff(smooth, axis=0) / np.diff(span_s)[:, None] * np.sign(leading)).max(axis=0)
        rows.append(
            [
                start_s + 0 * size,
                origin,
                size,
                np.trapezoid(to_go, span_s[moving], axis=0),
                error_s,
                peak,
            ]
        )
    table = np.reshape(rows, (-1, len(Shifts._fields), len(eyes))).transpose(1, 0, 2)
    return Shifts(table[0, :, 0], *table[1:])

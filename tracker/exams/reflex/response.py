"""One pupil's response to one light."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from tracker.core.arrays import Floats
from tracker.exams.quality import noise_deg

SMOOTHING_S, MOST_SMOOTHING_S = 0.02, 0.06
LATENCY_S = (0.1, 0.6)  # no pupil is outside these
FASTEST_BY_S = 0.9  # from the light to the peak velocity
LEAST_BY_S = 3.0  # from the light to the least size, unless it stays on for longer
LEAST_RESPONSE = 0.04  # of the initial size; the pupil's own unrest makes less in that time
LEAST_SPEED = 0.12  # of the initial size each second, likewise
MOST_OF_IT = 0.9  # of the constriction, over which its mean velocity is taken
DILATION_S, RECOVERED = 1.0, 0.75
GLITCH, GLITCH_WINDOW_S, LID_S = 0.08, 0.35, 0.07  # a share of the size that no pupil leaps by
LONGEST_GAP_S = 0.1  # that may lie in the constriction itself


class Response(NamedTuple):
    """Sizes are in the trace's own unit, and velocities negative while it constricts."""

    initial: float
    least: float
    start_s: float | None = None  # of the constriction; None if there was none
    least_s: float | None = None
    peak_velocity: float | None = None
    mean_velocity: float | None = None
    dilation_velocity: float | None = None
    t75_s: float | None = None  # from the least size until three quarters are regained

    @property
    def constriction(self) -> float:
        return 1 - self.least / self.initial


class PupilTrace:
    """Evenly spaced and smoothed, without its blinks."""

    def __init__(self, times_s: Floats, sizes: Floats, period_s: float) -> None:
        known = np.isfinite(sizes) & (sizes > 0)
        times_s, sizes = times_s[known], sizes[known]
        usual = ndimage.median_filter(
            sizes, 2 * round(GLITCH_WINDOW_S / period_s / 2) + 3, mode="nearest"
        )
        wild = ndimage.maximum_filter1d(
            abs(sizes / usual - 1) > GLITCH, 2 * round(LID_S / period_s) + 1
        )
        kept = ~wild | wild.all()
        self._seen_s: Floats = times_s[kept]
        sizes = sizes[kept]
        steps = min(round((times_s[-1] - times_s[0]) / period_s), 20 * len(times_s))
        self.times_s = np.linspace(times_s[0], times_s[-1], max(steps, 1) + 1)
        # The noise in its velocity should be a few percent of a usual peak.
        share = noise_deg(sizes) / np.median(sizes)
        width_s = np.clip(
            (share * math.sqrt(period_s) / 0.06) ** (2 / 3), SMOOTHING_S, MOST_SMOOTHING_S
        )
        even = np.interp(self.times_s, self._seen_s, sizes)
        self.sizes = ndimage.gaussian_filter1d(even, width_s / period_s, mode="nearest")
        self.velocity, self._period_s = np.gradient(self.sizes, self.times_s), period_s

    def _rows(self, start_s: float, end_s: float) -> slice:
        return slice(*np.searchsorted(self.times_s, [start_s, end_s]).tolist())

    def _gap_s(self, start_s: float, end_s: float) -> float:
        inside = self._seen_s[slice(*np.searchsorted(self._seen_s, [start_s, end_s]))]
        return float(np.diff([start_s, *inside, end_s]).max()) - self._period_s

    def _size_at(self, time_s: float) -> float:
        return float(np.interp(time_s, self.times_s, self.sizes))

    def steepest_s(self, start_s: float, end_s: float) -> float:
        """Between those times, the start of the half second in which it shrinks most."""
        later = np.interp(self.times_s + 0.5, self.times_s, self.sizes)
        within = (self.times_s >= start_s) & (self.times_s <= end_s)
        row = np.where(within, later / self.sizes, np.inf).argmin()
        return float(self.times_s[row]) if within.any() else start_s

    def response(self, onset_s: float, lit_s: float, until_s: float) -> Response | None:
        """To a light that lasts `lit_s`, as far as the next. None if it was not seen."""
        if self._gap_s(onset_s, onset_s + LATENCY_S[1]) > LONGEST_GAP_S:
            return None
        early = self._rows(onset_s + LATENCY_S[0], min(onset_s + FASTEST_BY_S, until_s))
        whole = self._rows(
            onset_s + LATENCY_S[0], min(onset_s + max(LEAST_BY_S, lit_s + 1), until_s)
        )
        if early.stop - early.start < 3 or self.times_s[-1] < onset_s + FASTEST_BY_S:
            return None
        fastest = early.start + int(self.velocity[early].argmin())
        peak, initial = float(self.velocity[fastest]), self._size_at(onset_s + LATENCY_S[0])
        lowest = fastest + int(self.sizes[fastest : whole.stop].argmin())
        least, least_s = float(self.sizes[lowest]), float(self.times_s[lowest])
        soon = self.sizes[fastest : early.stop].min()
        if soon > (1 - LEAST_RESPONSE) * initial or peak > -LEAST_SPEED * initial:
            return Response(initial, min(float(soon), initial))
        if self._gap_s(onset_s, least_s + 2 * LONGEST_GAP_S) > 0.6:
            return None
        start_s = self._start_s(early.start, fastest)
        most = least + (1 - MOST_OF_IT) * (initial - least)
        mostly_s = self.times_s[fastest + (self.sizes[fastest : lowest + 1] <= most).argmax()]
        mean = (most - initial) / max(mostly_s - start_s, self._period_s)
        recovery = self._recovery(initial, lowest, min(until_s, self.times_s[-1]))
        return Response(initial, least, start_s, least_s, peak, float(mean), *recovery)

    def _start_s(self, first: int, fastest: int) -> float:
        """When the velocity had made half of its change, which smoothing does not move."""
        before = np.median(
            self.velocity[self._rows(self.times_s[first] - 0.15, self.times_s[first] + 0.03)]
        )
        level = before + (self.velocity[fastest] - before) / 2
        slower = np.flatnonzero(self.velocity[: fastest + 1] > level)
        row = max(int(slower[-1]) if len(slower) else 0, first - 1)
        return float(np.interp(level, self.velocity[[row + 1, row]], self.times_s[[row + 1, row]]))

    def _recovery(self, initial: float, lowest: int, until_s: float) -> tuple[float | None, ...]:
        least, least_s = float(self.sizes[lowest]), float(self.times_s[lowest])
        dilation = t75_s = None
        if (end_s := least_s + DILATION_S) <= until_s and self._gap_s(end_s - 0.1, end_s) < 0.05:
            dilation = (self._size_at(end_s) - least) / DILATION_S
        after = self._rows(least_s, until_s)
        if (back := self.sizes[after] >= least + RECOVERED * (initial - least)).any():
            back_s = float(self.times_s[after][back.argmax()])
            t75_s = back_s - least_s if self._gap_s(back_s - 0.3, back_s + 0.3) < 0.25 else None
        return dilation, t75_s

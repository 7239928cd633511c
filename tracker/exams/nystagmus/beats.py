"""Jerk nystagmus along one axis: trains of slow phases, each ended by a quick one the other way."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage, signal

from tracker.core.arrays import Floats, Mask
from tracker.exams.quality import noise_deg

SMOOTHING_S, NOISY_SMOOTHING_S = 0.006, 0.02
LEAST_BEAT_DEG, LEAST_BEAT_NOISES = 0.3, 4.0
SLOW_PHASE_S = (0.06, 2.5)
SLOW_PHASE_DEG_S = (1.2, 100.0)  # fixating eyes drift more slowly, and no eye follows faster
STEADY = 0.6  # of a slow phase's travel, which its usual speed must explain; saccades do the rest
QUICKER = 1.6  # a quick phase's peak, over the slow phase's speed
LONGEST_QUICK_S = 0.3  # a phone's filter draws them out
MARGIN = 0.15  # of a slow phase, at each end, where the quick ones spill into it
LEAST_TRAIN = 3  # beats in a row, as clinicians count


class Beats(NamedTuple):
    """A row for each slow phase."""

    start_s: Floats
    end_s: Floats
    next_s: Floats  # when its quick phase ends
    velocity_deg_s: Floats  # signed
    amplitude_deg: Floats

    def take(self, which: Mask) -> "Beats":
        return Beats(*(column[which] for column in self))


def _velocity(times_s: Floats, x: Floats) -> float:
    """Of the middle of a slow phase. A median, so that a saccade within it counts for little."""
    edge = min(round(MARGIN * len(x)), (len(x) - 2) // 2)
    times_s, x = times_s[edge : len(x) - edge], x[edge : len(x) - edge]
    lag = max(len(x) // 3, 1)
    return float(np.median((x[lag:] - x[:-lag]) / (times_s[lag:] - times_s[:-lag])))


def _turning_points(x: Floats, least_deg: float) -> list[int]:
    """Troughs and peaks in turn, from a trough."""
    padded = np.concatenate([[np.inf], x, [-np.inf]])
    peaks = signal.find_peaks(padded, prominence=least_deg)[0] - 1
    starts = [0, *peaks.tolist()]
    troughs = [
        a + int(x[a:b].argmin()) for a, b in zip(starts, [*peaks, len(x)], strict=True) if b > a
    ]
    return sorted({*troughs, *peaks.tolist()})


def _rising(
    times_s: Floats, x: Floats, smooth: Floats, least_deg: float
) -> list[tuple[float, ...]]:
    """The beats of an unbroken stretch whose slow phases rise."""
    speed, beats = np.gradient(smooth, times_s), []
    turns = _turning_points(smooth, least_deg)
    for low, high, after in zip(turns, turns[1:], turns[2:], strict=False):
        slow_s, travel = times_s[high] - times_s[low], smooth[high] - smooth[low]
        if travel < least_deg or high - low < 2 or not SLOW_PHASE_S[0] <= slow_s <= SLOW_PHASE_S[1]:
            continue
        velocity = _velocity(times_s[low : high + 1], x[low : high + 1])
        quick_s, back = times_s[after] - times_s[high], -speed[high : after + 1].min()
        if (
            SLOW_PHASE_DEG_S[0] < velocity < SLOW_PHASE_DEG_S[1]
            and velocity * slow_s > STEADY * travel
            and back > max(QUICKER * velocity, speed[low : high + 1].max())
            and quick_s <= min(LONGEST_QUICK_S, 1.2 * slow_s)
        ):
            beats.append((*times_s[[low, high, after]].tolist(), velocity, float(travel)))
    return beats


def _in_trains(beats: Beats) -> Beats:
    train = np.cumsum(beats.start_s != np.append(np.nan, beats.next_s[:-1]))
    return beats.take(np.bincount(train)[train] >= LEAST_TRAIN) if len(train) else beats


def beats_of(times_s: Floats, x: Floats, period_s: float) -> tuple[Beats, Beats]:
    """Those that beat towards lower `x`, and those that beat towards higher."""
    known = np.isfinite(x)
    times_s, x, noise = times_s[known], x[known], noise_deg(x)
    width = np.clip(noise / 10, SMOOTHING_S, NOISY_SMOOTHING_S) / period_s  # in samples
    least_deg = max(LEAST_BEAT_DEG, LEAST_BEAT_NOISES * noise / max(2 * width, 1) ** 0.5)
    breaks = np.flatnonzero(np.diff(times_s) > max(0.05, 2.5 * period_s)) + 1
    rising, falling = list[tuple[float, ...]](), list[tuple[float, ...]]()
    for own_s, own in zip(np.split(times_s, breaks), np.split(x, breaks), strict=True):
        if len(own) > 2:
            smooth = ndimage.gaussian_filter1d(own, width, mode="nearest")
            rising += _rising(own_s, own, smooth, least_deg)
            falling += _rising(own_s, -own, -smooth, least_deg)
    lower, higher = (_in_trains(Beats(*np.reshape(each, (-1, 5)).T)) for each in (rising, falling))
    return lower, higher._replace(velocity_deg_s=-higher.velocity_deg_s)

"""Undoing what trackers and loggers do to samples: repeats, stand-in values, bunches and holes."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from tracker.core.arrays import Floats, Integers, Mask

SLOWEST_TRACKER_S = 0.11  # a value that lasts longer is no tracker's period
REPEATED = 1.15  # rows for each new value, from which a logger may be faster than its tracker
LEAST_RUNS = 20  # with fewer values there is no pattern to find
LEAST_STUCK_S, BY_CHANCE = 0.04, 1e-6  # a noisy value stays the same this long only this often
JUMP = 20  # times the usual step; an eye does not go there and back within a few samples
BUNCHED_BELOW = 0.3  # of the mean step
SKIPPED = 2.5  # periods between rows; more means that rows are absent
LONGEST_FILLED_S = 1.0  # no blink is longer, so a longer hole needs only its ends marked


class Repaired(NamedTuple):
    times_s: Floats
    values: Floats  # a column for each axis; NaN where the eye was lost
    rows: Integers  # for each of the table's rows, the sample that stands for it
    notes: list[str]


def repaired(times_s: Floats, values: Floats) -> Repaired:
    """One sample for each that the tracker made, at the time that it made it."""
    notes, fresh = [], _fresh_rows(times_s, values)
    times_s, values = times_s[fresh], values[fresh]
    if repeated := not fresh.all():
        notes.append(f"{(~fresh).sum()} rows only repeat the last sample, and count once")
    if (stand_ins := _stand_ins(times_s, values)).any():
        usual = ", ".join(f"{value:g}" for value in values[stand_ins][stand_ins.sum() // 2])
        notes.append(f"{stand_ins.sum()} samples of constant value, such as {usual}, count as lost")
        values = np.where(stand_ins[:, None], np.nan, values)
    if bunch_s := _bunch_period_s(times_s, values):
        notes.append("its samples were stamped in bunches, and are spaced evenly here")
    if repeated or bunch_s:
        times_s = _evenly(times_s, bunch_s or float(np.percentile(np.diff(times_s), 80)))
    times_s, values, places = _with_holes_marked(times_s, values)
    return Repaired(times_s, values, places[np.cumsum(fresh) - 1], notes)


def _runs(values: Floats) -> tuple[Integers, Integers]:
    """Where each run of one exact value starts, and its length. Each NaN is a run of its own."""
    starts = np.flatnonzero(np.append(True, (values[1:] != values[:-1]).any(axis=1)))
    return starts, np.diff(starts, append=len(values))


def _steps(values: Floats) -> Floats:
    return abs(np.diff(values, axis=0)).sum(axis=1)


def _fresh_rows(times_s: Floats, values: Floats) -> Mask:
    """A logger that outruns its tracker repeats values even in mid-saccade. No eye does."""
    (starts, lengths), every = _runs(values), np.ones(len(values), bool)
    steps = np.nan_to_num(_steps(values[starts]))
    found = lengths[np.isfinite(values[starts, 0])]
    if len(found) < LEAST_RUNS or np.mean(found > 1) < REPEATED - 1:
        return every
    passing = np.minimum(steps[:-1], steps[1:])  # large where the eye was on its way
    mean_rows = float(np.mean(found[found <= np.median(found) + 1]))
    in_flight = lengths[1:-1][passing >= np.percentile(passing, 97)]
    slow = mean_rows * np.median(np.diff(times_s)) > SLOWEST_TRACKER_S
    if slow or np.mean(in_flight) - 1 < 0.7 * (np.mean(found.clip(max=2 * mean_rows)) - 1):
        return every
    # Where the value stays for long, or is NaN, rows are kept at the tracker's own rate.
    lost = np.isnan(values[:, 0])
    starts, lengths = _runs(np.where(lost[:, None], np.inf, values))
    within = np.arange(len(values)) - np.repeat(starts, lengths)
    due = np.diff(np.floor(within / mean_rows), prepend=0) > 0
    room = np.repeat(lengths, lengths) - within >= mean_rows / 2
    return (within == 0) | (due & room & (np.repeat(lengths, lengths) > np.ceil(mean_rows) + 1))


def _stand_ins(times_s: Floats, values: Floats) -> Mask:
    """What a tracker writes for a lost eye: zeros, a corner of the screen, or its last value."""
    starts, lengths = _runs(values)
    if len(starts) == 1 or (np.isfinite(values[starts, 0])).sum() < LEAST_RUNS:
        return np.zeros(len(values), bool)
    steps = _steps(values[starts])
    if not len(known := steps[np.isfinite(steps)]):
        return np.zeros(len(values), bool)
    stuck, usual_step = np.zeros(len(starts), bool), np.median(known)

    # Only noise makes a repeat unlikely. A model's trace has none, and a coarse one hides it.
    moves = np.diff(values[:, 0])
    noisy = np.sum(moves[1:] * moves[:-1] < 0) > 0.1 * len(known)
    if noisy and usual_step > 1.5 * known.min():
        repeats = np.clip(np.mean(lengths > 1), 0.01, 0.9)
        unlikely = 1 + np.log(BY_CHANCE / len(starts)) / np.log(repeats)
        stuck = lengths >= max(unlikely, LEAST_STUCK_S / np.median(np.diff(times_s)))

    leaps = np.pad(steps, 1, constant_values=np.nan) > JUMP * usual_step
    visited = values[starts][leaps[:-1] & leaps[1:] & (noisy | (lengths < 3))]
    places, visits = np.unique(visited, axis=0, return_counts=True)
    suspects = [values[starts][stuck], places[(visits > 2) | (places == 0).all(axis=1)]]
    as_one_number = np.array([1, 1j])[: values.shape[1]]
    with np.errstate(invalid="ignore"):
        return np.isin(values @ as_one_number, np.vstack(suspects) @ as_one_number)


def _bunch_period_s(times_s: Floats, values: Floats) -> float | None:
    """Repaired that are stamped as they arrive come in bunches. A bunch's gap hides no movement."""
    steps_s = np.diff(times_s)
    steps_s = np.where(steps_s < SLOWEST_TRACKER_S, steps_s, np.nan)
    if np.isfinite(steps_s).sum() < LEAST_RUNS:
        return None
    mean_s, moves = np.nanmean(steps_s), _steps(values)
    within, between = steps_s < BUNCHED_BELOW * mean_s, steps_s > mean_s
    known = np.isfinite(moves)
    if within.mean() < 0.2 or not (within & known).any() or not (between & known).any():
        return None
    hides_movement = moves[between & known].mean() > 3 * moves[within & known].mean()
    return None if hides_movement else float(np.median(steps_s[between]))


def _evenly(times_s: Floats, longest_step_s: float) -> Floats:
    """Each unbroken stretch's times with their jitter smoothed away."""
    parts = np.split(times_s, np.flatnonzero(np.diff(times_s) > SKIPPED * longest_step_s) + 1)
    even = []
    for part in parts:
        line = np.linspace(part[0], part[-1], len(part))
        wander = ndimage.gaussian_filter1d(part - line, 32, mode="reflect")
        even.append((line + wander).clip(part[0] - longest_step_s, part[-1] + longest_step_s))
    smooth = np.concatenate(even)
    return smooth if (np.diff(smooth) > 0).all() else times_s


def _with_holes_marked(times_s: Floats, values: Floats) -> tuple[Floats, Floats, Integers]:
    """With NaN rows where rows are absent; and where each given sample has gone."""
    steps_s = np.diff(times_s)
    period_s = np.median(steps_s) if len(steps_s) else 1.0
    absent = np.rint(steps_s / period_s) - 1
    # The cap keeps a table whose rate is absurd from costing more than a few times its size.
    filled = (steps_s < LONGEST_FILLED_S) & (absent < 5000)
    added = np.where(steps_s > SKIPPED * period_s, np.where(filled, absent, 2), 0).astype(int)
    if added.sum() > 10 * len(times_s):
        added = added.clip(max=2)
    places = np.arange(len(times_s)) + np.append(0, np.cumsum(added))
    marked_s = np.interp(np.arange(places[-1] + 1), places, times_s)
    ends_only = np.flatnonzero((added == 2) & (absent > 2))
    marked_s[places[ends_only] + 1] = times_s[ends_only] + period_s
    marked_s[places[ends_only] + 2] = times_s[ends_only + 1] - period_s
    marked = np.full((len(marked_s), values.shape[1]), np.nan)
    marked[places] = values
    return marked_s, marked, places

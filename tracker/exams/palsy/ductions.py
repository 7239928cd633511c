"""How far the eyes get on each side, from where they rest or glide."""

import math

import numpy as np

from tracker.core.arrays import Floats, Integers
from tracker.exams.estimates import Estimate, regression

LEAST_MOVE_DEG = 3.5
LONGEST_MOVE_S = 1.2  # so that a slip or a turn of the head spoils one move, and no more
PLACE_ERROR_DEG = 0.3  # of the angle between the eyes, at each end of a move
ZERO_OUT_DEG = 9.0  # a tracker's zero may be this far from straight ahead
LEAST_TRAVEL_DEG = 7.0  # on a side, for its range to be measured
LEAST_SHARE = 0.03  # of its fellow's travel, which an eye that stays put is taken to make


def midline(x: Floats) -> float:
    """Where the eyes rest near zero, unless that lies too far to one side to be straight ahead."""
    if not len(x):
        return 0.0
    low, high = np.percentile(x, [2, 98])
    middle = 0.0 if low < 0 < high else float(low + high) / 2
    near = x[abs(x - middle) < min(ZERO_OUT_DEG, (high - low) / 4)]
    return float(np.median(near)) if len(near) else middle


def _moves(times_s: Floats, gaze: Floats) -> tuple[Integers, Integers]:
    """Pairs of resting places, near in time and far apart. No two share any time."""
    pairs, start, times, places = [], 0, times_s.tolist(), gaze.tolist()
    for end in range(1, len(times)):
        while times[end] - times[start] > LONGEST_MOVE_S:
            start += 1
        if abs(places[end] - places[end - 1]) > LEAST_MOVE_DEG:
            start = max(start, end - 1)
        if abs(places[end] - places[start]) > LEAST_MOVE_DEG:
            pairs.append((start, end))
            start = end
    starts, ends = np.reshape(pairs, (-1, 2)).astype(int).T
    return starts, ends


def slopes_by_side(times_s: Floats, gaze: Floats, values: Floats) -> list[Estimate | None]:
    """How `values` change for each degree of `gaze`: to the right of zero, and to the left."""
    starts, ends = _moves(times_s, gaze)
    if not len(starts):
        return [None, None]
    sides = np.column_stack([gaze.clip(min=0), gaze.clip(max=0)])
    travel, changes = sides[ends] - sides[starts], values[ends] - values[starts]
    errors = np.hypot(PLACE_ERROR_DEG, 0.02 * abs(travel).sum(axis=1))
    slopes = regression(travel, changes, errors, spread=2.0)
    # Where one eye stays behind, the other goes further than their mean.
    further = np.array([1 + min(abs(slope.value), 2) / 2 for slope in slopes])
    reached = further * np.ptp(sides[np.append(starts, ends)], axis=0) >= LEAST_TRAVEL_DEG
    moved = (abs(travel) > LEAST_MOVE_DEG / 2).sum(axis=0) >= 3
    return [slope if ok else None for slope, ok in zip(slopes, reached & moved, strict=True)]


def log_range_ratio(crossing: Estimate) -> Estimate:
    """The abducting eye's travel over its fellow's, from the inward turn gained for each degree."""
    half = min(max(crossing.value / 2, LEAST_SHARE - 1), 1 - LEAST_SHARE)
    error = crossing.error / max(1 - half * half, 0.5)
    return Estimate(math.log((1 - half) / (1 + half)), error, crossing.size)

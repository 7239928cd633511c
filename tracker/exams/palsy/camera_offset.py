"""How much later one camera stamps its frames, from movements that no sixth nerve affects."""

import numpy as np

from tracker.core.arrays import Floats
from tracker.events.classifier import runs
from tracker.exams.estimates import Estimate, pooled
from tracker.exams.palsy.shifts import VERTICAL, shifts_of
from tracker.exams.timeline import Aligned, on_one_timeline
from tracker.traces.traces import EyeTrace

FURTHEST_S = 0.25  # that is searched
SEARCH_STEP_S, SEARCH_SPAN = 0.01, 4  # the span, in steps, over which movement is compared
MOST_SEARCHED_S = 600.0
CLEARLY_BETTER = 0.85  # of the mismatch with no offset
YOKING_S = 0.003  # by which healthy eyes differ from one saccade to the next
# A camera that leans mixes a little horizontal movement, and so a palsy's lag, into the vertical.
CROSSTALK_S = 0.002  # for each degree across over each degree up
BLINK_S = (0.1, 0.7)
LEAST_BLINKS = 3  # fewer may be a tracker's dropouts
LIDS_DIFFER_S = 0.015  # from one blink to the next
PUPILS_DIFFER_S = 0.008  # throughout, since a lid reaches a higher pupil sooner


def _roughly(right: EyeTrace, left: EyeTrace) -> float:
    """The offset that best matches the vertical movements; 0 unless it is clearly better."""
    start_s = right.times_s[0]
    grid_s = np.arange(start_s, min(right.times_s[-1], start_s + MOST_SEARCHED_S), SEARCH_STEP_S)
    reach = round(FURTHEST_S / SEARCH_STEP_S)
    if len(grid_s) < 4 * reach:
        return 0.0
    moves = []
    for eye in (right, left):
        y = np.interp(grid_s, eye.times_s[eye.valid], eye.degrees[eye.valid, 1])
        moves.append(y[SEARCH_SPAN:] - y[:-SEARCH_SPAN])
    shifted = np.lib.stride_tricks.sliding_window_view(moves[1], len(moves[1]) - 2 * reach)
    mismatches = abs(shifted - moves[0][reach:-reach]).mean(axis=1)
    best = int(mismatches.argmin())
    return SEARCH_STEP_S * (best - reach) * (mismatches[best] < CLEARLY_BETTER * mismatches[reach])


def _by_saccades(timeline: Aligned) -> Estimate | None:
    shifts = shifts_of(timeline, VERTICAL)
    crosstalk_s = CROSSTALK_S * abs(shifts.across_deg / shifts.leading_deg)
    errors_s = np.hypot(np.hypot(*shifts.arrival_error_s.T), np.hypot(YOKING_S, crosstalk_s))
    return pooled(shifts.arrival_s[:, 1] - shifts.arrival_s[:, 0], errors_s)


def _blink_middles_s(eye: EyeTrace) -> Floats:
    starts, ends = runs(eye.valid)
    inner = ~eye.valid[starts] & (starts > 0) & (ends < len(eye.times_s))
    shut_s, open_s = eye.times_s[starts[inner] - 1], eye.times_s[ends[inner]]
    lasted_s = open_s - shut_s
    return (shut_s + lasted_s / 2)[(lasted_s > BLINK_S[0]) & (lasted_s < BLINK_S[1])]


def _by_blinks(right: EyeTrace, left: EyeTrace, rough_s: float) -> Estimate | None:
    right_s, left_s = _blink_middles_s(right), _blink_middles_s(left) - rough_s
    if not (len(right_s) and len(left_s)):
        return None
    offsets_s = left_s[np.searchsorted((left_s[1:] + left_s[:-1]) / 2, right_s)] - right_s
    error_s = float(np.hypot(LIDS_DIFFER_S, max(right.period_s, left.period_s) / 2))
    found = pooled(offsets_s[abs(offsets_s) < BLINK_S[0]], error_s)
    return found.widened(PUPILS_DIFFER_S) if found and found.size >= LEAST_BLINKS else None


def camera_offset(right: EyeTrace, left: EyeTrace) -> Estimate | None:
    """Seconds by which the left eye's stamps are late. None with no vertical saccade or blink."""
    with_y = right.has_y and left.has_y
    rough_s = _roughly(right, left) if with_y else 0.0
    by_saccades = _by_saccades(on_one_timeline([right, left], rough_s)) if with_y else None
    if not (found := [each for each in (by_saccades, _by_blinks(right, left, rough_s)) if each]):
        return None
    weights = np.array([each.error**-2 for each in found])
    value = rough_s + float(np.average([each.value for each in found], weights=weights))
    return Estimate(value, float(weights.sum() ** -0.5), sum(each.size for each in found))

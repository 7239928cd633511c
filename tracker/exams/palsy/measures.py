"""What is measured of each eye's abduction. `decision` says what it means."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tracker.core.arrays import Floats
from tracker.core.eyes import LEFT, OUTWARDS, RIGHT
from tracker.exams.estimates import Estimate, pooled
from tracker.exams.palsy import ductions
from tracker.exams.palsy.camera_offset import YOKING_S, camera_offset
from tracker.exams.palsy.shifts import HORIZONTAL, Shifts, shifts_of
from tracker.exams.timeline import on_one_timeline, resting_places
from tracker.traces.traces import EyeTrace, Traces

# By which a tracker's gain may differ from one side to the other. A corner hides an iris's edge.
PUPIL_GAIN_ERROR, IRIS_GAIN_ERROR = 0.03, 0.06
LONGEST_LAG_S = 0.06  # an eye that is later still, or does not move at all, counts as this late
EXACT_S = 0.005  # a shift whose timing is known this well can be relied on alone
PEAK_RATIO_ERROR = 0.05
MAIN_SEQUENCE_DEG = 9.0  # peak velocity goes as size / (size + this); fits Collewijn et al. 1988
REACTION_S, GLIDE_DEG = 0.45, 1.0  # a target that has moved this far this lately is not yet reached
LEAST_FOLLOWED = 0.5  # of the targets' travel; less on both sides means that they were ignored
SACCADE_DEG_S = 50.0
LONGEST_HIDING_S = 0.15  # a longer gap is a blink
LARGE_DEG = 5.0  # smaller saccades scatter twice as far about the main sequence


class Abduction(NamedTuple):
    """One eye going outwards, against its fellow going inwards. Ratios are logarithms."""

    lag_s: Estimate | None
    peak_ratio: Estimate | None
    briskness: Estimate | None  # peak velocity over size, which no gain and no clock can change
    range_ratio: Estimate | None  # on that side
    crossing: Estimate | None  # degrees of esotropia gained for each degree of gaze


class LagInPlace(NamedTuple):
    """Of one eye's abducting shifts that lie in about the same place."""

    eye: int
    beyond: float  # the share of their travel that is on its own side of the midline
    lag_s: Estimate


class BothEyes(NamedTuple):
    eyes: list[Abduction]  # with the offset taken out
    offset_s: Estimate | None  # by which the left camera is late; None if it is not known
    lags: list[LagInPlace]


class OneEye(NamedTuple):
    """One eye's abduction against its own adduction, as logarithms of ratios."""

    peak_ratio: Estimate | None  # at matched size
    range_ratio: Estimate | None  # where the targets are known
    unseen_share: float  # of its horizontal travel, which was made while it was lost


def _gain_error(traces: Traces) -> float:
    return IRIS_GAIN_ERROR if traces.from_iris else PUPIL_GAIN_ERROR


def _log_ratio(top: Floats, bottom: Floats) -> Floats:
    least = 0.02 * np.maximum(abs(top), abs(bottom))
    return np.log(np.maximum(top, least) / np.maximum(bottom, least))


def _outward_shifts(shifts: Shifts, direction: int, midline_deg: float) -> Shifts:
    """Those going in `direction`; if there are enough, only those that lie on that side."""
    going = shifts.take(direction * shifts.leading_deg > 0)
    middle = (going.start_deg + going.size_deg / 2).mean(axis=1)
    beyond = direction * (middle - midline_deg) > 0
    exact = np.nan_to_num(going.arrival_error_s).max(axis=1) < EXACT_S
    return going.take(beyond) if (beyond & exact).sum() >= 3 else going


def _lag(shifts: Shifts, eye: int) -> Estimate | None:
    arrivals_s = np.nan_to_num(shifts.arrival_s, nan=np.inf)
    lags_s = (arrivals_s[:, eye] - arrivals_s[:, 1 - eye]).clip(-LONGEST_LAG_S, LONGEST_LAG_S)
    errors_s = np.hypot(*np.nan_to_num(shifts.arrival_error_s, nan=LONGEST_LAG_S / 5).T)
    return pooled(lags_s, np.hypot(errors_s, YOKING_S))


def _lags_by_place(shifts: Shifts, eye: int, midline_deg: float) -> Iterator[LagInPlace]:
    """Coming back from the other side, crossing, and going out."""
    going = shifts.take(OUTWARDS[eye] * shifts.leading_deg > 0)
    ends_deg = OUTWARDS[eye] * ((going.start_deg + going.size_deg).mean(axis=1) - midline_deg)
    beyond = (ends_deg / abs(going.size_deg.mean(axis=1))).clip(0, 1)
    for place in range(3):
        own = np.digitize(beyond, (0.25, 0.75)) == place
        if lag_s := _lag(going.take(own), eye):
            yield LagInPlace(eye, float(beyond[own].mean()), lag_s)


def of_both_eyes(traces: Traces) -> BothEyes:
    right, left = traces.eyes[RIGHT], traces.eyes[LEFT]
    offset_s = Estimate(0.0, 0.0, 0) if traces.one_camera else camera_offset(right, left)
    timeline = on_one_timeline([right, left], offset_s.value if offset_s else 0.0)
    shifts, (times_s, places) = shifts_of(timeline, HORIZONTAL), resting_places(timeline)
    gaze = places[..., 0].mean(axis=1)
    midline_deg = ductions.midline(gaze)
    inward_turn = places[:, LEFT, 0] - places[:, RIGHT, 0]
    slopes = ductions.slopes_by_side(times_s, gaze - midline_deg, inward_turn)
    eyes = []
    for eye, direction in enumerate(OUTWARDS):
        own = _outward_shifts(shifts, direction, midline_deg)
        peaks = _log_ratio(own.peak_deg_s[:, eye], own.peak_deg_s[:, 1 - eye])
        sizes = _log_ratio(direction * own.size_deg[:, eye], direction * own.size_deg[:, 1 - eye])
        errors = np.hypot(
            PEAK_RATIO_ERROR, np.hypot(*(own.peak_error_deg_s / own.peak_deg_s.clip(1)).T)
        )
        both_moved = np.where(np.isfinite(own.arrival_s).all(axis=1), 0, np.nan)
        crossing = slope if (slope := slopes[eye]) is None or direction > 0 else slope.negated()
        crossing = crossing and crossing.widened(_gain_error(traces))
        eyes.append(
            Abduction(
                _lag(own, eye),
                pooled(peaks, errors),
                pooled(peaks - sizes + both_moved, errors),
                crossing and ductions.log_range_ratio(crossing),
                crossing,
            )
        )
    lags = [each for eye in (RIGHT, LEFT) for each in _lags_by_place(shifts, eye, midline_deg)]
    return BothEyes(eyes, offset_s, lags)


def of_one_eye(traces: Traces) -> OneEye:
    ((eye, trace),) = traces.eyes.items()
    timeline = on_one_timeline([trace])
    shifts = shifts_of(timeline, HORIZONTAL)
    sizes, outwards = abs(shifts.leading_deg), OUTWARDS[eye] * shifts.leading_deg > 0
    # Vertical movement takes some of an oblique saccade's speed.
    whole = np.hypot(sizes, np.nan_to_num(shifts.across_deg))
    vigour = np.log(shifts.peak_deg_s[:, 0].clip(1) * (whole + MAIN_SEQUENCE_DEG) / sizes)
    errors = np.where(sizes > LARGE_DEG, 0.1, 0.2)
    out, back = (pooled(vigour[going], errors[going]) for going in (outwards, ~outwards))
    peak_ratio = out.plus(back.negated()) if out and back else None

    range_ratio = None
    if traces.target:
        times_s, places = resting_places(timeline)
        target_x = traces.target.at(times_s)[:, 0]
        settled = abs(target_x - traces.target.at(times_s - REACTION_S)[:, 0]) < GLIDE_DEG
        gains = ductions.slopes_by_side(times_s[settled], target_x[settled], places[settled, 0, 0])
        out, back = gains[eye], gains[1 - eye]
        if out and back and max(out.value, back.value) > LEAST_FOLLOWED:
            range_ratio = _logarithm(out).plus(_logarithm(back).negated())
            range_ratio = range_ratio.widened(_gain_error(traces))
    return OneEye(peak_ratio, range_ratio, _unseen_share(trace))


def _logarithm(gain: Estimate) -> Estimate:
    value = max(gain.value, ductions.LEAST_SHARE)
    return Estimate(math.log(value), gain.error / max(value, 0.3), gain.size)


def _unseen_share(trace: EyeTrace) -> float:
    """Blinks apart. Only steps that are saccades' count, so that noise does not."""
    times_s, x = trace.times_s[trace.valid], trace.degrees[trace.valid, 0]
    steps_s, travel = np.diff(times_s), abs(np.diff(x))
    counted = (travel > SACCADE_DEG_S * trace.period_s) & (steps_s < LONGEST_HIDING_S)
    unseen = steps_s > 1.5 * trace.period_s
    return float(travel[counted & unseen].sum() / max(travel[counted].sum(), 1e-9))

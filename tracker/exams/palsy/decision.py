"""From the measures of abduction to a finding.

Each possible hypothesis predicts the measures. A finding must fit them clearly better than every
hypothesis that would give another, so `none` needs evidence just as a palsy does. Fit is a negative
log likelihood: a difference of 1 is odds of e to 1.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from tracker.core.arrays import Floats
from tracker.core.eyes import EYES, LEFT, RIGHT
from tracker.exams.estimates import Estimate
from tracker.exams.palsy.measures import LONGEST_LAG_S, BothEyes, OneEye
from tracker.exams.results import INCONCLUSIVE, NONE, Verdict

BOTH, OTHER = "both", "other"
LAGS = "abduction lags behind the other eye's adduction"
FALLS_SHORT = "abduction falls short of the other eye's adduction"

# Healthy eyes: the mean, and the spread between people and trackers, in the volunteers' traces.
# Abduction is a little ahead and a little brisker, as with search coils (Collewijn et al. 1988).
HEALTHY_LAG_S, LAG_SPREAD_S = -0.003, 0.002
HEALTHY_BRISKNESS, BRISKNESS_SPREAD = 0.05, 0.15
HEALTHY_RANGE, RANGE_SPREAD = 0.02, 0.03

# The hypotheses. Severity is the share of a muscle's pull that is lost.
SEVERITIES = (0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.65, 0.8, 0.95)
NEARLY_COMPLETE = 0.65
MODERATE = 0.3  # what `none` rules out
MILD = 0.2  # under this, only an eye that is both late and short stands out from healthy ones
LAG_S = 0.035 / MODERATE  # at which a 20° saccade peaks near a partial palsy's 160°/s
SACCADE_S = 0.035  # a lag this long halves a usual saccade's peak velocity
MODELLED_TO = 0.15  # of its effect: how closely a hypothesis's measures are known
CAPPED = 0.4  # of the usual lag, in an eye whose speed has a ceiling: only large saccades show it
MIDLINE_TO = 0.15  # how well the share on each side is known, of a shift that crosses it
SPILLS = 0.1  # of its effect on one side, into the measure of the other
RARE = 1.5  # the misfit that two short eyes start with, since one and an unequal gain look the same

# The rig's own unknowns, which are tried out with each hypothesis.
GAIN_SPREAD = 0.12  # between two eyes' gains, as a logarithm; 25% is then not a surprise
OFFSET_SPREAD_S = 0.03  # between two cameras' clocks, when nothing measures it
IN_STEP_S, OUT_OF_STEP = 0.003, 3.0  # most rigs are within that; the misfit of one that is not
PLACES_SHARE = 0.85  # of its weight, for the lag in each place, since one person's go together
OUTLIERS = 5  # degrees of freedom of Student's t, so that no single measure can decide alone

# Margins of fit. They were set on the volunteers' traces, with modelled deficits and faults.
NAMES_A_DEFICIT = 4.0  # over healthy eyes. It is strict, since over a hundred are tried.
NAMES_THE_EYE = 1.5  # over every other finding
RULES_OUT = 2.0  # healthy eyes, over every moderate hypothesis
BORDERLINE = 3.5  # a mild hypothesis over healthy eyes, from which they are not called clear
UNEXPLAINED = 15.0  # even a complete palsy fits better than this
STILL = 0.2  # of its fellow's movement

# One eye against itself, as logarithms. Healthy ones stay under the limits in the same traces.
SLOW_ALONE, SHORT_ALONE = 0.3, 0.2
SURELY_ALONE = 0.1  # what the whole interval must clear
MISSED_ALONE = 0.4  # what `none` rules out; a moderate palsy is beyond it
MOST_UNSEEN = 0.35  # of its travel; with more, the saccades that were seen are no fair sample

REPEAT = "repeat it with wide, brisk looks to the left, right, up and down, five times each way"
TOO_FEW = Verdict(INCONCLUSIVE, f"the movements are too few or too noisy to judge; {REPEAT}")


class Norms(NamedTuple):
    """What was set on the volunteers, so that a benchmark can set it again without some of them."""

    lag_s: float = HEALTHY_LAG_S
    briskness: float = HEALTHY_BRISKNESS
    range_ratio: float = HEALTHY_RANGE
    names_a_deficit: float = NAMES_A_DEFICIT
    names_the_eye: float = NAMES_THE_EYE


class Unknown(NamedTuple):
    """A fault of the rig that adds to one side's measure, and takes as much from the other's."""

    values: Floats
    misfits: Floats


class Hypothesis(NamedTuple):
    """What it adds to the measures of gaze to the right, and then to the left."""

    finding: str
    reason: str
    severity: float
    lags_s: tuple[float, float]
    ranges: tuple[float, float]
    rarity: float = 0.0  # a misfit that it starts with
    returning_s: tuple[float, float] | None = None  # the lags short of the midline, if they differ
    slowness: float = 1.0  # the share of its lags that shows in peak velocity
    ruled_out: bool = True  # by `none`, if it is moderate

    def mirrored(self) -> "Hypothesis":
        returning_s = self.returning_s and self.returning_s[::-1]
        return self._replace(
            lags_s=self.lags_s[::-1], ranges=self.ranges[::-1], returning_s=returning_s
        )


def _in_one_eye(eye: int, severity: float) -> list[Hypothesis]:
    """With the measures of gaze to that eye's own side first."""
    side, lag_s, short = EYES[eye], min(severity * LAG_S, LONGEST_LAG_S), math.log(1 - severity)
    typical = Hypothesis(side, LAGS, severity, (lag_s, 0), (short, 0))
    if severity < MILD:
        return [typical]
    late_there = typical._replace(reason=f"{FALLS_SHORT}, and it lags there")
    slow_inwards = Hypothesis(
        OTHER, f"adduction is slow in the {side} eye", severity, (0, -lag_s), (0, 0)
    )
    short_inwards = Hypothesis(
        OTHER, f"adduction is short in the {side} eye", severity, (0, 0), (0, -1.5 * short)
    )
    palsies = [
        typical,
        typical._replace(ranges=(0, 0)),
        typical._replace(reason=FALLS_SHORT, lags_s=(0, 0)),
        typical._replace(reason=FALLS_SHORT, lags_s=(CAPPED * lag_s, 0), ruled_out=False),
        # An eye that lags anywhere on its side is late coming back too, and nowhere else.
        # How slow it seems depends on how many shifts cross the midline.
        *(late_there._replace(returning_s=(0, -lag_s), slowness=share) for share in (0.1, 0.6)),
    ]
    # One that cannot pass the midline is late that way too, since it has nowhere to come back from.
    palsies += [typical._replace(returning_s=(lag_s, -lag_s))] * (severity >= NEARLY_COMPLETE)
    others = [slow_inwards, slow_inwards._replace(ranges=(0, -short)), short_inwards]
    return palsies + others * (severity > MILD)


def _in_both_eyes(severity: float) -> list[Hypothesis]:
    lag_s, short = min(severity * LAG_S, LONGEST_LAG_S), math.log(1 - severity)
    alike = Hypothesis(BOTH, LAGS, severity, (lag_s, lag_s), (short, short))
    unlike = [
        alike._replace(lags_s=(right * lag_s, left * lag_s), ranges=(right * short, left * short))
        for right, left in ((1, 0.5), (0.5, 1))
    ]
    partial = [
        alike._replace(ranges=(0, 0)),
        alike._replace(reason=FALLS_SHORT, lags_s=(0, 0), rarity=RARE),
        Hypothesis(OTHER, "adduction is slow in both eyes", severity, (-lag_s, -lag_s), (0, 0)),
    ]
    return [alike] + partial * (severity >= MILD) + unlike * (severity >= 2 * MODERATE)


@functools.cache
def hypotheses() -> list[Hypothesis]:
    """Healthy eyes come first."""
    every = [Hypothesis(NONE, "the eyes move together in both directions", 0, (0, 0), (0, 0))]
    for severity in SEVERITIES:
        every += _in_one_eye(RIGHT, severity) + _in_both_eyes(severity)
        every += [each.mirrored() for each in _in_one_eye(LEFT, severity)]
    return every


def _surprise(errors: Floats, spread: Floats | float) -> Floats:
    return (OUTLIERS + 1) / 2 * np.log1p((errors / spread) ** 2 / OUTLIERS)


def _misfit(
    measured: list[Estimate | None], expected: Floats, spread: float, unknown: Unknown
) -> Floats:
    """For each hypothesis, with the value of the rig's unknown that suits it best."""
    total, effects = np.tile(unknown.misfits, (len(expected), 1)), abs(expected - expected[0])
    for side, (measure, sign) in enumerate(zip(measured, (1, -1), strict=True)):
        if measure:
            modelling_error = MODELLED_TO * effects[:, [side]] + SPILLS * effects[:, [1 - side]]
            error = np.hypot(math.hypot(measure.error, spread), modelling_error)
            residuals = measure.value - expected[:, [side]] - sign * unknown.values
            total += _surprise(residuals, error) + np.log(error / error[0])
    return total.min(axis=1)


def _unknown(spread: float) -> Unknown:
    values = spread * np.linspace(-5, 5, 201)
    return Unknown(values, _surprise(values, spread or 1))


def _offset_left_over(offset_s: Estimate | None) -> Unknown:
    """What is still in the lags once the measured offset is taken out."""
    if not offset_s:
        return _unknown(OFFSET_SPREAD_S)
    values_s, misfits = _unknown(offset_s.error)
    out_of_step = ((offset_s.value - values_s) / IN_STEP_S) ** 2 / 2
    return Unknown(values_s, misfits + np.minimum(out_of_step, OUT_OF_STEP))


def _lag_misfit(measures: BothEyes, out_s: Floats, back_s: Floats, healthy_s: float) -> Floats:
    offset = _offset_left_over(measures.offset_s)
    total = np.tile(offset.misfits, (len(out_s), 1))
    for eye, beyond, lag_s in measures.lags:
        own = beyond * out_s[:, [eye]] + (1 - beyond) * back_s[:, [eye]]
        modelling_error = MODELLED_TO * abs(own) + SPILLS * abs(out_s[:, [1 - eye]] * (own == 0))
        modelling_error += MIDLINE_TO * 4 * beyond * (1 - beyond) * abs(out_s - back_s)[:, [eye]]
        error = np.hypot(math.hypot(lag_s.error, LAG_SPREAD_S), modelling_error)
        residuals = lag_s.value - healthy_s - own - (1 - 2 * eye) * offset.values
        total += PLACES_SHARE * (_surprise(residuals, error) + np.log(error / error[0]))
    return total.min(axis=1)


def _misfits(measures: BothEyes, norms: Norms) -> Floats:
    lags_s = np.array([hypothesis.lags_s for hypothesis in hypotheses()])
    ranges = np.array([hypothesis.ranges for hypothesis in hypotheses()])
    back_s = np.array([each.returning_s or each.lags_s for each in hypotheses()])
    usual_s = lags_s * np.array([each.slowness for each in hypotheses()])[:, None]
    briskness = norms.briskness - np.sign(usual_s) * np.log1p(abs(usual_s) / SACCADE_S)
    eyes, gain = measures.eyes, _unknown(GAIN_SPREAD)
    return (
        np.array([hypothesis.rarity for hypothesis in hypotheses()])
        + _lag_misfit(measures, lags_s, back_s, norms.lag_s)
        + _misfit([e.briskness for e in eyes], briskness, BRISKNESS_SPREAD, _unknown(0))
        + _misfit([e.range_ratio for e in eyes], norms.range_ratio + ranges, RANGE_SPREAD, gain)
    )


def of_both_eyes(measures: BothEyes, norms: Norms = Norms()) -> Verdict:
    right, left = (measures.eyes[eye].range_ratio for eye in (RIGHT, LEFT))
    ratios = [right.value, left.value] if right and left else [0.0]
    if min(ratios) < math.log(STILL) and max(ratios) > -math.log(STILL):
        return Verdict(OTHER, f"the {EYES[np.argmin(ratios)]} eye is still in both directions")
    if not all(eye.lag_s or eye.range_ratio for eye in measures.eyes):
        return Verdict(INCONCLUSIVE, f"there is too little movement to one side; {REPEAT}")

    misfits, every = _misfits(measures, norms), hypotheses()
    healthy, best = misfits[0], every[misfits.argmin()]
    if misfits.min() > UNEXPLAINED:
        return Verdict(
            INCONCLUSIVE, f"its measures contradict each other; check the headset, and {REPEAT}"
        )
    if healthy - misfits.min() > norms.names_a_deficit:
        rivals = misfits[[hypothesis.finding != best.finding for hypothesis in every]]
        if rivals.min() - misfits.min() > norms.names_the_eye:
            return Verdict(best.finding, best.reason)
        if not measures.offset_s:
            return Verdict(
                INCONCLUSIVE,
                "there is an asymmetry, but a late camera could make either eye seem the weak "
                f"one, and no vertical saccade or blink shows whether one is; {REPEAT}",
            )
        return Verdict(INCONCLUSIVE, f"there is an asymmetry, but its eye is not clear; {REPEAT}")

    # A deficit of range alone needs wide movements to show, so only those that lag are ruled out.
    moderate = [c.severity >= MODERATE and any(c.lags_s) and c.ruled_out for c in every]
    if misfits[moderate].min() - healthy > RULES_OUT and healthy - misfits.min() < BORDERLINE:
        return Verdict(NONE, every[0].reason)
    if not measures.lags:
        return Verdict(
            INCONCLUSIVE, f"there is no saccade to show whether an eye is slow; {REPEAT}"
        )
    return TOO_FEW


def of_one_eye(eye: int, measures: OneEye) -> Verdict:
    """With no fellow to compare it with, its abduction is set against its own adduction."""
    speed, reach, side = measures.peak_ratio, measures.range_ratio, EYES[eye]
    if measures.unseen_share > MOST_UNSEEN:
        speed = None
    for measure, limit, worse, poor in (
        (speed, SLOW_ALONE, "slower", "slow"),
        (reach, SHORT_ALONE, "shorter", "short"),
    ):
        if measure and measure.negated().exceeds(limit, SURELY_ALONE):
            return Verdict(side, f"abduction is {worse} than its own adduction")
        if measure and measure.exceeds(limit, SURELY_ALONE):
            return Verdict(OTHER, f"adduction is {poor} in the {side} eye")
    if speed and speed.within(MISSED_ALONE):
        return Verdict(NONE, "abduction matches the eye's own adduction")
    if measures.unseen_share > MOST_UNSEEN:
        return Verdict(
            INCONCLUSIVE,
            f"{measures.unseen_share:.0%} of the eye's movement was made while it was lost or its "
            "frames were dropped; check its picture, exposure and frame rate, and repeat",
        )
    return TOO_FEW

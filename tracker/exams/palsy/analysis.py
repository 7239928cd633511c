"""Is an eye slow or short when it turns outwards? docs/analysers.md gives the reasoning."""

import math

from msgspec import Struct, structs

from tracker.core.errors import InputError
from tracker.core.eyes import EYES, LEFT, RIGHT
from tracker.exams.estimates import Interval, interval
from tracker.exams.palsy import costa, decision, measures
from tracker.exams.palsy.costa import Costa
from tracker.exams.palsy.decision import BOTH, OTHER, REPEAT
from tracker.exams.palsy.dynamics import Dynamics, dynamics_of, share_of_peak
from tracker.exams.palsy.limits import Limit, limit_of
from tracker.exams.quality import quality_of, unusable
from tracker.exams.results import INCONCLUSIVE, NONE, Quality, Result, Verdict
from tracker.exams.true_scale import in_true_scale
from tracker.traces.recordings import UNKNOWN_DIRECTION
from tracker.traces.traces import Traces

LEAST_SPAN_DEG = 5.0
NOTED_OFFSET_MS = 5.0
MOST_LOST_PERCENT = 15.0  # with more lost than blinks explain, that is named as the cause


class AbductionReport(Struct):
    """One eye's, against its fellow's adduction; or with one camera, against its own."""

    peak_velocity_ratio: Interval | None
    range_ratio: Interval | None
    lag_ms: Interval | None = None
    misalignment_deg_per_10_deg: Interval | None = None


class PalsyResult(Result, kw_only=True):
    """`finding` is none, right, left, both, other or inconclusive."""

    examined: list[str]
    abduction: dict[str, AbductionReport]
    left_camera_late_ms: Interval | None  # already taken out of the lags
    costa: Costa
    quality: Quality
    limits: dict[str, Limit] = {}  # noqa: RUF012
    dynamics: dict[str, dict[str, Dynamics]] = {}  # noqa: RUF012
    share_of_peak_velocity: float | None = None  # that the frame rate leaves to be measured

    def figures(self) -> list[str]:
        return [
            f"The {side} eye abducts to {limit.reached_deg:z.0f}°"
            + (f" of the {limit.asked_deg:.0f}° asked" if limit.asked_deg else "")
            + (f": grade {limit.grade}." if limit.grade is not None else ".")
            for side, limit in self.limits.items()
            if self.finding in (side, BOTH) and limit.reached_deg is not None
        ]


def _in_ms(seconds: float) -> float:
    return 1000 * seconds


def _judged(traces: Traces) -> tuple[Verdict, dict[str, AbductionReport], Interval | None]:
    if len(traces.eyes) == 1:
        (eye,), alone = traces.eyes, measures.of_one_eye(traces)
        ratios = interval(alone.peak_ratio, math.exp), interval(alone.range_ratio, math.exp)
        return decision.of_one_eye(eye, alone), {EYES[eye]: AbductionReport(*ratios)}, None
    both = measures.of_both_eyes(traces)
    abduction = {
        side: AbductionReport(
            interval(eye.peak_ratio, math.exp),
            interval(eye.range_ratio, math.exp),
            interval(eye.lag_s, _in_ms),
            interval(eye.crossing, lambda share: 10 * share),
        )
        for side, eye in zip(EYES, both.eyes, strict=True)
    }
    offset_ms = None if traces.one_camera else interval(both.offset_s, _in_ms)
    return decision.of_both_eyes(both), abduction, offset_ms


def _with_its_cause(verdict: Verdict, traces: Traces, quality: Quality) -> Verdict:
    if (
        verdict.finding != NONE
        and traces.presentations
        and UNKNOWN_DIRECTION in (traces.unconfirmed or "")
    ):
        return Verdict(INCONCLUSIVE, f"the eyes did not follow the targets; {REPEAT}")
    side, poorest = min(quality.eyes.items(), key=lambda item: item[1].seen_percent)
    if verdict.finding == INCONCLUSIVE and poorest.seen_percent < 100 - MOST_LOST_PERCENT:
        lost = f"{100 - poorest.seen_percent:.0f}% of the {side} eye's frames were dropped or lost"
        return Verdict(INCONCLUSIVE, f"{lost}, so {verdict.reason}")
    if traces.unconfirmed and verdict.finding not in (NONE, INCONCLUSIVE):
        return Verdict(
            INCONCLUSIVE,
            f"there is an asymmetry, but nothing confirms {traces.unconfirmed}; run the guided "
            "examination, closing each eye when asked, or `gazed rig check` and --sides-checked",
        )
    return verdict


def analyse(traces: Traces) -> PalsyResult:
    """`traces` hold one examination, in degrees that no calibration has stretched."""
    quality, abduction, offset_ms = quality_of(traces), dict[str, AbductionReport](), None
    if problem := unusable(quality):
        verdict = Verdict(INCONCLUSIVE, problem)
    elif max(eye.span_deg or 0 for eye in quality.eyes.values()) < LEAST_SPAN_DEG:
        ignored = "the eyes did not follow the targets, so " * bool(traces.presentations)
        verdict = Verdict(INCONCLUSIVE, f"{ignored}there is too little movement; {REPEAT}")
    else:
        verdict, abduction, offset_ms = _judged(traces)
        verdict = _with_its_cause(verdict, traces, quality)

    speeds = {e: costa.mean_speed(t.times_s, t.degrees[:, 0]) for e, t in traces.eyes.items()}
    rule, notes = costa.verdict(speeds.get(LEFT), speeds.get(RIGHT)), list(traces.notes)
    notes += [f"The {EYES[eye]} eye was not examined." for eye in {RIGHT, LEFT} - speeds.keys()]
    if offset_ms and abs(offset_ms.value) > NOTED_OFFSET_MS and offset_ms.low * offset_ms.high > 0:
        late = f"{EYES[offset_ms.value > 0]} camera's stamps are {abs(offset_ms.value):.0f} ms late"
        notes.append(f"The {late}. That is allowed for.")
    if traces.unconfirmed:
        rule.finding = NONE if rule.finding == NONE else None
        notes.append("Left and right below are the rig's own names, and are not confirmed.")
    result = PalsyResult(
        input=traces.name,
        subject=traces.subject,
        finding=verdict.finding,
        reason=verdict.reason,
        notes=notes,
        examined=[EYES[eye] for eye in traces.eyes],
        abduction=abduction,
        left_camera_late_ms=offset_ms,
        costa=rule,
        quality=quality,
    )
    if abduction and UNKNOWN_DIRECTION not in (traces.unconfirmed or ""):
        _add_limits_and_dynamics(result, in_true_scale(traces))
    return result


def _add_limits_and_dynamics(result: PalsyResult, traces: Traces) -> None:
    for eye in traces.eyes:
        side = EYES[eye]
        weak = None if result.finding == INCONCLUSIVE else result.finding in (side, BOTH)
        result.limits[side] = limit_of(traces, eye, result.abduction[side].range_ratio, weak)
        if dynamics := dynamics_of(traces, eye):
            result.dynamics[side] = dynamics
            result.share_of_peak_velocity = share_of_peak(result.quality.rate_hz)


def combined(results: list[PalsyResult]) -> PalsyResult:
    """Two results, each of one eye."""
    if sorted(each.examined for each in results) != [["left"], ["right"]]:
        raise InputError("--combine takes two inputs: one of the right eye and one of the left")
    one, other = results
    if one.subject != other.subject:
        raise InputError(f"{one.input} and {other.input} are of different subjects")
    findings = {one.finding, other.finding}
    weightiest = min(findings, key=[*EYES, OTHER, INCONCLUSIVE, NONE].index)
    return structs.replace(
        one,
        input=f"{one.input} and {other.input}",
        finding=BOTH if findings == set(EYES) else weightiest,
        reason="; ".join(f"{each.examined[0]} eye: {each.reason}" for each in results),
        examined=list(EYES),
        abduction=one.abduction | other.abduction,
        limits=one.limits | other.limits,
        dynamics=one.dynamics | other.dynamics,
        costa=costa.verdict(None, None),
        quality=structs.replace(one.quality, eyes=one.quality.eyes | other.quality.eyes),
        notes=[
            "Each eye was recorded alone, and is compared with itself.",
            *dict.fromkeys(note for note in one.notes + other.notes if "not examined" not in note),
        ],
    )

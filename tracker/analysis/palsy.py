"""Is an eye slow or short when it turns outwards? docs/analysers.md gives the reasoning."""

import math
from typing import Any, NamedTuple

import numpy as np

from tracker.analysis import costa, ductions, movements
from tracker.analysis.ductions import Side
from tracker.analysis.estimates import Estimate, pooled, shown
from tracker.analysis.eye_traces import EyeTraces
from tracker.analysis.movements import Shifts
from tracker.analysis.verdicts import BOTH, INCONCLUSIVE, NONE, OTHER, Result
from tracker.core.arrays import Floats
from tracker.core.eyes import EYES

WAYS = (1, -1)  # the direction in which each eye abducts
LEAST_SEEN, NOISIEST_DEG, LEAST_SPAN_DEG = 0.5, 1.5, 5.0
# Of the abducting eye behind its fellow: what healthy eyes never reach, what its interval must
# clear, and what must be ruled out before they are called healthy.
LAG_S, SURE_LAG_S, MISSED_LAG_S = 0.011, 0.005, 0.028
YOKING_S = 0.003  # by which healthy eyes differ from one saccade to the next
LONGEST_LAG_S = 0.06  # an eye that is later still, or does not move at all, counts as this late
ONE_SIDED = 2.5  # times the lag in the other direction
LEAST_PLACES = 5
# Logarithms of the ratio between the two sides' range ratios, likewise.
SHORT, SURE_SHORT, MISSED_SHORT = 0.26, 0.15, 0.3
# The same for one eye alone: abduction against its own adduction.
SLOW_ALONE, SHORT_ALONE, SURE_ALONE, MISSED_ALONE = 0.3, 0.2, 0.1, 0.4
MAIN_SEQUENCE_DEG = 9.0  # peak velocity goes as size / (size + this)
REPEAT = "repeat it with wide, brisk looks to the left and right, five times each way"


class Verdict(NamedTuple):
    finding: str
    reason: str


def _outwards(shifts: Shifts, way: int, midline_deg: float) -> Shifts:
    """Shifts going `way`; if there are enough, only those that end on that side."""
    going = shifts.take(way * shifts.leading_deg > 0)
    middle = (going.start_deg + going.size_deg / 2).mean(axis=1)
    beyond = way * (middle - midline_deg) > 0
    exact = np.nan_to_num(going.arrival_error_s).max(axis=1) < SURE_LAG_S
    return going.take(beyond) if (beyond & exact).sum() >= 3 else going


def _lag(shifts: Shifts, abducting: int) -> Estimate | None:
    out, back = shifts.arrival_s[:, abducting], shifts.arrival_s[:, 1 - abducting]
    lags = (np.nan_to_num(out, nan=np.inf) - np.nan_to_num(back, nan=np.inf)).clip(
        -LONGEST_LAG_S, LONGEST_LAG_S
    )
    errors = np.hypot(*np.nan_to_num(shifts.arrival_error_s, nan=LONGEST_LAG_S / 5).T)
    return pooled(lags, np.hypot(errors, YOKING_S))


def _log_ratio(top: Floats, bottom: Floats) -> Floats:
    least = 0.02 * np.maximum(abs(top), abs(bottom))
    return np.log(np.maximum(top, least) / np.maximum(bottom, least))


def _beyond(estimate: Estimate | None, limit: float, sure: float) -> int:
    """1 or -1 if it is clearly past `limit` on that side of zero."""
    if estimate and abs(estimate.value) > limit:
        return int(estimate.low > sure) - int(estimate.high < -sure)
    return 0


def _within(estimate: Estimate | None, limit: float) -> bool:
    return estimate is not None and -limit < estimate.low and estimate.high < limit


def _deficit(eyes: list[int], what: str) -> Verdict:
    return Verdict(BOTH if len(eyes) == 2 else EYES[eyes[0]], what)


def _by_lag(lags: list[Estimate | None]) -> Verdict | None:
    late = [_beyond(lag, LAG_S, SURE_LAG_S) for lag in lags]
    sizes = [abs(lag.value) if lag else 0.0 for lag in lags]
    if sorted(late) == [-1, 1]:
        if max(sizes) < ONE_SIDED * min(sizes):
            return Verdict(OTHER, f"the {EYES[late.index(1)]} eye is late in both directions")
        late[int(np.argmin(sizes))] = 0
    if weak := [eye for eye in (0, 1) if late[eye] > 0]:
        return _deficit(weak, "abduction lags behind the other eye's adduction")
    if slow := [EYES[1 - eye] for eye in (0, 1) if late[eye] < 0]:
        return Verdict(OTHER, f"adduction is slow in the {' and the '.join(slow)} eye")
    return None


def _by_range(
    ratios: list[Estimate], bend: Estimate, lags: list[Estimate | None]
) -> Verdict | None:
    """`bend` is the sum of both sides' ratios, in which an unequal gain cancels."""
    values = [ratio.value for ratio in ratios]
    if max(values) > -math.log(movements.STAYS_PUT) and min(values) < math.log(movements.STAYS_PUT):
        return Verdict(OTHER, f"the {EYES[np.argmin(values)]} eye is still in both directions")
    short = [eye for eye in (0, 1) if values[eye] < bend.value / 3]
    right, left = lags
    # An eye that is late whichever way it goes bears out a shortfall too small to stand alone.
    lateness = right.minus(left) if right and left else None
    late_eye = {1: [0], -1: [1], 0: None}[
        _beyond(lateness and lateness._replace(error=lateness.error / 2), LAG_S, 0)
    ]
    if _beyond(bend, SHORT, SURE_SHORT) > 0:
        return Verdict(OTHER, "adduction falls short")
    if _beyond(bend, SHORT, SURE_SHORT) or (
        short == late_eye and _beyond(bend, SURE_SHORT, SURE_SHORT / 2) < 0
    ):
        return _deficit(short, "abduction falls short of the other eye's adduction")
    return None


def _judge_pair(lags: list[Estimate | None], sides: list[Side | None]) -> Verdict:
    ratios = [side.range_ratio for side in sides if side and side.range_ratio.size >= LEAST_PLACES]
    timed, ranged, bend = _by_lag(lags), None, None
    if len(ratios) == 2:
        bend = ratios[0].minus(ratios[1]._replace(value=-ratios[1].value))
        ranged = _by_range(ratios, bend, lags)
    # Timing names the eye whatever the gains are, so it comes first.
    if timed and (timed.finding != OTHER or not ranged):
        return timed
    if ranged:
        return ranged
    hints = any(lag and abs(lag.value) > LAG_S and _beyond(lag, 0, 0) for lag in lags)
    if all(_within(lag, MISSED_LAG_S) for lag in lags) or (
        _within(bend, MISSED_SHORT) and not hints
    ):
        return Verdict(NONE, "the eyes move together in both directions")
    if all(lags):
        return Verdict(INCONCLUSIVE, f"the movements are too few or too noisy to judge; {REPEAT}")
    return Verdict(INCONCLUSIVE, f"there is too little movement to one side; {REPEAT}")


def _pair(traces: EyeTraces, labels: Floats) -> tuple[Verdict, Result]:
    right, left = (traces.eyes[eye] for eye in (0, 1))
    shifts = movements.shifts_of(traces.times_s, [right, left], labels)
    rests = ductions.places(traces.times_s, [right[:, 0], left[:, 0]], labels)
    middle = ductions.midline(rests.mean(axis=1)) if len(rests) else 0.0
    lags, sides, measures = [], [], {}
    for eye, way in enumerate(WAYS):
        own, side = (
            _outwards(shifts, way, middle),
            ductions.side_of(rests[:, 0], rests[:, 1], way, traces.unevenness),
        )
        lags.append(_lag(own, eye))
        sides.append(side)
        peaks = pooled(_log_ratio(own.peak_deg_s[:, eye], own.peak_deg_s[:, 1 - eye]), 0.05)
        measures[EYES[eye]] = {
            "lag_ms": shown(lags[-1], lambda seconds: 1000 * seconds),
            "peak_velocity_ratio": shown(peaks, math.exp),
            "range_ratio": shown(side and side.range_ratio, math.exp),
            "misalignment_deg_per_10_deg": shown(side and side.crossing, lambda share: 10 * share),
        }
    return _judge_pair(lags, sides), measures


def _alone(traces: EyeTraces, labels: Floats) -> tuple[Verdict, Result]:
    ((eye, degrees),) = traces.eyes.items()
    shifts = movements.shifts_of(traces.times_s, [degrees], labels)
    sizes = abs(shifts.leading_deg)
    vigour = np.log(shifts.peak_deg_s[:, 0] * (sizes + MAIN_SEQUENCE_DEG) / sizes)
    errors = np.where(sizes > LEAST_SPAN_DEG, 0.1, 0.2)
    out, back = (
        pooled(vigour[going], errors[going])
        for going in (way * shifts.leading_deg > 0 for way in (WAYS[eye], -WAYS[eye]))
    )
    speed, reach = out.minus(back) if out and back else None, None
    if traces.target_x is not None:
        rests = ductions.places(traces.times_s, [degrees[:, 0], traces.target_x], labels)
        reach = ductions.reach_ratio(rests[:, 0], rests[:, 1], WAYS[eye], traces.unevenness)
    slow, short = _beyond(speed, SLOW_ALONE, SURE_ALONE), _beyond(reach, SHORT_ALONE, SURE_ALONE)
    verdict = Verdict(INCONCLUSIVE, f"the movements are too few or too noisy to judge; {REPEAT}")
    if (slow or short) < 0:
        verdict = _deficit(
            [eye], f"abduction is {'slower' if slow else 'shorter'} than its own adduction"
        )
    elif slow or short:
        verdict = Verdict(
            OTHER, f"adduction is {'slow' if slow else 'short'} in the {EYES[eye]} eye"
        )
    elif _within(speed, MISSED_ALONE):
        verdict = Verdict(NONE, "abduction matches the eye's own adduction")
    return verdict, {
        EYES[eye]: {
            "peak_velocity_ratio": shown(speed, math.exp),
            "range_ratio": shown(reach, math.exp),
        }
    }


def data_quality(traces: EyeTraces) -> Result:
    eyes = {}
    for eye, degrees in traces.eyes.items():
        x = degrees[np.isfinite(degrees[:, 0]), 0]
        noise = movements.noise_deg(degrees[:, 0])
        eyes[EYES[eye]] = {
            "seen_percent": 100 * len(x) / len(degrees),
            "noise_deg": noise if math.isfinite(noise) else None,
            "span_deg": float(np.ptp(np.percentile(x, [1, 99]))) if len(x) else None,
        }
    rate_hz = 1 / float(np.median(np.diff(traces.times_s)))
    start_s, end_s = traces.times_s[[0, -1]].tolist()
    return {"from_s": start_s, "to_s": end_s, "rate_hz": rate_hz, "eyes": eyes}


def unusable(quality: Result) -> str | None:
    for side, eye in quality["eyes"].items():
        if eye["seen_percent"] < 100 * LEAST_SEEN or eye["noise_deg"] is None:
            return (
                f"the {side} eye was seen in only {eye['seen_percent']:.0f}% of the samples; "
                "check its picture, or choose a better stretch"
            )
        if eye["noise_deg"] > NOISIEST_DEG:
            return f"the {side} eye's trace is too noisy; check its focus and light, and repeat"
    return None


def analyse(traces: EyeTraces) -> Result:
    quality, measures = data_quality(traces), dict[str, Any]()
    if problem := unusable(quality):
        verdict = Verdict(INCONCLUSIVE, problem)
    elif max(eye["span_deg"] for eye in quality["eyes"].values()) < LEAST_SPAN_DEG:
        verdict = Verdict(INCONCLUSIVE, f"there is too little movement; {REPEAT}")
    else:
        labels = movements.labels_of(traces.times_s, list(traces.eyes.values()))
        verdict, measures = (_pair if len(traces.eyes) == 2 else _alone)(traces, labels)
    speeds = {eye: costa.mean_speed(traces.times_s, xy[:, 0]) for eye, xy in traces.eyes.items()}
    rule = costa.verdict(speeds.get(1), speeds.get(0))
    notes = [
        *traces.notes,
        *(f"The {EYES[e]} eye was not examined." for e in {0, 1} - speeds.keys()),
    ]
    if traces.unconfirmed and verdict.finding not in (NONE, INCONCLUSIVE):
        verdict = Verdict(
            INCONCLUSIVE,
            f"there is an asymmetry, but nothing confirms {traces.unconfirmed}; run the guided "
            "examination, or `gazed rig check` and then give --sides-checked",
        )
    if traces.unconfirmed:
        rule["finding"] = NONE if rule["finding"] == NONE else None
        notes.append("Left and right below are the rig's own names, and are not confirmed.")
    return {
        "input": traces.name,
        "subject": traces.subject,
        **verdict._asdict(),
        "examined": [EYES[eye] for eye in traces.eyes],
        "abduction": measures,
        "costa": rule,
        "quality": quality,
        "notes": notes,
    }


def combined(one: Result, other: Result) -> Result:
    """Two results, each of one eye."""
    findings = {one["finding"], other["finding"]}
    finding = (
        BOTH
        if findings == set(EYES)
        else min(findings, key=[*EYES, OTHER, INCONCLUSIVE, NONE].index)
    )
    return {
        **one,
        "input": f"{one['input']} and {other['input']}",
        "finding": finding,
        "reason": "; ".join(
            f"{each['examined'][0]} eye: {each['reason']}" for each in (one, other)
        ),
        "examined": list(EYES),
        "abduction": one["abduction"] | other["abduction"],
        "costa": costa.verdict(None, None),
        "quality": one["quality"] | {"eyes": one["quality"]["eyes"] | other["quality"]["eyes"]},
        "notes": [
            "Each eye was recorded alone, and is compared with itself.",
            *dict.fromkeys(n for n in one["notes"] + other["notes"] if "not examined" not in n),
        ],
    }

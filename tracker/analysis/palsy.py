"""Is an eye slow or short when it turns outwards? docs/analysers.md gives the reasoning."""

import math
from typing import Any, NamedTuple

import numpy as np

from firmware_config.rig import EYES
from tracker.analysis import costa, ductions, movements
from tracker.analysis.ductions import Side
from tracker.analysis.estimates import Estimate, pooled, shown
from tracker.analysis.eye_traces import EyeTraces
from tracker.analysis.movements import Shifts
from tracker.arrays import Floats

NONE, BOTH, OTHER, INCONCLUSIVE = "none", "both", "other", "inconclusive"
WAYS = (1, -1)  # the direction in which each eye abducts
LEAST_SEEN, NOISIEST_DEG, LEAST_SPAN_DEG = 0.5, 1.5, 5.0
# Of the abducting eye behind its fellow: what healthy eyes never reach, what its interval must
# clear, and what must be ruled out before they are called healthy.
LAG_S, SURE_LAG_S, MISSED_LAG_S = 0.011, 0.005, 0.028
YOKING_S = 0.003  # by which healthy eyes differ from one saccade to the next
STAYED_S = 0.15  # the lag given to an eye that did not move at all
# Logarithms of the ratio between the two sides' range ratios, likewise.
SHORT, SURE_SHORT, MISSED_SHORT = 0.26, 0.15, 0.3
# The same for one eye alone: abduction against its own adduction.
SLOW_ALONE, SHORT_ALONE, SURE_ALONE, MISSED_ALONE = 0.3, 0.2, 0.1, 0.4
MAIN_SEQUENCE_DEG = 9.0  # peak velocity goes as size / (size + this)
REPEAT = "repeat it with wide, brisk looks to the left and right, five times each way"
WORDS = {
    NONE: "No abduction deficit was found.",
    "right": "The right eye shows an abduction deficit.",
    "left": "The left eye shows an abduction deficit.",
    BOTH: "Both eyes show an abduction deficit.",
    OTHER: "There is an asymmetry, but not that of a sixth nerve palsy.",
    INCONCLUSIVE: "Inconclusive.",
}

Result = dict[str, Any]


class Verdict(NamedTuple):
    finding: str
    reason: str


def _outwards(shifts: Shifts, way: int, midline_deg: float) -> Shifts:
    """Shifts going `way`; if there are enough, only those that end on that side."""
    going = shifts.take(way * shifts.leading_deg > 0)
    middle = (going.start_deg + going.size_deg / 2).mean(axis=1)
    beyond = way * (middle - midline_deg) > 0
    return going.take(beyond) if beyond.sum() >= 3 else going


def _lag(shifts: Shifts, abducting: int) -> Estimate | None:
    out, back = shifts.arrival_s[:, abducting], shifts.arrival_s[:, 1 - abducting]
    lags = np.where(np.isnan(out), STAYED_S, np.where(np.isnan(back), -STAYED_S, out - back))
    errors = np.hypot(*np.nan_to_num(shifts.arrival_error_s, nan=STAYED_S / 10).T)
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


def _judge_pair(lags: list[Estimate | None], sides: list[Side | None]) -> Verdict:
    late = [_beyond(lag, LAG_S, SURE_LAG_S) for lag in lags]
    weak = [eye for eye in (0, 1) if late[eye] > 0]
    # Under a weak muscle's slow start, its eye is also late when it comes back.
    values = [abs(lag.value) if lag else 0.0 for lag in lags]
    if sorted(late) == [-1, 1] and max(values) > 2.5 * min(values):
        late[int(np.argmin(values))], weak = 0, [eye for eye in weak if values[eye] == max(values)]
    if weak and -1 in late:
        return Verdict(OTHER, f"the {EYES[weak[0]]} eye is late, or still, in both directions")
    if weak:
        return _deficit(weak, "abduction lags behind the other eye's adduction")
    if slow := [EYES[1 - way] for way in (0, 1) if late[way] < 0]:
        return Verdict(OTHER, f"adduction is slow in the {' and the '.join(slow)} eye")
    right, left = sides
    kink = None
    if right and left:
        # A gain multiplies one side's ratio and divides the other's, so the product is free of it.
        kink = right.range_ratio.minus(left.range_ratio._replace(value=-left.range_ratio.value))
        ratios = right.range_ratio.value, left.range_ratio.value
        if (bent := _beyond(kink, SHORT, SURE_SHORT)) > 0:
            return Verdict(OTHER, "adduction falls short")
        if bent:
            short = [eye for eye in (0, 1) if ratios[eye] < kink.value / 3]
            return _deficit(short, "abduction falls short of the other eye's adduction")
        if max(ratios) > -math.log(movements.STAYS_PUT):
            return Verdict(OTHER, f"the {EYES[np.argmin(ratios)]} eye is still in both directions")
    if all(_within(lag, MISSED_LAG_S) for lag in lags) or _within(kink, MISSED_SHORT):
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
        own, side = _outwards(shifts, way, middle), ductions.side_of(rests[:, 0], rests[:, 1], way)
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
        reach = ductions.reach_ratio(rests[:, 0], rests[:, 1], WAYS[eye])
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

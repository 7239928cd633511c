"""Each pupil's light reflex, the difference between them, and any afferent defect."""

import math
import statistics
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from tracker.core.eyes import BOTH_EYES, EYES, LEFT, RIGHT
from tracker.exams.estimates import Estimate, Interval, interval, pooled
from tracker.exams.quality import UNNAMED, quality_of
from tracker.exams.reflex.lights import Light, lights_of
from tracker.exams.reflex.response import PupilTrace, Response
from tracker.exams.results import INCONCLUSIVE, Mark, Quality, Result, Verdict
from tracker.traces.recordings import UNKNOWN_EYE
from tracker.traces.traces import EyeTrace, Traces

REACTIVE, UNREACTIVE, UNEQUAL = "reactive", "unreactive", "unequal"
SLOWEST_RATE_HZ, LEAST_SAMPLES = 9.0, 15
UNEQUAL_BELOW = 0.6  # of the fellow's constriction
AFFERENT_BELOW = 0.75  # of the response to light in the other eye
REPEATS_WITHIN = 0.1  # as a logarithm: the spread of the pupillometer's constrictions
LEAST_CONSTRICTION = 0.02  # that a pupil is taken to make, so that a ratio exists
TORCH_LATE_S = 2.0  # after its cue
BEFORE_STEEPEST_S = 0.25  # where an onset that is not known is put
SURELY_LIGHT = 0.12  # a constriction that is taken for a reflex, when no onset is known


class Measures(Struct, kw_only=True):
    """Medians over the flashes. As a pupillometer has them, constriction's speeds are negative."""

    latency_s: float | None = None
    initial_mm: float | None = None
    least_mm: float | None = None
    constriction_percent: float | None = None
    mean_velocity_mm_s: float | None = None
    peak_velocity_mm_s: float | None = None
    dilation_mm_s: float | None = None
    t75_s: float | None = None


class Flash(Measures, kw_only=True):
    """One pupil's response to one light."""

    onset_s: float
    pupil: str
    lit: str  # right, left or both


class Afferent(Struct):
    left_to_right: Interval  # the response to light in the left eye, over that to the right's


class ReflexResult(Result, kw_only=True):
    """`finding` is reactive, unreactive, unequal, afferent-right, afferent-left or inconclusive."""

    quality: Quality
    latency_s: float | None = None  # these are `Measures`, as the mean of the eyes'
    initial_mm: float | None = None
    least_mm: float | None = None
    constriction_percent: float | None = None
    mean_velocity_mm_s: float | None = None
    peak_velocity_mm_s: float | None = None
    dilation_mm_s: float | None = None
    t75_s: float | None = None
    eyes: dict[str, Measures] = {}  # noqa: RUF012
    right_less_left: Measures | None = None
    afferent: Afferent | None = None
    flashes: list[Flash] = []  # noqa: RUF012

    def figures(self) -> list[str]:
        if self.constriction_percent is None:
            return []
        words = f"Constriction of {self.constriction_percent:.0f}%"
        if self.initial_mm:
            words += f", from {self.initial_mm:.1f} to {self.least_mm:.1f} mm"
        if self.peak_velocity_mm_s:
            words += f", at up to {-self.peak_velocity_mm_s:.1f} mm/s"
        return [words + (f", after {self.latency_s:.2f} s." if self.latency_s else ".")]

    def marks(self) -> list[Mark]:
        return [Mark(each.onset_s, each.onset_s, 0) for each in self.flashes if each.latency_s]


class _Trial(NamedTuple):
    light: Light
    responses: dict[int, Response]  # of the pupils that were seen


def _pupil(trace: EyeTrace) -> PupilTrace | None:
    sizes = trace.pupil_mm if trace.pupil_au is None else trace.pupil_au
    return (
        PupilTrace(trace.times_s, sizes, trace.period_s)
        if (sizes > 0).sum() >= LEAST_SAMPLES
        else None
    )


def _trials(lights: list[Light], pupils: dict[int, PupilTrace]) -> list[_Trial]:
    trials = []
    for light, next_s in zip(
        lights, [*(each.onset_s for each in lights[1:]), math.inf], strict=False
    ):
        responses = {}
        for eye, pupil in pupils.items():
            onset_s = light.onset_s
            if not light.timed:
                onset_s = (
                    pupil.steepest_s(
                        onset_s, onset_s + (TORCH_LATE_S if light.seconds else math.inf)
                    )
                    - BEFORE_STEEPEST_S
                )
            if response := pupil.response(onset_s, light.seconds, next_s):
                responses[eye] = response
        trials.append(_Trial(light, responses))
    return [each for each in trials if each.responses]


def _found_trials(
    traces: Traces, pupils: dict[int, PupilTrace], notes: list[str]
) -> list[_Trial] | None:
    """None if nothing says when a light came on, and no pupil shows it."""
    lights, sure = lights_of(traces)
    trials = _trials(lights, pupils)
    if sure:
        return trials
    if not (trials := [t for t in trials if any(r.start_s for r in t.responses.values())]):
        notes.append(
            "No onset is known, so the steepest constriction is measured, with no latency."
        )
        trials = _trials([Light(traces.span_s[0], 0.0, timed=False)], pupils)
    return [
        t for t in trials if max(r.constriction for r in t.responses.values()) > SURELY_LIGHT
    ] or None


def _flash(light: Light, eye: int, response: Response, in_mm: bool) -> Flash:
    flash = Flash(
        onset_s=light.onset_s,
        pupil=(*EYES, UNNAMED)[eye],
        lit="both" if light.eye is None else EYES[light.eye],
        latency_s=response.start_s - light.onset_s if response.start_s and light.timed else None,
        constriction_percent=100 * response.constriction,
        t75_s=response.t75_s,
    )
    if in_mm:
        flash.initial_mm, flash.least_mm = response.initial, response.least
        flash.mean_velocity_mm_s, flash.peak_velocity_mm_s = (
            response.mean_velocity,
            response.peak_velocity,
        )
        flash.dilation_mm_s = response.dilation_velocity
    return flash


def _known(rows: Iterable[Measures]) -> dict[str, list[float]]:
    every = list(rows)
    columns = {
        n: [v for row in every if (v := getattr(row, n)) is not None]
        for n in Measures.__struct_fields__
    }
    return {name: values for name, values in columns.items() if values}


def _log_constrictions(trials: list[_Trial], pupil: int, lit: int | None) -> Estimate | None:
    own = [
        t.responses[pupil].constriction
        for t in trials
        if t.light.eye == lit and pupil in t.responses
    ]
    return pooled(np.log(np.maximum(own, LEAST_CONSTRICTION)), REPEATS_WITHIN)


def _left_to_right(trials: list[_Trial]) -> Estimate | None:
    """As a logarithm. Within one pupil if it can be, so that a stiff iris cannot show."""
    pupils = (RIGHT, LEFT, BOTH_EYES)
    logs = {
        (p, lit): _log_constrictions(trials, p, lit) for p in pupils for lit in (RIGHT, LEFT, None)
    }
    within = [
        (max(left.value, right.value), left.plus(right.negated()))
        for pupil in pupils
        if (left := logs[pupil, LEFT]) and (right := logs[pupil, RIGHT])
    ]
    if within:
        return max(within)[1]
    # Behind opaque covers, each pupil is set against its own response when both eyes were lit.
    left, its, right, other = (logs[eye, lit] for eye in (LEFT, RIGHT) for lit in (eye, None))
    if left and its and right and other and min(its.value, other.value) > math.log(SURELY_LIGHT):
        shared = its.value - other.value  # of the same flashes, so their scatter cancels
        return left.plus(right.negated()).plus(Estimate(-shared, 0, 0))
    return None


def _judged(trials: list[_Trial], afferent: Estimate | None) -> Verdict:
    if not any(r.start_s for t in trials for r in t.responses.values()):
        return Verdict(UNREACTIVE, f"no constriction followed any of {len(trials)} flashes")
    if afferent:
        for side, ratio in (("left", afferent.negated()), ("right", afferent)):
            if ratio.exceeds(-math.log(AFFERENT_BELOW), 0):
                return Verdict(
                    f"afferent-{side}",
                    f"its response is {math.exp(-ratio.value):.0%} of the other eye's",
                )
    pairs = [
        [t.responses[e].constriction for e in (RIGHT, LEFT)]
        for t in trials
        if len(t.responses) == 2
    ]
    if pairs and min(shares := np.median(pairs, axis=0)) < UNEQUAL_BELOW * max(shares):
        sizes = "the right pupil constricts by {:.0%}, and the left by {:.0%}"
        return Verdict(UNEQUAL, sizes.format(*shares))
    if not any(each.light.timed for each in trials):
        return Verdict(REACTIVE, "a clear constriction was seen")
    answered = sum(any(r.start_s for r in t.responses.values()) for t in trials)
    return Verdict(REACTIVE, f"a constriction followed {answered} of {len(trials)} flashes")


def _measure(result: ReflexResult, traces: Traces, trials: list[_Trial]) -> None:
    result.flashes = [
        _flash(trial.light, eye, response, traces.eyes[eye].pupil_au is None)
        for trial in trials
        for eye, response in trial.responses.items()
    ]
    alike = [each for each in result.flashes if each.lit == "both"] or result.flashes
    for side in dict.fromkeys(each.pupil for each in alike):
        own = _known(each for each in alike if each.pupil == side)
        result.eyes[side] = Measures(**{n: statistics.median(v) for n, v in own.items()})
    both = _known(result.eyes.values())
    for name, values in both.items():
        setattr(result, name, statistics.mean(values))
    if list(result.eyes) == list(EYES):
        result.right_less_left = Measures(
            **{n: v[0] - v[1] for n, v in both.items() if len(v) == 2}
        )


def analyse(traces: Traces) -> ReflexResult:
    result = ReflexResult(
        input=traces.name,
        subject=traces.subject,
        finding=INCONCLUSIVE,
        reason="",
        notes=list(traces.notes),
        quality=quality_of(traces),
    )
    pupils = {eye: pupil for eye, trace in traces.eyes.items() if (pupil := _pupil(trace))}
    if not pupils:
        result.reason = "it has no pupil sizes; a table needs a column pupil_mm"
    elif not result.quality.rate_hz >= SLOWEST_RATE_HZ:
        result.reason = f"it needs at least {SLOWEST_RATE_HZ + 1:.0f} samples a second"
    elif (trials := _found_trials(traces, pupils, result.notes)) is None:
        result.reason = "nothing says when a light came on, and no pupil shows it; give --onset"
    elif not trials:
        result.reason = (
            "the pupil was lost, or the eye shut, at every flash; repeat without blinking"
        )
    else:
        _measure(result, traces, trials)
        afferent = _left_to_right(trials)
        result.finding, result.reason = _judged(trials, afferent)
        if ratio := interval(afferent, math.exp):
            result.afferent = Afferent(ratio)
        if not afferent:
            result.notes.append(
                "An afferent defect was not looked for; that needs light in each eye alone."
            )
        elif (
            result.finding == REACTIVE
            and traces.presentations
            and all(len(t.responses) == 2 for t in trials)
        ):
            result.notes.append(
                "The cameras cannot tell if the covers were on; a defect shows only if so."
            )
        if UNKNOWN_EYE in (traces.unconfirmed or "") and len(pupils) == 2:
            result.notes.append(
                "The right and left pupils are the rig's own names, and are not confirmed."
            )
            if result.finding == UNEQUAL:
                result.reason = "one constricts by {:.0f}%, and the other by {:.0f}%".format(
                    *sorted(each.constriction_percent or 0 for each in result.eyes.values())
                )
    return result

"""Which way the eyes beat and how fast, in each thing that they were shown."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from tracker.core.arrays import Floats
from tracker.core.targets import PEN
from tracker.exams.nystagmus import HOLDING, OPTOKINETIC
from tracker.exams.nystagmus.beats import Beats, beats_of
from tracker.exams.quality import LEAST_SEEN_PERCENT, noise_deg, quality_of, unusable
from tracker.exams.results import INCONCLUSIVE, NONE, Mark, Quality, Result
from tracker.exams.true_scale import in_true_scale
from tracker.traces.recordings import UNKNOWN_DIRECTION
from tracker.traces.traces import EyeTrace, Traces

WAYS = (("left", "right"), ("down", "up"))  # by axis
SETTLED_S = 0.5
WINDOW_S = 10.0  # over which clinicians take the peak
LEAST_BEATING_S, LEAST_BEATS = 2.0, 5  # within one window
MOSTLY = 0.4  # of a short stretch, which a single train may fill instead
SHORTEST_S = 0.8  # that could hold a train, at the usual four beats a second
SLOWEST_RATE_HZ = 20.0  # below this, a quick phase is no quicker than a slow one
MOST_NOISE_DEG = 0.6  # that leaves a usual beat, of 2° or so, in view
PEAK_BEATS = 3  # in a row, over which the peak velocity is a median
WHOLE = "throughout"
OUTWARDS = {"right": "right", "left": "left", "top": "up", "bottom": "down"}


class Beating(Struct, kw_only=True):
    """In one stretch. `finding` is the way of the quick phases, and speeds have no sign."""

    finding: str
    slow_phase_deg_s: float | None = None  # the median; with no nystagmus, the eye's drift
    peak_slow_phase_deg_s: float | None = None
    frequency_hz: float | None = None
    amplitude_deg: float | None = None
    beats: int = 0
    gain: float | None = None  # against the stripes


class SlowPhase(Struct):
    start_s: float
    end_s: float
    axis: str  # x or y
    velocity_deg_s: float  # to the right, or upwards


class NystagmusResult(Result, kw_only=True):
    """`finding` is left, right, up, down, none or inconclusive. Stripes do not count towards it."""

    quality: Quality
    kind: str | None = None  # spontaneous or gaze-evoked, where the targets show which
    slow_phase_deg_s: float | None = None
    peak_slow_phase_deg_s: float | None = None
    frequency_hz: float | None = None
    amplitude_deg: float | None = None
    conditions: dict[str, Beating] = {}  # noqa: RUF012
    slow_phases: list[SlowPhase] = []  # noqa: RUF012

    def figures(self) -> list[str]:
        found = []
        if self.frequency_hz:
            found.append(
                f"Slow phases of {self.slow_phase_deg_s:.1f}°/s, and "
                f"{self.peak_slow_phase_deg_s:.1f} at their peak; {self.frequency_hz:.1f} beats a "
                f"second, of {self.amplitude_deg:.1f}°."
            )
        for name, each in self.conditions.items():
            if name.startswith("stripes") and each.finding != INCONCLUSIVE:
                followed = f"a gain of {each.gain:z.2f}" if each.gain else "no nystagmus"
                found.append(f"With {name}: {followed}.")
        return found

    def marks(self) -> list[Mark]:
        return [Mark(each.start_s, each.end_s, "xy".index(each.axis)) for each in self.slow_phases]


class _Train(NamedTuple):
    way: str
    axis: int
    beats: Beats

    @property
    def travel_deg(self) -> float:
        return float(self.beats.amplitude_deg.sum())


def _persists(beats: Beats, seen_s: float) -> bool:
    total_s = np.append(0, np.cumsum(beats.next_s - beats.start_s))
    first, after = (
        np.arange(len(beats.start_s)),
        np.searchsorted(beats.start_s, beats.start_s + WINDOW_S),
    )
    dense = (total_s[after] - total_s[first] >= LEAST_BEATING_S) & (after - first >= LEAST_BEATS)
    return bool(dense.any() or total_s[-1] > MOSTLY * seen_s)


def _seen_s(trace: EyeTrace) -> float:
    return trace.valid.sum() * trace.period_s if trace.valid.sum() > 2 else 0.0


def _trains(trace: EyeTrace) -> list[_Train]:
    """The strongest first."""
    trains = [
        _Train(way, axis, beats)
        for axis in range(1 + trace.has_y)
        for way, beats in zip(
            WAYS[axis], beats_of(trace.times_s, trace.degrees[:, axis], trace.period_s), strict=True
        )
        if _persists(beats, _seen_s(trace))
    ]
    return sorted(trains, key=lambda train: -train.travel_deg)


def _drift_deg_s(trace: EyeTrace) -> float:
    lag = max(round(0.1 / trace.period_s), 1)
    steps: Floats = (trace.degrees[lag:] - trace.degrees[:-lag]) / (lag * trace.period_s)
    return float(
        np.linalg.norm([np.median(s[np.isfinite(s)]) for s in steps.T if np.isfinite(s).any()])
    )


def _beating(traces: Traces, start_s: float, end_s: float) -> tuple[Beating, list[_Train]]:
    """In the eye that shows it best, since it may be in one alone."""
    own = [t.take((t.times_s >= start_s) & (t.times_s <= end_s)) for t in traces.eyes.values()]
    if not (own := [trace for trace in own if _seen_s(trace) >= SHORTEST_S]):
        return Beating(finding=INCONCLUSIVE), []
    trains = max(map(_trains, own), key=lambda found: found[0].travel_deg if found else 0)
    if not trains:
        best = max(own, key=_seen_s)
        clear = noise_deg(best.degrees[:, 0]) < MOST_NOISE_DEG
        if not clear or 100 * _seen_s(best) < LEAST_SEEN_PERCENT * (end_s - start_s):
            return Beating(finding=INCONCLUSIVE), []
        return Beating(finding=NONE, slow_phase_deg_s=_drift_deg_s(best)), []
    beats = trains[0].beats
    speeds = abs(beats.velocity_deg_s)
    running = np.median(np.lib.stride_tricks.sliding_window_view(speeds, PEAK_BEATS), axis=1)
    beating = Beating(
        finding=trains[0].way,
        slow_phase_deg_s=float(np.median(speeds)),
        peak_slow_phase_deg_s=float(running.max()),
        frequency_hz=float(1 / np.mean(beats.next_s - beats.start_s)),
        amplitude_deg=float(np.median(beats.amplitude_deg)),
        beats=len(speeds),
    )
    return beating, trains


def _stretches(traces: Traces) -> Iterator[tuple[str, float, float, float | None]]:
    """Each one's name, start and end, and the velocity of any stripes."""
    shown = [each for each in traces.presentations if each.target.purpose in (HOLDING, OPTOKINETIC)]
    for target, start_s, end_s in shown:
        name = target.name.removeprefix(PEN)
        yield name, start_s + SETTLED_S, min(end_s, traces.span_s[1]), target.stripes_deg_s
    if not shown:
        yield WHOLE, *traces.span_s, None


def _conclude(result: NystagmusResult, held: dict[str, Beating]) -> None:
    beating = {name: each for name, each in held.items() if each.beats}
    if not beating:
        if unseen := [name for name, each in held.items() if each.finding == INCONCLUSIVE]:
            result.reason = unusable(result.quality) or (
                f"the trace is too short, broken or noisy to rule it out ({', '.join(unseen)}); "
                "check the picture, and record for longer"
            )
        elif not held:
            result.reason = "only the stripes were shown; repeat it from the start"
        else:
            result.finding, result.reason = NONE, "no train of slow and quick phases was seen"
            result.slow_phase_deg_s = next(iter(held.values())).slow_phase_deg_s
        return
    name = (
        "centre"
        if "centre" in beating
        else max(beating, key=lambda n: beating[n].slow_phase_deg_s or 0)
    )
    main = beating[name]
    result.finding, result.reason = main.finding, f"{main.beats} beats were seen"
    result.slow_phase_deg_s, result.peak_slow_phase_deg_s = (
        main.slow_phase_deg_s,
        main.peak_slow_phase_deg_s,
    )
    result.frequency_hz, result.amplitude_deg = main.frequency_hz, main.amplitude_deg
    if name == "centre":
        result.kind = "spontaneous"
        result.reason += " straight ahead, so it is spontaneous"
    elif name != WHOLE:
        outwards = all(each.finding == OUTWARDS.get(place) for place, each in beating.items())
        result.kind = "gaze-evoked" if outwards else None
        places = " and ".join(beating)
        result.reason = (
            f"it shows only in gaze to the {places}"
            + ", and beats that way, so it is gaze-evoked" * outwards
        )


def analyse(traces: Traces) -> NystagmusResult:
    traces = in_true_scale(traces)
    result = NystagmusResult(
        input=traces.name,
        subject=traces.subject,
        finding=INCONCLUSIVE,
        reason="",
        notes=list(traces.notes),
        quality=quality_of(traces),
    )
    if not result.quality.rate_hz >= SLOWEST_RATE_HZ:
        result.reason = f"it needs at least {SLOWEST_RATE_HZ:.0f} samples a second"
        return result
    held = {}
    for name, start_s, end_s, stripes_deg_s in _stretches(traces):
        beating, trains = _beating(traces, start_s, end_s)
        result.conditions[name] = beating
        if not stripes_deg_s:
            held[name] = beating
        elif trains and trains[0].axis == 0:
            beating.gain = float(np.median(trains[0].beats.velocity_deg_s)) / stripes_deg_s
        for train in trains:
            rows = zip(
                train.beats.start_s, train.beats.end_s, train.beats.velocity_deg_s, strict=True
            )
            result.slow_phases += [
                SlowPhase(float(a), float(b), "xy"[train.axis], float(v)) for a, b, v in rows
            ]
        if name == WHOLE and trains[1:]:
            result.notes.append(
                f"It also beats {' and '.join(each.way for each in trains[1:])}, less strongly."
            )
    _conclude(result, held)
    if not all(eye.has_y or not eye.valid.any() for eye in traces.eyes.values()):
        result.notes.append("There is no y column, so a vertical nystagmus was not looked for.")
    if UNKNOWN_DIRECTION in (traces.unconfirmed or "") and result.finding != INCONCLUSIVE:
        if traces.presentations and not result.frequency_hz:
            result.finding, result.reason = (
                INCONCLUSIVE,
                "the eyes did not follow the targets; repeat",
            )
        elif result.frequency_hz:
            result.reason = (
                f"there is a nystagmus, which beats {result.finding} by the rig's own directions, "
                f"but nothing confirms {UNKNOWN_DIRECTION}; run the guided examination, or "
                "`gazed rig check` and --sides-checked"
            )
            result.finding = INCONCLUSIVE
    return result

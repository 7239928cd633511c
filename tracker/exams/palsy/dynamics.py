"""Saccades and pursuit, from whatever horizontal steps and sweeps the target made."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from tracker.core.arrays import Floats
from tracker.core.events import Event
from tracker.events.saccades import FIXATION, PURSUIT
from tracker.exams.estimates import Interval, interval, pooled
from tracker.exams.palsy.measures import MAIN_SEQUENCE_DEG
from tracker.traces.events import Events, detect_events
from tracker.traces.traces import TargetTrace, Traces

LEAST_STEP_DEG, LEVEL_DEG = 3.0, 1.0
STEP_DEG_S = 100.0  # a target that moves faster has jumped
LATENCY_S = (0.08, 0.7)  # an earlier saccade was a guess
PRIMARY = 0.3  # of the step, which the first real saccade makes at least
SWEEP_DEG_S, LEAST_SWEEP_S, CAUGHT_UP_S = (4.0, 60.0), 0.8, 0.4
STANDARD_DEG = 15.0  # the size at which peak velocity is given
# For each rate in Hz, the share of the peak velocity at 500 Hz that is still measured in saccades
# of 10° or more. From `python -m benchmarks frame-rate`.
PEAK_SHARES = {30: 0.57, 60: 0.76, 100: 0.83, 250: 1.0}
# How far single measures scatter, at the least.
LATENCY_SPREAD_S, GAIN_SPREAD, PEAK_SPREAD = 0.01, 0.03, 0.05


class Dynamics(Struct):
    """One eye's, in one direction."""

    latency_ms: Interval | None
    gain: Interval | None
    peak_velocity_at_15_deg_s: Interval | None
    pursuit_gain: Interval | None
    main_sequence: list[tuple[float, float]]  # each saccade's size and peak velocity


class _Move(NamedTuple):
    start_s: float
    end_s: float
    size_deg: float


def share_of_peak(rate_hz: float) -> float:
    return float(np.interp(math.log(rate_hz), np.log([*PEAK_SHARES]), [*PEAK_SHARES.values()]))


def _steps_and_sweeps(target: TargetTrace) -> tuple[list[_Move], list[_Move]]:
    shown = np.isfinite(target.degrees[:, 0])
    times_s, degrees = target.times_s[shown], np.nan_to_num(target.degrees[shown])
    (across, up), seconds = np.diff(degrees, axis=0).T, np.diff(times_s).clip(1e-6)
    level, speeds = abs(up) < LEVEL_DEG, abs(across) / seconds
    jumps = np.flatnonzero(level & (abs(across) > LEAST_STEP_DEG) & (speeds > STEP_DEG_S))
    steps = [_Move(times_s[row + 1], times_s[row + 1], across[row]) for row in jumps]
    ways = np.sign(across) * level * (speeds > SWEEP_DEG_S[0]) * (speeds < SWEEP_DEG_S[1])
    edges = np.flatnonzero(np.diff(ways, prepend=np.nan, append=np.nan))
    sweeps = [
        _Move(times_s[first], times_s[last], degrees[last, 0] - degrees[first, 0])
        for first, last in itertools.pairwise(edges)
        if ways[first] and times_s[last] - times_s[first] > LEAST_SWEEP_S
    ]
    return steps, sweeps


def _primaries(saccades: list[Event], steps: list[_Move]) -> Iterator[tuple[float, ...]]:
    """For each step that was answered: its latency, gain, size and peak velocity."""
    starts_s = np.array([each.start_s for each in saccades])
    for step in steps:
        for each in saccades[
            slice(*np.searchsorted(starts_s, [step.start_s, step.start_s + LATENCY_S[1]]))
        ]:
            size_deg = (each.end_x_deg or 0) - (each.start_x_deg or 0)
            if abs(gain := size_deg / step.size_deg) > PRIMARY:
                if gain > 0 and (latency_s := each.start_s - step.start_s) > LATENCY_S[0]:
                    yield latency_s, gain, abs(size_deg), each.peak_velocity_deg_s or math.nan
                break


def _pursuit_gain(found: Events, target: TargetTrace, sweep: _Move) -> float:
    """The travel between saccades, over the target's in the same time."""
    rows = slice(*np.searchsorted(found.times_s, [sweep.start_s + CAUGHT_UP_S, sweep.end_s]))
    smooth = np.isin(found.labels[rows], (FIXATION, PURSUIT))
    moves = np.diff(found.degrees[rows, 0]), np.diff(target.at(found.times_s[rows])[:, 0])
    kept = smooth[1:] & smooth[:-1] & np.isfinite(moves[0] + moves[1])
    wanted_deg = moves[1][kept].sum()
    return (
        float(moves[0][kept].sum() / wanted_deg) if wanted_deg / sweep.size_deg > 0.3 else math.nan
    )


def _dynamics(
    found: Events, target: TargetTrace, steps: list[_Move], sweeps: list[_Move]
) -> Dynamics:
    saccades = [each for each in found.events if each.label == "saccade"]
    rows: Floats = np.reshape([*_primaries(saccades, steps)], (-1, 4))
    latencies_s, gains, sizes_deg, peaks = rows.T
    standard = STANDARD_DEG / (STANDARD_DEG + MAIN_SEQUENCE_DEG)
    at_standard = peaks * standard * (sizes_deg + MAIN_SEQUENCE_DEG) / sizes_deg
    return Dynamics(
        interval(pooled(1000 * latencies_s, 1000 * LATENCY_SPREAD_S)),
        interval(pooled(gains, GAIN_SPREAD)),
        interval(pooled(np.log(at_standard), PEAK_SPREAD), math.exp),
        interval(pooled(np.array([_pursuit_gain(found, target, s) for s in sweeps]), GAIN_SPREAD)),
        [(size, peak) for size, peak in rows[np.isfinite(peaks), 2:].tolist()],
    )


def dynamics_of(traces: Traces, eye: int) -> dict[str, Dynamics]:
    """Rightwards and leftwards. Empty unless the target's place is known."""
    if not traces.target or not any(moves := _steps_and_sweeps(traces.target)):
        return {}
    found = detect_events(traces, eye)
    return {
        name: _dynamics(
            found, traces.target, *([m for m in kind if way * m.size_deg > 0] for kind in moves)
        )
        for name, way in (("rightwards", 1), ("leftwards", -1))
    }

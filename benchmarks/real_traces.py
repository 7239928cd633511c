"""Healthy volunteers' traces, with modelled deficits and a rig's faults laid over them."""

import csv
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from tracker.core.arrays import Floats
from tracker.core.eyes import LEFT
from tracker.simulation.movements import minimum_jerk
from tracker.traces.reading import read_traces
from tracker.traces.traces import EyeTrace, Traces

PIECE_S = 30.0
SLIP_DEG = 11.0  # what 2 mm looks like
Muscle = Callable[[Floats, float], Floats]  # from a healthy position, growing its way, and a period


def healthy_traces(data: Path) -> list[Traces]:
    """Long recordings are also cut into pieces, as short as an examination."""
    whole = [
        replace(read_traces(index.parent / row["file"]), subject=row["subject"] or row["file"])
        for index in sorted(data.glob("gaze/healthy-*/index.csv"))
        for row in csv.DictReader(index.read_text().splitlines())
    ]
    return whole + [
        traces.between(start, start + PIECE_S)
        for traces in whole
        for start in np.arange(0, traces.span_s[1] - PIECE_S, PIECE_S)
    ]


def changed(traces: Traces, eye: int, change: Callable[[EyeTrace], Floats]) -> Traces:
    """With new degrees for one eye."""
    trace = traces.eyes[eye]
    return replace(traces, eyes=traces.eyes | {eye: replace(trace, degrees=change(trace))})


def with_gain(traces: Traces, eye: int, gain: float) -> Traces:
    return changed(traces, eye, lambda trace: trace.degrees * gain)


def lagging(short: float, lag_s: float) -> Muscle:
    """It falls short on its side, and lags whenever it pulls."""

    def muscle(x: Floats, period_s: float) -> Floats:
        moved, kept = (x - short * x.clip(0)).tolist(), lag_s / (lag_s + period_s)
        for index in range(1, len(moved)):
            moved[index] -= kept * max(moved[index] - moved[index - 1], 0)
        return np.array(moved)

    return muscle


def lagging_on_its_side(short: float, lag_s: float) -> Muscle:
    """It lags only on its own side, but there both going and coming."""

    def muscle(x: Floats, period_s: float) -> Floats:
        kept = lag_s / (lag_s + period_s)
        return x.clip(None, 0) + lfilter([1 - kept], [1, -kept], (1 - short) * x.clip(0))

    return muscle


def slowed(short: float, fastest_deg_s: float) -> Muscle:
    """It falls short on its side, and cannot pull faster than a limit."""

    def muscle(x: Floats, period_s: float) -> Floats:
        moved = (x - short * x.clip(0)).tolist()
        for index in range(1, len(moved)):
            moved[index] = min(moved[index], moved[index - 1] + fastest_deg_s * period_s)
        return np.array(moved)

    return muscle


def weakened(traces: Traces, eye: int, direction: int, muscle: Muscle) -> Traces:
    """`muscle` is the one that pulls `eye` in `direction`."""

    def change(trace: EyeTrace) -> Floats:
        found, times_s = trace.valid, trace.times_s
        x = np.interp(times_s, times_s[found], direction * trace.degrees[found, 0])
        # The tracker's noise is no part of the eye's movement, so it is taken off and put back.
        reach = max(round(0.005 / trace.period_s), 1)
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, reach, "edge"), 2 * reach + 1)
        clean, degrees = np.median(windows, axis=1), trace.degrees.copy()
        degrees[found, 0] = direction * (muscle(clean, trace.period_s) + x - clean)[found]
        return degrees

    return changed(traces, eye, change)


def stamped_late(traces: Traces, eye: int, late_s: float) -> Traces:
    trace = traces.eyes[eye]
    return replace(traces, eyes=traces.eyes | {eye: replace(trace, times_s=trace.times_s + late_s)})


def dropping(traces: Traces, eye: int, share: float, rng: np.random.Generator) -> Traces:
    trace = traces.eyes[eye]
    kept = rng.random(len(trace.times_s)) >= share
    return replace(traces, eyes=traces.eyes | {eye: trace.take(kept)})


def displaced(
    traces: Traces, eyes: list[int], by_deg: Floats, at_s: float, over_s: float
) -> Traces:
    """As when the headset slips, or the head turns while the eyes hold their target."""

    def change(trace: EyeTrace) -> Floats:
        done = np.vectorize(minimum_jerk)((trace.times_s - at_s) / over_s)
        return trace.degrees + done[:, None] * by_deg

    for eye in eyes:
        traces = changed(traces, eye, change)
    return traces


def without_y(traces: Traces) -> Traces:
    for eye in traces.eyes:
        traces = changed(traces, eye, lambda trace: trace.degrees * (1, np.nan))
    return traces


def faults(rng: np.random.Generator) -> dict[str, Callable[[Traces], Traces]]:
    """Each call of a fault draws its camera, time and direction afresh."""

    def camera() -> int:
        return int(rng.integers(2))

    def moved(traces: Traces, eyes: list[int], size_deg: float, over_s: float) -> Traces:
        (start_s, end_s), turn = traces.span_s, rng.normal(np.pi * rng.integers(2), 0.4)
        by_deg = size_deg * np.array([np.cos(turn), np.sin(turn)])
        return displaced(
            traces, eyes, by_deg, start_s + rng.uniform(0.2, 0.8) * (end_s - start_s), over_s
        )

    return {
        "none": lambda traces: traces,
        "a camera 10 ms late": lambda traces: stamped_late(traces, camera(), 0.010),
        "15 ms late": lambda traces: stamped_late(traces, camera(), 0.015),
        "30 ms late": lambda traces: stamped_late(traces, camera(), 0.030),
        "100 ms late": lambda traces: stamped_late(traces, camera(), 0.100),
        "30 ms late, no y": lambda traces: stamped_late(without_y(traces), camera(), 0.030),
        "a camera drops 20%": lambda traces: dropping(traces, camera(), 0.2, rng),
        "drops 30%": lambda traces: dropping(traces, camera(), 0.3, rng),
        "a camera slips 2 mm": lambda traces: moved(traces, [camera()], SLIP_DEG, 0.1),
        "both slip 2 mm": lambda traces: moved(traces, [0, LEFT], SLIP_DEG, 0.1),
        "the head turns 6°": lambda traces: moved(traces, [0, LEFT], 6.0, 0.5),
    }

"""The palsy finding beside Costa's rule: on real healthy traces, and with a muscle weakened."""

import collections
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from benchmarks.peers import Setup
from benchmarks.scoring import print_table
from tracker.analysis.eye_traces import EyeTraces, from_csv
from tracker.analysis.palsy import WAYS, analyse
from tracker.analysis.verdicts import INCONCLUSIVE, NONE, OTHER
from tracker.core.eyes import EYES
from tracker.simulation.conditions import LAG_S, MODERATE

PIECE_S = 30.0
SEVERITIES = (0.1, 0.15, 0.2, MODERATE, 0.5, 1.0)


def healthy_traces(data: Path) -> list[EyeTraces]:
    """Long recordings are also cut into pieces, as short as an examination."""
    whole = [from_csv(path) for path in sorted(data.glob("gaze/healthy-*/recordings/*.csv"))]
    return whole + [
        traces.between(start, start + PIECE_S)
        for traces in whole
        for start in np.arange(0, traces.times_s[-1] - PIECE_S, PIECE_S)
    ]


def with_gain(traces: EyeTraces, eye: int, gain: float) -> EyeTraces:
    return replace(traces, eyes=traces.eyes | {eye: traces.eyes[eye] * gain})


def weakened(
    traces: EyeTraces, eye: int, way: int, short: float, lag_s: float, by_field: bool = False
) -> EyeTraces:
    """One eye falls `short` on the side `way`, and lags when it moves that way.

    With `by_field` it lags instead whenever it is on that side, going or coming.
    """
    x, times_s = way * traces.eyes[eye][:, 0], traces.times_s
    found, period_s = np.isfinite(x), np.median(np.diff(times_s))
    x = np.interp(times_s, times_s[found], x[found])
    # The tracker's noise is no part of the eye's movement, so it is taken off and put back.
    reach = max(round(0.005 / period_s), 1)
    clean = np.median(
        np.lib.stride_tricks.sliding_window_view(np.pad(x, reach, "edge"), 2 * reach + 1), axis=1
    )
    kept = lag_s / (lag_s + period_s)
    if by_field:
        moved = clean.clip(None, 0) + lfilter([1 - kept], [1, -kept], (1 - short) * clean.clip(0))
    else:
        moved = (clean - short * clean.clip(0)).tolist()
        for index in range(1, len(moved)):
            moved[index] -= kept * max(moved[index] - moved[index - 1], 0)
    degrees = traces.eyes[eye].copy()
    degrees[found, 0] = way * (moved + x - clean)[found]
    return replace(traces, eyes=traces.eyes | {eye: degrees})


def tally(name: str, cases: list[tuple[EyeTraces, str]]) -> list[object]:
    counts: collections.Counter[str] = collections.Counter()
    for traces, truth in cases:
        result = analyse(traces)
        found = result["finding"]
        counts[
            "right"
            if found == truth
            else found
            if found in (INCONCLUSIVE, NONE, OTHER)
            else "palsy"
        ] += 1
        counts["costa"] += result["costa"]["finding"] == (NONE if truth == OTHER else truth)
    kinds = "right", INCONCLUSIVE, NONE, OTHER, "palsy", "costa"
    return [name, len(cases), *(f"{100 * counts[kind] / len(cases):.0f}" for kind in kinds)]


HEADER = [
    "",
    "cases",
    "correct",
    "inconclusive",
    "wrongly none",
    "wrongly other",
    "a wrong palsy",
    "Costa correct",
]


def _rows(healthy: list[EyeTraces]) -> Iterator[list[object]]:
    each = [(traces, eye) for traces in healthy for eye in (0, 1)]
    lag_s = MODERATE * LAG_S
    yield tally("healthy", [(traces, NONE) for traces in healthy])
    yield tally(
        "one eye's gain 25% off",
        [(with_gain(t, e, g), NONE) for t, e in each for g in (0.75, 1.25)],
    )
    for severity in SEVERITIES:
        name = f"abduction {severity:.0%} short, {1000 * severity * LAG_S:.0f} ms late"
        yield tally(
            name, [(weakened(t, e, WAYS[e], severity, severity * LAG_S), EYES[e]) for t, e in each]
        )
    weak = [(weakened(t, e, WAYS[e], MODERATE, lag_s, True), EYES[e]) for t, e in each]
    yield tally("30% and 35 ms, late anywhere on that side", weak)
    yield tally(
        "adduction 35 ms late", [(weakened(t, e, -WAYS[e], 0, lag_s), OTHER) for t, e in each]
    )


def palsy(setup: Setup) -> None:
    print_table("Real traces, %", HEADER, _rows(healthy_traces(setup.data)))

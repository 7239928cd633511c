"""The palsy finding on real healthy traces: as they are, with a weak muscle, and with faults."""

import collections
import itertools
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from benchmarks import real_traces as real
from benchmarks.peers import Setup
from benchmarks.scoring import cell, print_table
from tracker.core.eyes import EYES, OUTWARDS
from tracker.exams.palsy import decision, measures
from tracker.exams.palsy.analysis import PalsyResult, analyse
from tracker.exams.palsy.decision import BOTH, OTHER, Norms
from tracker.exams.palsy.measures import BothEyes
from tracker.exams.results import INCONCLUSIVE, NONE
from tracker.simulation.conditions import LAG_S, MODERATE
from tracker.traces.traces import Traces

SEVERITIES = (0.1, 0.15, 0.2, MODERATE, 0.5, 1.0)
HEADER = ["", "cases", "correct", "inconclusive", "wrongly none", "wrongly other"]
HEADER += ["a wrong palsy", "Costa correct"]
Case = tuple[Traces, str]  # with the right finding


def tally(name: str, results: Iterable[tuple[PalsyResult, str]]) -> list[object]:
    counts, cases = collections.Counter[str](), 0
    for result, truth in results:
        wrong = result.finding if result.finding in (INCONCLUSIVE, NONE, OTHER) else "palsy"
        counts["right" if result.finding == truth else wrong] += 1
        counts["costa"] += result.costa.finding == (NONE if truth == OTHER else truth)
        cases += 1
    kinds = "right", INCONCLUSIVE, NONE, OTHER, "palsy", "costa"
    return [name, cases, *(f"{100 * counts[kind] / cases:.0f}" for kind in kinds)]


def weak(healthy: list[Traces], muscle: real.Muscle, abductor: bool = True) -> list[Case]:
    """Each trace twice, once with each eye weakened."""
    way = 1 if abductor else -1
    return [
        (real.weakened(traces, eye, way * OUTWARDS[eye], muscle), EYES[eye] if abductor else OTHER)
        for traces in healthy
        for eye in (0, 1)
    ]


def _conditions(healthy: list[Traces]) -> Iterator[tuple[str, list[Case]]]:
    lag_s = MODERATE * LAG_S
    yield "healthy", [(traces, NONE) for traces in healthy]
    gains = [(real.with_gain(t, e, g), NONE) for t in healthy for e in (0, 1) for g in (0.75, 1.25)]
    yield "one eye's gain 25% off", gains
    for severity in SEVERITIES:
        name = f"abduction {severity:.0%} short, {1000 * severity * LAG_S:.0f} ms late"
        yield name, weak(healthy, real.lagging(severity, severity * LAG_S))
    anywhere = real.lagging_on_its_side(MODERATE, lag_s)
    yield "30% and 35 ms, late anywhere on that side", weak(healthy, anywhere)
    yield "30% short, and no faster than 160°/s", weak(healthy, real.slowed(MODERATE, 160))
    yield "adduction 35 ms late", weak(healthy, real.lagging(0, lag_s), abductor=False)


def palsy(setup: Setup) -> None:
    rows = (
        tally(name, ((analyse(traces), truth) for traces, truth in cases))
        for name, cases in _conditions(real.healthy_traces(setup.data))
    )
    print_table("Real traces, %", HEADER, rows)


def palsy_faults(setup: Setup) -> None:
    """The faults are drawn with another seed than the margins were set on."""
    healthy, moderate = real.healthy_traces(setup.data), real.lagging(MODERATE, MODERATE * LAG_S)
    conditions = {
        "healthy": [(traces, NONE) for traces in healthy] * 2,
        "30% palsy": weak(healthy, moderate),
        "complete": weak(healthy, real.lagging(1, LAG_S)),
        "both eyes": [
            (real.weakened(t, 1, -1, moderate), BOTH) for t, _ in weak(healthy, moderate)[::2]
        ],
        "slow adduction": weak(healthy, real.lagging(0, MODERATE * LAG_S), abductor=False),
    }

    def row(name: str, fault: Callable[[Traces], Traces]) -> list[str]:
        groups = conditions.values()
        return [
            name,
            *(cell([(analyse(fault(t)).finding, truth) for t, truth in g]) for g in groups),
        ]

    rows = (row(name, fault) for name, fault in real.faults(np.random.default_rng(1)).items())
    print_table("Real traces: right / inconclusive / wrong", ["", *conditions], rows)


def _norms_from(cases: list[tuple[BothEyes, str]]) -> Norms:
    """The healthy means, and then the margins that name most while a false finding costs five."""
    eyes = [eye for found, truth in cases if truth == NONE for eye in found.eyes]
    lag_s, briskness, range_ratio = [
        float(np.median([value.value for eye in eyes if (value := getattr(eye, name))]))
        for name in ("lag_s", "briskness", "range_ratio")
    ]

    def merit(norms: Norms) -> int:
        found = ((decision.of_both_eyes(each, norms).finding, truth) for each, truth in cases)
        return sum(
            1 if ours == truth else -5 * (ours not in (NONE, INCONCLUSIVE)) for ours, truth in found
        )

    return max(
        (
            Norms(lag_s, briskness, range_ratio, *margins)
            for margins in itertools.product((3, 4, 6), (1, 2))
        ),
        key=merit,
    )


def palsy_held_out(setup: Setup) -> None:
    """Each person is judged with norms and margins that were set on the others alone."""
    healthy, lag_s = real.healthy_traces(setup.data), MODERATE * LAG_S
    models = {
        "healthy": [(traces, NONE) for traces in healthy],
        "30% short, 35 ms late going out": weak(healthy, real.lagging(MODERATE, lag_s)),
        "30% short, 35 ms late anywhere on that side": weak(
            healthy, real.lagging_on_its_side(MODERATE, lag_s)
        ),
        "30% short, no faster than 160°/s": weak(healthy, real.slowed(MODERATE, 160)),
        "full range, no faster than 160°/s": weak(healthy, real.slowed(0, 160)),
        "30% short, and not slow": weak(healthy, real.lagging(MODERATE, 0)),
    }
    cases = [
        (name, t.subject, measures.of_both_eyes(t), truth)
        for name, own in models.items()
        for t, truth in own
    ]
    people, cells = {traces.subject for traces in healthy}, collections.defaultdict(list)
    for person in people:
        norms = _norms_from([(found, truth) for _, who, found, truth in cases if who != person])
        for name, who, found, truth in cases:
            if who == person:
                cells[name].append((decision.of_both_eyes(found, norms).finding, truth))
    rows = ([name, cell(cells[name])] for name in models)
    print_table(f"{len(people)} people, each held out", ["", "right / inconclusive / wrong"], rows)

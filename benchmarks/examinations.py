"""The examinations on rendered subjects: pixels, tracker, eye model, finding."""

import collections
import itertools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from benchmarks import subjects
from benchmarks.palsy import HEADER, tally
from benchmarks.peers import Setup
from benchmarks.scoring import cell, print_table
from tracker.core.children import CONTEXT
from tracker.core.eyes import EYES
from tracker.core.targets import Target
from tracker.exams import palsy, strabismus
from tracker.exams.palsy.decision import BOTH, OTHER
from tracker.exams.registry import EXAMINATIONS, examination
from tracker.exams.results import INCONCLUSIVE, NONE
from tracker.exams.runner import examine
from tracker.procedures.layouts import Field, Step
from tracker.simulation.conditions import (
    AFFERENT,
    BEATS,
    INO,
    MODERATE,
    NYSTAGMUS,
    PALSY,
    SQUINTS,
    Condition,
)
from tracker.simulation.faults import Faults
from tracker.traces.traces import Traces

FIELD = Field(-20, 20, 14, 570)
EACH = 8  # subjects of each kind
REPEATS = 3  # of the five in a real examination, to save rendering
SQUINT_SIZES_PD = (12, 18, 24, 30, 45, 60)
FAULTY_EACH = 1  # subjects in each cell


class Case(NamedTuple):
    exam: str
    seed: int
    condition: Condition
    truth: str
    width: int = 320
    faults: Faults = Faults()

    def traces(self) -> Traces:
        script = examination(self.exam).script(FIELD, REPEATS)
        return subjects.examined(self.seed, self.condition, script, self.width, self.faults)


def result_of(case: Case) -> Any:
    return examine(case.exam, case.traces())[0]


def side_by_side(work: Callable[[Case], Any], cases: Iterable[Case]) -> list[Any]:
    with ProcessPoolExecutor(mp_context=CONTEXT) as processes:
        return list(processes.map(work, cases))


def kinds(index: int) -> dict[str, tuple[Condition, str]]:
    eye, severity = index // 2 % 2, MODERATE + 0.05 * (index % 7)
    side, squint = EYES[eye], ("esotropia", "exotropia")[index // 4 % 2]
    return {
        "palsy, 30 to 60%": (Condition(PALSY, (eye,), severity), side),
        "complete palsy": (Condition(PALSY, (eye,), 1.0), side),
        "palsy of both eyes": (Condition(PALSY, (0, 1), severity), BOTH),
        "fixating with the weak eye": (Condition(PALSY, (eye,), severity, eye), side),
        "healthy": (Condition(), NONE),
        "constant squint": (Condition(squint, (eye,), 15.0 + 4 * (index % 7)), NONE),
        "internuclear ophthalmoplegia": (Condition(INO, (eye,), severity), OTHER),
    }


def _with_two_cameras_and_one(case: Case) -> list[tuple[Any, str]]:
    traces, eye = case.traces(), (*case.condition.eyes, 0)[0]
    alone, truth = replace(traces, eyes={eye: traces.eyes[eye]}), case.truth
    (two,), (one,) = (examine(case.exam, each) for each in (traces, alone))
    return [(two, truth), (one, EYES[eye] if truth == BOTH else truth)]


def rendered_palsy(setup: Setup) -> None:
    results = {}
    for kind, name in enumerate(kinds(0)):
        seeds = enumerate(range(subjects.FIRST_SEED + kind * EACH, 10**6)[:EACH])
        cases = [Case("palsy", s, *kinds(i)[name], (640, 320)[i % 2]) for i, s in seeds]
        results[name] = side_by_side(_with_two_cameras_and_one, cases)
    rows = (tally(name, [two for two, _ in group]) for name, group in results.items())
    print_table("Rendered subjects, two cameras, %", HEADER, rows)
    rows = (tally(name, [one for _, one in group])[:-1] for name, group in results.items())
    print_table("The same, with only the affected eye's camera, %", HEADER[:-1], rows)


def _squint_row(kind: int, name: str) -> list[object]:
    (out, up), manifest = SQUINTS.get(name, ((0, 0), True))
    sizes = SQUINT_SIZES_PD[: 4 if up else None]  # further up, the lid has the pupil
    cases = [
        Case(
            "strabismus",
            subjects.FIRST_SEED + kind * EACH + index,
            condition,
            name,
            (640, 320)[index % 2],
        )
        for index, size in enumerate(sizes)
        for condition in [Condition(name, (index // 2 % 2,), size)]
    ]
    errors, named, measured = [], 0, 0
    for case, result in zip(cases, side_by_side(result_of, cases), strict=True):
        truth = case.condition.severity * np.array([-out, up * (1 - 2 * case.condition.eyes[0])])
        measured += len(result.positions)
        for position in result.positions.values():
            for found, true in ((position.manifest, manifest * truth), (position.covered, truth)):
                if found:
                    errors.append(np.hypot(*([found.horizontal_pd, found.vertical_pd] - true)))
        found = result.finding if manifest else result.latent and result.latent.finding
        named += found == {"hypertropia": "vertical"}.get(name, name)
    counts = f"{named} of {len(cases)}", f"{measured} of {len(strabismus.POSITIONS) * len(cases)}"
    return [name, *counts, f"{np.mean(errors):.1f}", f"{max(errors):.1f}"]


def rendered_strabismus(setup: Setup) -> None:
    rows = (_squint_row(kind, name) for kind, name in enumerate([NONE, *SQUINTS]))
    header = ["", "named", "positions measured", "mean error, PD", "worst, PD"]
    print_table("Squints of 12 to 60 PD", header, rows)


def _starts_s(script: Iterable[Step]) -> list[tuple[float, Target]]:
    targets = [step for step in script if isinstance(step, Target)]
    starts_s = itertools.accumulate((target.seconds for target in targets), initial=0.0)
    return list(zip(starts_s, targets, strict=False))


def faults_in(exam: str, rng: np.random.Generator) -> dict[str, Faults]:
    """Each falls where it does the most harm, or else anywhere."""
    starts = _starts_s(examination(exam).script(FIELD, REPEATS))
    covers = [s for s, t in starts if t.covered == 0 and not t.closed] or [
        starts[min(20, len(starts) - 4)][0]
    ]
    anywhere_s, way = rng.uniform(3, starts[-1][0]), rng.choice([-1, 1])

    def slip(size_mm: float, at_s: float) -> Faults:
        turn = rng.normal(np.pi * (way < 0), 0.5)
        return Faults((size_mm * np.cos(turn), size_mm * np.sin(turn), 0.0), at_s=at_s)

    return {
        "a 1 mm slip midway": slip(1, covers[0]),
        "a 2 mm slip anywhere": slip(2, anywhere_s),
        "a 6° head turn midway": Faults(turn_deg=6 * way, at_s=covers[0]),
        "a 6° head turn anywhere": Faults(turn_deg=6 * way, at_s=anywhere_s),
        "a 6° glance": Faults(glance_deg=6 * way, at_s=covers[-1] + 0.1),
        "a camera 30 ms late": Faults(late_s=0.03),
        "a camera drops 30%": Faults(drops=0.3),
        "the cover is never put on": Faults(ignores=("cover",)),
        "no eye is closed": Faults(ignores=("wink",)),
        "the targets are ignored": Faults(ignores=("targets",)),
    }


def _conditions(exam: str, index: int) -> dict[str, tuple[Condition, str]]:
    if exam == palsy.EXAMINATION.name:
        wanted = "healthy", "palsy, 30 to 60%", "palsy of both eyes", "internuclear ophthalmoplegia"
        return {name: kinds(2 * index)[name] for name in wanted}
    if exam == "nystagmus":
        way = list(BEATS)[index % 4]
        return {
            "healthy": (Condition(), NONE),
            "6°/s": (Condition(NYSTAGMUS, (0, 1), 6, beats=way), way),
        }
    if exam == "reflex":
        afferent = Condition(AFFERENT, (index % 2,), 0.5), f"afferent-{EYES[index % 2]}"
        return {"healthy": (Condition(), "reactive"), "afferent defect": afferent}
    return {
        "healthy": (Condition(), NONE),
        "12 PD in": (Condition("esotropia", (index % 2,), 12), "esotropia"),
        "25 PD out": (Condition("exotropia", (index % 2,), 25), "exotropia"),
        "latent 20 PD": (Condition("exophoria", (index % 2,), 20), NONE),
    }


def faulty_cases(exam: str, first_seed: int, each: int) -> Iterator[tuple[str, str, Case]]:
    """With the names of their faults and conditions."""
    seeds, script = itertools.count(first_seed), examination(exam).script(FIELD, REPEATS)
    covers = any(
        target.covered is not None and not target.closed for _, target in _starts_s(script)
    )
    for index in range(each):
        for name, (condition, truth) in _conditions(exam, index).items():
            for fault, faults in faults_in(exam, np.random.default_rng(next(seeds))).items():
                if covers or "cover" not in faults.ignores:
                    yield fault, name, Case(exam, next(seeds), condition, truth, faults=faults)


def rendered_faults(setup: Setup, exams: Iterable[str] = (), each: int = FAULTY_EACH) -> None:
    for exam in exams or EXAMINATIONS.names():
        faults, names, cases = zip(*faulty_cases(exam, 2 * subjects.FIRST_SEED, each), strict=True)
        cells = collections.defaultdict[tuple[str, str], list[tuple[str, str]]](list)
        causes = collections.defaultdict[str, set[str]](set)
        for fault, name, case, result in zip(
            faults, names, cases, side_by_side(result_of, cases), strict=True
        ):
            cells[fault, name].append((result.finding, case.truth))
            if result.finding == INCONCLUSIVE:
                causes[fault].add(result.reason.partition(";")[0])
        columns = list(dict.fromkeys(names))
        rows = (
            [
                fault,
                *(cell(cells[fault, name]) for name in columns),
                "; ".join(sorted(causes[fault])),
            ]
            for fault in dict.fromkeys(faults)
        )
        print_table(f"{exam}: right / inconclusive / wrong", ["", *columns, "cause given"], rows)

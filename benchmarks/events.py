"""The event classifier against Lund2013's coders, with people held out."""

from collections.abc import Iterator

from benchmarks.peers import Setup
from benchmarks.scoring import print_table
from tracker.events.classifier import classify
from tracker.events.saccades import BLINK, LABELS
from training.events import Labelled, fit, kappa, load


def _agreement(traces: list[Labelled]) -> Iterator[list[str]]:
    people = {trace.subject for trace in traces}
    settings = {person: fit([t for t in traces if t.subject != person]) for person in people}
    for rate_hz in (500, 100):
        group = [trace.at(rate_hz) for trace in traces]
        found = [classify(t.times_s, t.degrees, settings=settings[t.subject]) for t in group]
        yield [
            f"{rate_hz} Hz",
            *(f"{kappa(found, group, label):.3f}" for label in range(BLINK + 1)),
        ]
    first, second = [t.coders[0] for t in traces], [t._replace(coders=t.coders[1:]) for t in traces]
    yield ["coder to coder", *(f"{kappa(first, second, label):.3f}" for label in range(BLINK + 1))]


def events(setup: Setup) -> None:
    traces = load(setup.data / "gaze" / "lund2013")
    print_table("Cohen's kappa on Lund2013", ["", *LABELS[: BLINK + 1]], _agreement(traces))

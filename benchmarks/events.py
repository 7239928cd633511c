"""The event classifier against Lund2013's coders, with people held out; and its speed."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.peers import Setup
from benchmarks.scoring import print_table
from tracker.analysis.events import classify
from tracker.analysis.saccades import BLINK, LABELS
from training.events import Labelled, fit, kappa, load

HOUR_SAMPLES = 1_800_000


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


def _speed(traces: list[Labelled], folder: Path) -> Iterator[list[str]]:
    for name, samples in (("6 minutes", HOUR_SAMPLES // 10), ("1 hour", HOUR_SAMPLES)):
        degrees = np.resize(np.vstack([trace.degrees for trace in traces]), (samples, 2))
        times_s, path = np.arange(samples) / 500, folder / f"{samples}.csv"
        table = {"t_s": times_s, "x_deg": degrees[:, 0], "y_deg": degrees[:, 1]}
        pl.DataFrame(table).fill_nan(None).write_csv(path)
        began = time.perf_counter()
        classify(times_s, degrees)
        called = time.perf_counter()
        command = ["-m", "tracker", "events", str(path), "--out", f"{path}.out.csv"]
        subprocess.run([sys.executable, *command], check=True, stdout=subprocess.DEVNULL)
        yield [name, f"{called - began:.2f}", f"{time.perf_counter() - called:.2f}"]


def events(setup: Setup) -> None:
    traces = load(setup.data / "gaze" / "lund2013")
    print_table("Cohen's kappa on Lund2013", ["", *LABELS[: BLINK + 1]], _agreement(traces))
    with tempfile.TemporaryDirectory() as folder:
        header = ["at 500 Hz", "classify, s", "gazed events, s"]
        print_table("Classifying", header, _speed(traces, Path(folder)))

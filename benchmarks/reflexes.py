"""Nystagmus and the light reflex, on real recordings and from rendered pixels."""

import collections
import csv
from pathlib import Path

import numpy as np

from benchmarks import subjects
from benchmarks.examinations import Case, result_of, side_by_side
from benchmarks.peers import Setup
from benchmarks.scoring import cell, print_table
from tracker import detect_events, read_traces
from tracker.exams.registry import examination
from tracker.exams.runner import of_file
from tracker.simulation.conditions import BEATS, NYSTAGMUS, Condition
from tracker.traces.traces import EyeTrace, Traces

OPPOSITE = {"left": "right", "right": "left", "up": "down", "down": "up"}
SPEEDS_DEG_S = (2, 5, 15, 30, 60)
REFLEX_MARGINS = {"latency_s": 1 / 30, "initial_mm": 0.1, "least_mm": 0.1, "t75_s": 0.2}
REFLEX_SPEEDS = ("peak_velocity_mm_s", "mean_velocity_mm_s", "dilation_mm_s")  # within 10%
RATES_HZ, LARGE_DEG = (30, 60, 100, 250), 10.0


def _index(folder: Path) -> list[dict[str, str]]:
    rows = csv.DictReader((folder / "index.csv").read_text().splitlines())
    return [{**row, "file": str(folder / row["file"])} for row in rows]


def nystagmus(setup: Setup) -> None:
    exam, cells = examination("nystagmus"), collections.defaultdict(list)
    for folder in sorted(each.parent for each in setup.data.glob("gaze/*/index.csv")):
        for row in _index(folder):
            truth = OPPOSITE.get(row.get("stimulus_moves", ""), "none")
            cells[folder.name, truth].append(
                (of_file(exam, Path(row["file"]))[0].result.finding, truth)
            )
    rows = ([*key, cell(found)] for key, found in cells.items())
    print_table("Real traces", ["", "truth", "right / inconclusive / wrong"], rows)


def rendered_nystagmus(_: Setup) -> None:
    conditions = [
        Condition(NYSTAGMUS, (0, 1), speed, beats=way)
        for index, speed in enumerate(SPEEDS_DEG_S)
        for way in list(BEATS)[index % 2 :: 2]
    ]
    cases = [
        Case("nystagmus", subjects.FIRST_SEED + 10 + i, c, c.beats)
        for i, c in enumerate(conditions)
    ]
    rows = (
        [
            case.condition.severity,
            case.truth,
            found.finding,
            f"{(found.slow_phase_deg_s or np.nan) / case.condition.severity - 1:+.1%}",
        ]
        for case, found in zip(cases, side_by_side(result_of, cases), strict=True)
    )
    print_table("From pixels", ["°/s", "beats", "found", "error"], rows)


def reflex(setup: Setup) -> None:
    pairs = [
        (
            row,
            of_file(examination("reflex"), Path(row["file"]), marks_s=[float(row["onset_s"])])[
                0
            ].to_dict(),
        )
        for row in _index(setup.data / "pupil" / "light-reflex")
    ]

    def agreement(name: str) -> list[str]:
        theirs, ours = np.array(
            [(row[name], our[name]) for row, our in pairs if row[name]], float
        ).T
        margin = REFLEX_MARGINS.get(name) or 0.1 * abs(theirs)
        agreed = f"{(abs(ours - theirs) <= margin).sum()} of {len(ours)}"
        return [name, agreed, f"{np.nanmedian(ours - theirs):+.3f}"]

    header = ["", "within the margin", "median difference"]
    print_table(
        "Against the pupillometer", header, map(agreement, [*REFLEX_MARGINS, *REFLEX_SPEEDS])
    )


def frame_rate(setup: Setup) -> None:
    """What a slower camera leaves of a large saccade's peak velocity."""
    shares = collections.defaultdict[int, list[float]](list)
    for row in _index(setup.data / "gaze" / "lund2013"):
        (trace,) = (traces := read_traces(row["file"])).eyes.values()
        large = [
            e
            for e in detect_events(traces).events
            if e.label == "saccade" and (e.amplitude_deg or 0) > LARGE_DEG
        ]
        for rate_hz in RATES_HZ * (row["rate_hz"] == "500"):
            rows = np.searchsorted(trace.times_s, np.arange(*traces.span_s, 1 / rate_hz))
            slow = Traces("", {2: EyeTrace.of(trace.times_s[rows], trace.degrees[rows])})
            seen = [e for e in detect_events(slow).events if e.label == "saccade"]
            for each in large:
                peaks = [
                    e.peak_velocity_deg_s or 0 for e in seen if abs(e.start_s - each.start_s) < 0.05
                ]
                shares[rate_hz] += (
                    [max(peaks) / (each.peak_velocity_deg_s or np.nan)] if peaks else []
                )
    table = ([rate_hz, len(own), f"{np.nanmedian(own):.2f}"] for rate_hz, own in shares.items())
    print_table("Lund2013, resampled", ["Hz", "saccades", "share of the peak at 500 Hz"], table)

"""The light reflex: beside a pupillometer, from real pixels, and on simulated subjects."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.examinations import FIELD
from benchmarks.subjects import act
from tests.running import assert_refused, gazed
from tracker import examine, read_traces
from tracker.exams.registry import examination
from tracker.simulation.conditions import condition_of
from tracker.traces.traces import Annotation, EyeTrace, Traces


def acted(source, opaque=False):
    played = act(0, examination("reflex").script(FIELD, 2), condition_of(source))
    poses, eyes = np.array(played.poses), {}
    times_s = np.arange(len(poses)) / 100
    for eye in (0, 1):
        sizes = poses[:, eye, 2] + np.random.default_rng(eye).normal(0, 0.01, len(poses))
        for target, start_s, end_s in played.shown:
            if opaque and target.covered == eye:
                sizes[(times_s >= start_s) & (times_s < end_s)] = np.nan
        eyes[eye] = EyeTrace(times_s, poses[:, eye, :2], sizes)
    return Traces("", eyes, presentations=played.shown)


def test_it_agrees_with_a_pupillometer(data):
    folder = data / "pupil" / "light-reflex"
    rows = list(csv.DictReader((folder / "index.csv").read_text().splitlines()))
    lines = gazed(
        "reflex", "--onset=2.01", "--json", *(folder / row["file"] for row in rows)
    ).stdout
    for row, ours in zip(rows, map(json.loads, lines.splitlines()), strict=True):
        for name, margin in (("latency_s", 1 / 30), ("initial_mm", 0.1), ("least_mm", 0.1)):
            assert ours[name] == pytest.approx(float(row[name]), abs=margin)
        assert ours["peak_velocity_mm_s"] == pytest.approx(float(row["peak_velocity_mm_s"]), 0.1)


def test_with_no_onset_there_is_no_latency(data):
    path = data / "pupil/light-reflex/recordings/01.csv"
    (result,) = examine("reflex", read_traces(path))
    assert (result.finding, result.latency_s, result.least_mm) == (
        "reactive",
        None,
        pytest.approx(3.2, abs=0.1),
    )
    assert_refused(gazed("reflex", path, "--onset=2010"), "runs from")
    assert_refused(gazed("palsy", path), "no column of positions")


@pytest.mark.parametrize("opaque", [False, True])
@pytest.mark.parametrize(
    ("source", "finding"),
    [
        ("sim", "reactive"),
        ("sim:afferent:left:0.4", "afferent-left"),
        ("sim:afferent:right:0.4", "afferent-right"),
        ("sim:efferent:right:0.6", "unequal"),
        ("sim:efferent:both:1", "unreactive"),
    ],
)
def test_a_weak_nerve_is_told_from_a_stiff_iris(source, finding, opaque):
    assert examine("reflex", acted(source, opaque))[0].finding == finding


def test_annotations_give_the_onsets_and_the_eye_that_was_lit():
    traces = acted("sim:afferent:left:0.5")
    marks = [
        Annotation(
            start_s,
            f"LIGHT_{t.name[6:].upper()} {({0: 'left', 1: 'right'}).get(t.covered, '')}",
            0,
            {},
        )
        for t, start_s, _ in traces.presentations
        if t.brightness is not None
    ]
    (result,) = examine("reflex", replace(traces, presentations=[], annotations=marks))
    assert (result.finding, len(result.flashes)) == ("afferent-left", 12)
    assert result.latency_s == pytest.approx(0.24, abs=0.02)


def test_a_blink_at_the_flash_gives_no_figure():
    traces = acted("sim")
    for trace in traces.eyes.values():
        for target, start_s, _ in traces.presentations:
            trace.pupil_mm[
                (abs(trace.times_s - start_s - 0.3) < 0.15) & bool(target.brightness)
            ] = np.nan
    (result,) = examine("reflex", traces)
    assert (result.finding, result.latency_s) == ("inconclusive", None)

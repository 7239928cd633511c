"""Nystagmus: real traces, signals with known answers, and rendered eyes."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.examinations import FIELD
from benchmarks.subjects import act
from tests.running import gazed
from tracker import examine, read_traces
from tracker.exams.registry import examination
from tracker.simulation.conditions import condition_of
from tracker.traces.recordings import UNKNOWN_DIRECTION
from tracker.traces.traces import EyeTrace, Traces

OPPOSITE = {"left": "right", "right": "left", "up": "down", "down": "up"}


def sawtooth(speed, rate_hz, rng, way=(1, 0)):
    """Slow phases at `speed` along `way`, three or so a second, with noise and two blinks."""
    times_s = np.arange(0, 12, 1 / rate_hz)
    slow_s = rng.uniform(0.25, 0.4, 60) * max(4 / speed, 1)
    knots_s = np.cumsum(np.column_stack([slow_s, np.full(60, 0.04)]))
    x = np.interp(times_s, knots_s, np.column_stack([speed * slow_s, np.zeros(60)]).ravel())
    degrees = np.outer(x, way) + rng.normal(0, 0.03, (len(x), 2))
    degrees[(times_s % 5 > 4.8)] = np.nan
    return Traces("", {2: EyeTrace.of(times_s, degrees)})


@pytest.mark.parametrize("rate_hz", [60, 100, 500])
def test_speed_and_direction_are_those_given(rate_hz):
    rng = np.random.default_rng(rate_hz)
    ways = {"left": (1, 0), "right": (-1, 0), "down": (0, 1), "up": (0, -1)}
    for speed, (finding, way) in zip((2, 8, 25, 60), ways.items(), strict=True):
        (result,) = examine("nystagmus", sawtooth(speed, rate_hz, rng, way))
        assert (result.finding, result.slow_phase_deg_s) == (finding, pytest.approx(speed, 0.05))


def test_real_optokinetic_traces_beat_against_their_stripes(data):
    folder = data / "gaze" / "nystagmus-phone"
    rows = list(csv.DictReader((folder / "index.csv").read_text().splitlines()))
    lines = gazed("nystagmus", "--json", *(folder / row["file"] for row in rows)).stdout
    found = [json.loads(line)["finding"] for line in lines.splitlines()]
    assert found == [OPPOSITE[row["stimulus_moves"]] for row in rows]


def test_healthy_eyes_have_none_even_in_pursuit(data):
    paths = [
        *data.glob("gaze/lund2013/recordings/*.csv"),
        *data.glob("gaze/healthy-*/recordings/*"),
    ]
    assert len(paths) > 30
    assert {examine("nystagmus", read_traces(path))[0].finding for path in paths} == {"none"}


def test_no_direction_is_named_for_a_camera_that_may_be_turned():
    traces = replace(sawtooth(10, 100, np.random.default_rng(0)), unconfirmed=UNKNOWN_DIRECTION)
    (result,) = examine("nystagmus", traces)
    assert (result.finding, round(result.slow_phase_deg_s)) == ("inconclusive", 10)


def test_a_trace_that_could_hide_one_is_inconclusive():
    times_s = np.arange(0, 10, 0.01)
    noise = np.random.default_rng(0).normal(0, 1, (len(times_s), 2))
    assert (
        examine("nystagmus", Traces("", {2: EyeTrace.of(times_s, noise)}))[0].finding
        == "inconclusive"
    )


@pytest.mark.parametrize(
    ("source", "findings", "kind"),
    [
        ("sim", ["none"], None),
        ("sim:nystagmus:down:6", ["down"], "spontaneous"),
        ("sim:gaze-evoked", ["left", "right"], "gaze-evoked"),
    ],
)
def test_the_examination_tells_the_kinds_apart(source, findings, kind):
    acted = act(0, examination("nystagmus").script(FIELD, 0), condition_of(source))
    poses = np.array(acted.poses)
    eyes = {eye: EyeTrace.of(np.arange(len(poses)) / 100, poses[:, eye, :2]) for eye in (0, 1)}
    (result,) = examine("nystagmus", Traces("", eyes, presentations=acted.shown))
    assert (result.finding in findings, result.kind) == (True, kind)
    assert result.conditions["stripes to the right"].gain == pytest.approx(0.85, abs=0.05)

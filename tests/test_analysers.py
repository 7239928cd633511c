import json
import time
from dataclasses import replace

import numpy as np
import pandas
import pytest

from benchmarks import subjects
from benchmarks.examinations import FIELD, examined
from benchmarks.palsy import healthy_traces, with_gain
from calibration.stored import Calibration
from tests.running import Recorder, assert_refused, gazed
from tracker.analysis import costa, palsy, strabismus
from tracker.analysis.eye_traces import EyeTraces
from tracker.analysis.headset import Filmed, from_cameras
from tracker.core.targets import IDENTIFY, Presentation, Target
from tracker.procedures import layouts
from tracker.simulation.conditions import Condition

LEFT_PALSY = Condition("palsy", (1,), 0.3)


def true_traces(condition):
    script = [t for t in layouts.palsy_script(FIELD) if t.purpose != IDENTIFY]
    angles = np.array(subjects.act(1, script, condition).poses)[..., :2]
    angles += np.random.default_rng(0).normal(0, 0.1, angles.shape)
    return EyeTraces("", np.arange(len(angles)) / 100, {eye: angles[:, eye] for eye in (0, 1)})


def saved(traces, path):
    columns = {
        f"{('right', 'left')[e]}_{a}": xy[:, i]
        for e, xy in traces.eyes.items()
        for i, a in enumerate("xy")
    }
    pandas.DataFrame({"t_s": traces.times_s, **columns}).to_csv(path, index=False)
    return path


def findings(*arguments):
    return [json.loads(line) for line in gazed(*arguments, "--json").stdout.splitlines()]


def test_costas_rule_gives_the_papers_counts(data):
    table = pandas.read_csv(data / "gaze" / "costa2020.csv")
    found = [
        costa.verdict(*row)["finding"] for row in table[["left_px_s", "right_px_s"]].to_numpy()
    ]
    healthy = (table.diagnosis == "healthy").to_numpy()
    assert (healthy.sum(), (np.array(found)[healthy] == "none").sum()) == (19, 19)
    assert ((~healthy).sum(), (np.array(found)[~healthy] != "none").sum()) == (13, 9)


def test_costas_speed_is_path_length_with_spikes_left_out():
    x = np.concatenate([np.arange(50.0), np.arange(50.0, -1, -1)])
    x[20] = 500
    assert costa.mean_speed(np.linspace(0, 10, 101), x) == pytest.approx(10, rel=0.03)


@pytest.mark.parametrize(
    ("condition", "finding"),
    [
        (Condition(), "none"),
        (LEFT_PALSY, "left"),
        (Condition("palsy", (0,), 1.0), "right"),
        (Condition("palsy", (0,), 0.4, fixating=0), "right"),
        (Condition("palsy", (0, 1), 0.4), "both"),
        (Condition("ino", (1,), 0.4), "other"),
        (Condition("esotropia", (1,), 25), "none"),
    ],
)
@pytest.mark.parametrize("gain", [0.75, 1.25])
def test_the_finding_whatever_one_eyes_gain(condition, finding, gain):
    assert palsy.analyse(with_gain(true_traces(condition), 1, gain))["finding"] == finding


def test_a_range_is_measured_though_the_zero_is_out():
    traces = true_traces(Condition())
    shifted = replace(traces, eyes={eye: xy + 5 for eye, xy in traces.eyes.items()})
    assert all(eye["range_ratio"] for eye in palsy.analyse(shifted)["abduction"].values())


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda xy: xy / 20, "too little movement"),
        (lambda xy: xy * np.nan, "seen in only"),
        (lambda xy: xy + np.random.default_rng(0).normal(0, 3, xy.shape), "too noisy"),
    ],
)
def test_poor_data_is_inconclusive(spoil, cause):
    traces = true_traces(LEFT_PALSY)
    result = palsy.analyse(replace(traces, eyes={e: spoil(xy) for e, xy in traces.eyes.items()}))
    assert result["finding"] == "inconclusive"
    assert cause in result["reason"]


def test_no_real_healthy_trace_is_called_a_palsy(data):
    found = [palsy.analyse(traces)["finding"] for traces in healthy_traces(data)]
    assert set(found) <= {"none", "inconclusive"}
    assert found.count("none") > 0.85 * len(found)


def test_many_files_give_a_line_and_a_report_each_and_text_stays_text(tmp_path):
    path = saved(true_traces(LEFT_PALSY), tmp_path / "<b>.csv")
    good, bad, again = findings("palsy", path, tmp_path / "no.csv", path, "--out", tmp_path)
    assert (good["finding"], "no.csv" in bad["error"]) == ("left", True)
    assert good["report"] != again["report"]
    page = next(tmp_path.glob("*.html")).read_text()
    assert ("not a diagnosis" in page, "<b>" in page, "http" in page) == (True, False, False)
    (part,) = findings("palsy", path, "--from", 10, "--to", 20)
    assert (part["quality"]["from_s"], part["quality"]["to_s"]) == (10, 20)
    assert_refused(gazed("palsy", path, "--from", 900), "choose within")


def test_one_eye_is_compared_with_itself_and_two_such_combine(tmp_path):
    traces = true_traces(Condition("palsy", (1,), 0.5))
    paths = [
        saved(replace(traces, eyes={e: traces.eyes[e]}), tmp_path / f"{e}.csv") for e in (0, 1)
    ]
    right, left = findings("palsy", *paths)
    assert (right["finding"], left["finding"]) == ("none", "left")
    assert "The right eye was not examined." in left["notes"]
    (both,) = findings("palsy", *paths, "--combine", "--out", tmp_path)
    assert (both["finding"], both["examined"]) == ("left", ["right", "left"])


@pytest.fixture(scope="module")
def filmed():
    acted = subjects.act(3, layouts.palsy_script(FIELD, 2), LEFT_PALSY)
    renderers = [subjects.mounted(eye, 3, 320) for eye in (0, 1)]
    cameras = [
        Filmed(
            subjects.film(r, (pair[eye] for pair in acted.poses)), subjects.intrinsics_of(r, None)
        )
        for eye, r in enumerate(renderers)
    ]
    return cameras, [Presentation(target, *showing[-2:]) for target, showing in acted.shown]


def flipped(camera, across, down):
    ellipses = camera.seen.ellipses.copy()
    for axis in np.flatnonzero([across, down]):
        ellipses[:, axis] = camera.intrinsics[axis] - 1 - ellipses[:, axis]
        ellipses[:, 4] = 180 - ellipses[:, 4]
    return camera._replace(seen=camera.seen._replace(ellipses=ellipses))


@pytest.mark.parametrize("swapped", [0, 1])
@pytest.mark.parametrize(
    "flip", [(0, 0), (1, 0), (1, 1)], ids=["upright", "mirrored", "upside down"]
)
def test_the_side_is_right_however_the_cameras_are_mounted(filmed, swapped, flip):
    (right, left), shown = filmed
    cameras = {swapped: right, 1 - swapped: flipped(left, *flip)}
    assert palsy.analyse(from_cameras(cameras, shown, Calibration(), False))["finding"] == "left"


def test_no_side_is_named_while_the_cameras_are_unconfirmed(filmed):
    result = palsy.analyse(from_cameras(dict(enumerate(filmed[0])), [], Calibration(), False))
    assert result["finding"] == "inconclusive"
    assert "nothing confirms" in result["reason"]


@pytest.mark.parametrize(
    ("kind", "open_pd", "latent_pd"), [("esotropia", 20, 0), ("exophoria", 0, -20)]
)
def test_the_cover_test_tells_manifest_from_latent(kind, open_pd, latent_pd):
    script = [s for s in layouts.strabismus_script(FIELD, ()) if isinstance(s, Target)]
    result = strabismus.analyse(examined(4, Condition(kind, (1,), 20), script, 320))
    assert kind in (result["finding"], result["latent"]["finding"])
    assert result["horizontal_pd"] == pytest.approx(open_pd, abs=2)
    assert result["latent"]["horizontal_pd"] == pytest.approx(latent_pd, abs=2.5)


def test_live_and_its_recording_give_the_same_result(start, tmp_path):
    daemon = start("--source", "sim:palsy:right:0.5", "--fps", 60)
    running = Recorder(daemon.port, tmp_path / "a.mcap")
    options = "--screen=530x300@570", "--display=terminal", "--repeats=2", "--out", tmp_path
    (live,) = findings("palsy", "--port", daemon.port, *options)
    time.sleep(0.2)
    running.stop()
    (stored,) = findings("palsy", tmp_path / "a.mcap")
    assert live["finding"] == stored["finding"] == "right"
    lags = (each["abduction"]["right"]["lag_ms"]["value"] for each in (live, stored))
    assert next(lags) == pytest.approx(next(lags), abs=0.1)

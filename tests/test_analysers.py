import functools
import itertools
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas
import pytest

from benchmarks import real_traces as real
from benchmarks import subjects
from benchmarks.examinations import FIELD
from benchmarks.palsy import weak
from tests.running import assert_refused, gazed
from tests.test_nothing_lost import rewritten
from tests.test_stored_files import RECORDING
from tracker import EyeTrace, Traces, examine
from tracker.core.targets import IDENTIFY
from tracker.exams import palsy
from tracker.exams.palsy import costa
from tracker.recording.reader import RecordingFile
from tracker.simulation.conditions import Condition
from tracker.traces.traces import Filmed

LEFT_PALSY = Condition("palsy", (1,), 0.3)
CONDITIONS = [
    (Condition(), "none"),
    (LEFT_PALSY, "left"),
    (Condition("palsy", (0,), 1.0), "right"),
    (Condition("palsy", (0,), 0.4, fixating=0), "right"),
    (Condition("palsy", (0, 1), 0.4), "both"),
    (Condition("ino", (1,), 0.4), "other"),
    (Condition("esotropia", (1,), 25), "none"),
]


@functools.cache
def true_traces(condition):
    script = [t for t in palsy.script(FIELD) if t.purpose != IDENTIFY]
    angles = np.array(subjects.act(1, script, condition).poses)[..., :2]
    angles += np.random.default_rng(0).normal(0, 0.1, angles.shape)
    times_s = np.arange(len(angles)) / 100
    return Traces("", {eye: EyeTrace.of(times_s, angles[:, eye]) for eye in (0, 1)})


def spoiled(traces, spoil):
    for eye in traces.eyes:
        traces = real.changed(traces, eye, lambda trace: spoil(trace.degrees))
    return traces


def analysed(traces):
    (result,) = examine("palsy", traces)
    return result


def saved(traces, path, axes="xy"):
    columns = {
        f"{('right', 'left')[eye]}_{axis}": trace.degrees[:, index]
        for eye, trace in traces.eyes.items()
        for index, axis in enumerate(axes)
    }
    times_s = next(iter(traces.eyes.values())).times_s
    pandas.DataFrame({"t_s": times_s, **columns}).to_csv(path, index=False)
    return path


def findings(*arguments):
    return [json.loads(line) for line in gazed(*arguments, "--json").stdout.splitlines()]


def test_costas_rule_gives_the_papers_counts(data):
    table = pandas.read_csv(data / "gaze" / "costa2020.csv")
    found = [costa.verdict(*row).finding for row in table[["left_px_s", "right_px_s"]].to_numpy()]
    healthy = (table.diagnosis == "healthy").to_numpy()
    assert (healthy.sum(), (np.array(found)[healthy] == "none").sum()) == (19, 19)
    assert ((~healthy).sum(), (np.array(found)[~healthy] != "none").sum()) == (13, 9)


def test_costas_speed_is_path_length_with_spikes_left_out():
    x = np.concatenate([np.arange(50.0), np.arange(50.0, -1, -1)])
    x[20] = 500
    assert costa.mean_speed(np.linspace(0, 10, 101), x) == pytest.approx(10, rel=0.03)


@pytest.mark.parametrize(("condition", "finding"), CONDITIONS)
def test_the_finding_whatever_one_eyes_gain(condition, finding):
    for gain in (0.75, 1.25):
        assert analysed(real.with_gain(true_traces(condition), 1, gain)).finding == finding


@pytest.mark.parametrize(("condition", "finding"), CONDITIONS)
def test_the_finding_whatever_goes_wrong_with_the_rig(condition, finding):
    faults = real.faults(np.random.default_rng(0))
    found = {
        name: analysed(fault(true_traces(condition))).finding for name, fault in faults.items()
    }
    assert found == dict.fromkeys(faults, finding)


@pytest.mark.parametrize(("eye", "late_ms"), [(1, 12), (0, 30), (1, 150)])
def test_a_late_camera_is_measured_and_named(eye, late_ms):
    result = analysed(real.stamped_late(true_traces(LEFT_PALSY), eye, late_ms / 1000))
    assert result.left_camera_late_ms.value == pytest.approx(late_ms * (2 * eye - 1), abs=1.5)
    assert f"The {('right', 'left')[eye]} camera's stamps are" in result.notes[0]
    clean = analysed(true_traces(LEFT_PALSY)).abduction["left"].lag_ms.value
    assert result.abduction["left"].lag_ms.value == pytest.approx(clean, abs=2)


def test_a_range_is_measured_though_the_zero_is_out():
    shifted = spoiled(true_traces(Condition()), lambda degrees: degrees + 5)
    ratios = [eye.range_ratio.value for eye in analysed(shifted).abduction.values()]
    assert ratios == pytest.approx([1, 1], abs=0.06)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda xy: xy / 20, "too little movement"),
        (lambda xy: xy * np.nan, "seen in only"),
        (lambda xy: xy + np.random.default_rng(0).normal(0, 3, xy.shape), "too noisy"),
    ],
)
def test_poor_data_is_inconclusive(spoil, cause):
    result = analysed(spoiled(true_traces(LEFT_PALSY), spoil))
    assert (result.finding, cause in result.reason) == ("inconclusive", True)


def test_one_eye_whose_quick_movements_are_hidden_is_not_called_slow():
    trace = true_traces(Condition()).eyes[0]
    hidden = np.diff(trace.degrees[:, 0], prepend=0) > 2.5
    result = analysed(Traces("", {0: trace.take(~hidden)}))
    assert (result.finding, "while it was lost" in result.reason) == ("inconclusive", True)


@pytest.mark.slow
def test_real_traces_are_judged_rightly_or_not_at_all(data):
    healthy = real.healthy_traces(data)
    found = [analysed(traces).finding for traces in healthy]
    assert (found.count("none"), found.count("inconclusive")) == (33, 1)
    late = functools.partial(real.stamped_late, eye=0, late_s=0.03)
    cases = weak(healthy, real.lagging(0.3, 0.035))
    misses = [
        found for traces, truth in cases if (found := analysed(late(traces)).finding) != truth
    ]
    assert misses == ["inconclusive"] * len(misses) and len(misses) <= 4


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


def test_a_finding_is_printed_though_its_report_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    result = gazed("palsy", RECORDING, "--out", tmp_path / "file" / "reports")
    assert_refused(result, "cannot write")
    assert "The left eye shows" in result.stdout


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


def test_each_examination_in_a_recording_is_reported_and_a_fragment_does_not_stand_for_it(tmp_path):
    whole = [entry for entry in RecordingFile(RECORDING) if not entry.topic.startswith("video")]
    first_ns, later_s = whole[0].arrival_ns, 30
    fragment = []
    for topic, message, arrival_ns in whole:
        if arrival_ns < first_ns + 13.7e9 and topic.startswith(("pupil", "target")):
            moved = {n: message[n] + later_s * 10**9 for n in message if n.endswith("_ns")}
            moved["timestamp"] = message["timestamp"] + later_s
            fragment.append((topic, message | moved, arrival_ns + later_s * 10**9))
    _, last, arrival_ns = fragment[-1]
    fragment.append(("target", {"timestamp": last["timestamp"]}, arrival_ns))
    path = rewritten(tmp_path / "a.mcap", [*whole, *fragment])
    (result,) = findings("palsy", path, "--out", tmp_path / "reports")
    assert result["finding"] == "left"
    assert [each["finding"] for each in result["examinations"]] == ["left", "left"]
    assert result["quality"] == result["examinations"][0]["quality"]
    assert "stopped before its end" in result["examinations"][1]["notes"][-1]
    assert len(list(tmp_path.glob("reports/*.html"))) == 2
    assert "(2 of 2): left" in gazed("palsy", path).stdout


@pytest.fixture(scope="module")
def filmed():
    return subjects.examined(3, LEFT_PALSY, palsy.script(FIELD, 2), 320)


def flipped(trace, across, down):
    seen, intrinsics = trace.filmed[:2]
    ellipses, glints = seen.ellipses.copy(), seen.glints.copy()
    for axis in np.flatnonzero([across, down]):
        ellipses[:, axis] = intrinsics[axis] - 1 - ellipses[:, axis]
        glints[..., axis] = intrinsics[axis] - 1 - glints[..., axis]
        ellipses[:, 4] = 180 - ellipses[:, 4]
    return replace(
        trace, filmed=Filmed(seen._replace(ellipses=ellipses, glints=glints), intrinsics)
    )


@pytest.mark.parametrize(
    ("swapped", "flip"), list(itertools.product([0, 1], [(0, 0), (1, 0), (1, 1)]))
)
def test_the_side_is_right_however_the_cameras_are_mounted(filmed, swapped, flip):
    eyes = {swapped: filmed.eyes[0], 1 - swapped: flipped(filmed.eyes[1], *flip)}
    assert analysed(replace(filmed, eyes=eyes)).finding == "left"


def test_no_side_is_named_while_the_cameras_are_unconfirmed(filmed):
    result = analysed(replace(filmed, presentations=[]))
    assert (result.finding, "nothing confirms" in result.reason) == ("inconclusive", True)


@pytest.mark.slow
def test_a_live_examination_keeps_a_recording_that_gives_the_same_result(start, tmp_path):
    daemon = start("--source", "sim:palsy:right:0.5+late=30", "--fps", 50)
    options = "--port", daemon.port, "--screen=530x300@570", "--display=terminal", "--repeats=2"
    (tmp_path / "file").touch()
    assert_refused(gazed("palsy", *options, "--out", tmp_path / "file", timeout=20), "cannot write")
    (live,) = findings("palsy", *options, "--out", tmp_path)
    assert Path(live["recording"]).parent == tmp_path
    (stored,) = findings("palsy", live["recording"])
    assert (live["finding"], live["abduction"]) == ("right", stored["abduction"])
    assert live["left_camera_late_ms"]["value"] == pytest.approx(30, abs=4)


def test_a_slow_sweep_alone_cannot_clear_an_eye_and_says_why():
    times_s = np.arange(1000) / 100
    sweep = np.column_stack([20 * np.sin(0.6 * np.pi * times_s), 0 * times_s])
    noise = np.random.default_rng(0).normal(0, 0.05, (2, *sweep.shape))
    result = analysed(Traces("", {eye: EyeTrace.of(times_s, sweep + noise[eye]) for eye in (0, 1)}))
    assert result.finding == "inconclusive"
    assert "no saccade" in result.reason

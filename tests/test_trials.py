import io
import itertools
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas
import pytest

from benchmarks import subjects
from tests.running import assert_refused, gazed
from tracker import EyeTrace, Traces, cut_trials, detect_events
from tracker.core.clock import SECOND, now_ns
from tracker.core.targets import Target
from tracker.simulation.conditions import Condition
from tracker.sources import simulator
from tracker.sources.paced import Timeline
from tracker.traces.traces import Annotation

EXAMPLES = Path(__file__).parents[1] / "examples"


def stepping(lost=(0, 0)):
    """From 2 s: a saccade of 10° up after 200 ms, a constriction of 1 mm, and a blink."""
    times_s, rng = np.arange(1250) / 250, np.random.default_rng(0)
    up = 5 - 5 * np.cos(np.pi * ((times_s - 2.2) / 0.044).clip(0, 1))
    degrees = np.column_stack([0 * up, up]) + rng.normal(0, 0.01, (len(up), 2))
    pupil_mm = 4 - np.exp(-(((times_s - 3) / 0.3) ** 2))
    pupil_mm[(times_s > 3.96) & (times_s < 4.3)] = 1.0  # under the lid
    for start_s, end_s in ((4.0, 4.2), lost):
        degrees[gap := (times_s > start_s) & (times_s < end_s)] = pupil_mm[gap] = np.nan
    marks = [Annotation(2.0, "go", 0.0, {"target_x": 0, "target_y": 11, "trial": "x"})]
    return Traces("a", {0: EyeTrace(times_s, degrees, pupil_mm)}, annotations=marks)


def test_a_trial_has_its_saccade_pupil_blink_and_loss():
    trials = cut_trials(stepping())
    (row,) = trials.rows
    wanted = {
        "duration_s": 3,
        "amplitude_deg": 10,
        "direction_deg": 90,
        "landing_error_deg": 1,
        "blinks": 1,
    }
    wanted |= {
        "pupil_baseline": 4,
        "pupil_peak_change": -1,
        "pupil_peak_s": 1,
        "data_loss_percent": 6.5,
    }
    assert {name: row[name] for name in wanted} == pytest.approx(wanted, abs=0.15)
    assert (row["latency_ms"], row["marker_trial"]) == (pytest.approx(200, abs=4), "x")
    (epoch,) = trials.epochs()
    assert epoch.times_s[[0, -1]] == pytest.approx([-0.2, 3], abs=0.005)
    assert epoch.pupil[epoch.bridged] == pytest.approx(4, abs=0.01)
    assert epoch.times_s[epoch.bridged][[0, -1]] == pytest.approx([1.95, 2.35], abs=0.01)


def test_a_saccade_that_was_not_seen_gives_no_latency():
    traces = stepping(lost=(2.1, 2.4))
    traces.eyes[0].degrees[750:, 0] += np.linspace(0, 400, 500).clip(max=8)
    assert cut_trials(traces).rows[0]["latency_ms"] is None


def test_a_marker_that_is_repeated_is_one_trial_and_one_beyond_the_data_is_all_loss():
    traces = stepping()
    traces.annotations.extend([traces.annotations[0], Annotation(99.0, "go", 1.0, {})])
    assert [row["data_loss_percent"] > 99 for row in cut_trials(traces).rows] == [False, True]


def test_events_say_where_they_start_and_end_and_in_which_eye():
    (saccade,) = (each for each in detect_events(stepping()).events if each.label == "saccade")
    assert saccade[-6:] == pytest.approx((0, 0, 0, 10, 90, 0), abs=0.3)


def test_latency_on_a_rendered_subject_is_within_a_frame_of_the_truth():
    script = [Target(x, y, 600, 0.8) for x, y in [(0, 0), (10, 0), (0, 0), (-15, 0), (0, 8)] * 2]
    rows = cut_trials(subjects.examined(1, Condition(), script, 320), least_saccade_deg=3).rows
    aims = np.array([pair[0][:2] for pair in subjects.act(1, script, Condition()).poses])
    moving = np.hypot(*np.diff(aims.reshape(10, 80, 2), axis=1).T).T > 0.03  # more than drift
    pairs = zip(rows[1:], 10 * moving.argmax(axis=1)[1:], strict=True)
    errors_ms = [row["latency_ms"] - truth_ms for row, truth_ms in pairs if row["latency_ms"]]
    assert len(errors_ms) >= 7  # a blink may hide one
    assert max(map(abs, errors_ms)) < 10


@pytest.mark.parametrize("ahead", [0, 20])
def test_the_simulators_reaction_does_not_depend_on_how_far_ahead_it_renders(ahead):
    stage, timeline = simulator.Stage(), Timeline()
    timeline.postpone(now_ns() - SECOND)
    stage.keep_time(timeline, 100)
    seen = simulator._watch(stage.shared)
    rendered = list(itertools.islice(seen, 100 + ahead))
    stage.show(Target(5, 0, 600))
    late_frames = 100 * (now_ns() - timeline.start_ns - SECOND) / SECOND
    first = len(rendered) + next(frame for frame, target in enumerate(seen) if target)
    assert 125 <= first <= 125.5 + late_frames


def test_the_command_writes_epochs_and_a_plot_and_overwrites_nothing(tmp_path):
    eye, path = stepping().eyes[0], tmp_path / "a.csv"
    table = {
        "t_s": eye.times_s,
        "x_deg": eye.degrees[:, 0],
        "y_deg": eye.degrees[:, 1],
        "pupil_mm": eye.pupil_mm,
    }
    pandas.DataFrame(table).assign(marker=np.repeat(["", "", "$a", "b", "$a"], 250)).to_csv(
        path, index=False
    )
    outputs = [
        "--out",
        tmp_path / "t.csv",
        "--epochs",
        tmp_path / "e.csv",
        "--plot",
        tmp_path / "p.png",
    ]
    assert_refused(gazed("trials", path, *outputs, "--at", "c"), "'$a', 'b'")
    assert_refused(gazed("trials", path, *outputs, "--by", "colour"), "colour")
    result = gazed("trials", path, *outputs)
    assert (result.returncode, result.stderr) == (0, "")
    epochs = pandas.read_csv(tmp_path / "e.csv")
    assert epochs.groupby("trial").condition.first().tolist() == ["$a", "b", "$a"]
    assert epochs.pupil.notna().all()
    assert (tmp_path / "p.png").stat().st_size > 10_000
    assert_refused(gazed("trials", path, *outputs), "already exists")


def example(name, port):
    assert len((EXAMPLES / name).read_text().splitlines()) < 40
    printed = subprocess.check_output([sys.executable, EXAMPLES / name, str(port)], text=True)
    return pandas.read_csv(io.StringIO(printed), index_col=0)


def test_the_examples_go_from_markers_to_a_table(start):
    port = start("--source", "sim", "--eye", "right", "--fps", 60).port
    table = example("antisaccade.py", port)
    assert table.correct.to_dict() == {"anti": 1, "pro": 1}
    assert table.latency_ms.between(1000 * simulator.REACTION_S - 20, 700).all()
    assert example("pupil_response.py", port).pupil_baseline.between(3, 5).tolist() == [True] * 2

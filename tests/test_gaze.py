"""Gaze from a real daemon, whose simulated subject looks at the targets."""

import itertools
import json
import math
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas
import pytest

import tracker
from tests.running import Daemon, Recorder, assert_refused, eventually, gazed
from tracker import Client
from tracker.core.targets import Target
from tracker.stream.messages import notification
from tracker.stream.schemas import TargetMessage

SCREEN = (530, 300, 570)


@pytest.fixture(scope="module")
def squinter():
    daemon = Daemon("--source", "sim:esotropia:left:8.75", "--fps", 60)  # 5°
    with Client(daemon.port) as client:
        client.request("subject.set", id="P 1")
        client.drawn = []
        client.result = tracker.calibrate(
            lambda *shown: client.drawn.append(shown), 5, SCREEN, daemon.port, (0, 1)
        )
        yield client
    daemon.kill()


def looking(client, x_deg, y_deg, **more):
    """Each eye's gaze and the pair's, once the subject has got there."""
    client.publish(TargetMessage.of(Target(x_deg, y_deg, SCREEN[2], **more)))
    time.sleep(1.3)
    samples = list(itertools.islice(client.gaze(), 150))
    valid = [[s for s in samples if s.eye == eye and s.valid] for eye in range(3)]
    return [
        np.median([(s.x_deg, s.y_deg, s.screen_x) for s in own] or [[math.nan] * 3], axis=0)
        for own in valid
    ]


def from_eye(eye, x_deg):
    """Where a place on the screen is, to an eye that is 31.5 mm to one side."""
    across_mm = SCREEN[2] * math.tan(math.radians(x_deg)) + (31.5 if eye else -31.5)
    return math.degrees(math.atan(across_mm / SCREEN[2]))


def test_an_experiment_calibrates_each_eye_on_its_own_targets(squinter):
    assert [eye["accuracy_deg"] < 0.4 for eye in squinter.result.summary()["eyes"]] == [True] * 2
    assert squinter.drawn[0] == (None, "Cover the LEFT eye, without touching the headset.")
    assert ((0.5, 0.5), "") in squinter.drawn
    assert json.loads(squinter.result.path.read_text())["subject"] == "P 1"
    assert squinter.result.path.stat().st_mode & 0o777 == 0o600


def test_a_misalignment_survives_and_a_wink_moves_nothing_else(squinter):
    right, left, _ = looking(squinter, 10, 5)
    assert right[:2] == pytest.approx((from_eye(0, 10), 5), abs=0.5)
    assert right[2] == pytest.approx(0.5 + math.tan(math.radians(10)) * 570 / 530, abs=0.01)
    assert left[0] - right[0] == pytest.approx(from_eye(1, 10) - from_eye(0, 10) + 5, abs=0.6)
    alone, shut, _ = looking(squinter, 10, 5, covered=1, closed=True)
    assert alone == pytest.approx(right, abs=0.3)
    assert np.isnan(shut).all()


def test_psychopy_finds_the_gaze_that_each_surface_names(squinter):
    squinter.publish(TargetMessage.of(Target(0, 0, SCREEN[2])))
    time.sleep(1)
    seen, matched = {}, []
    for message in itertools.islice(squinter.messages("gaze.3d.01", "surfaces."), 200):
        seen[message["topic"], message["timestamp"]] = message
        matched += [
            seen.get(tuple(each["base_data"])) for each in message.get("gaze_on_surfaces", ())
        ]
    assert len(matched) > 40
    for pupil in (pupil for gaze in matched[1:] for pupil in gaze["base_data"]):
        assert {"id", "norm_pos", "diameter", "sphere", "phi", "theta"} <= pupil.keys()


def test_the_plain_example_prints_gaze(squinter):
    example = Path(__file__).parents[1] / "examples" / "plain_gaze.py"
    lines = subprocess.check_output([sys.executable, example, str(squinter.port)], text=True)
    assert lines.count("°,") > 50


def test_steps_come_as_saccades_of_their_size(squinter):
    looking(squinter, -8, 0)
    events, found = squinter.messages("saccades", "fixations", "pupil.0.2d"), []
    for x_deg in (8, -8, 8):  # a blink may hide one
        squinter.publish(TargetMessage.of(Target(x_deg, 0, SCREEN[2])))
        found += itertools.islice(events, 90)
    sizes = [m["amplitude_deg"] for m in found if m["topic"] == "saccades"]
    assert max(sizes) == pytest.approx(15.5, abs=2)
    assert any(m["topic"] == "fixations" for m in found)


def test_a_recording_keeps_gaze_and_can_be_calibrated_afterwards(squinter, tmp_path):
    squinter.publish(TargetMessage.of(None))
    running = Recorder(squinter.port, path := tmp_path / "a.mcap")
    time.sleep(3)
    running.stop()
    for name, more in (("live", ()), ("later", ("--calibration", squinter.result.path))):
        assert not gazed("export", path, "--format=csv", "--out", tmp_path / name, *more).returncode
    live, later = (pandas.read_csv(tmp_path / n / "gaze_positions.csv") for n in ("live", "later"))
    assert live.right_x_deg.median() == pytest.approx(later.right_x_deg.median(), abs=0.05)
    summary = json.loads(gazed("report", path, "--json").stdout)
    assert (summary["subject"], summary["eyes"][0]["calibrated"]) == ("P 1", True)
    assert summary["eyes"][0]["rate_hz"] == pytest.approx(60, rel=0.2)
    assert "Precision" in path.with_suffix(".html").read_text()


def test_drift_is_corrected_on_one_target_and_a_squint_is_left_as_it_is(squinter):
    stored = squinter.request("calibration.get")
    stored["eyes"][0]["correction"][0][0] += 3
    squinter.request("calibration.set", calibration=stored)
    result = gazed("calibrate", "--drift", "--display=terminal", "--json", "--port", squinter.port)
    drifts = json.loads(result.stdout)["drift_deg"]
    assert [*drifts["right"], *drifts["left"]] == pytest.approx([3, 0, 0, 0], abs=0.5)
    right, left, _ = looking(squinter, 0, 0)
    assert left[0] - right[0] == pytest.approx(from_eye(1, 0) - from_eye(0, 0) + 5, abs=0.6)


def test_c_with_no_display_fails_soon_and_keeps_the_last_calibration(squinter):
    notes = squinter.messages("notify.calibration.", "status")
    next(notes)
    squinter.command("C")
    began = time.monotonic()
    outcome = next(n for n in notes if n.get("subject", "").endswith(("failed", "stopped", "ful")))
    assert "no display" in outcome["reason"]
    assert time.monotonic() - began < 25
    assert squinter.status()["eyes"][0]["calibrated"]


def test_nothing_carries_over_to_the_next_subject(squinter):
    port = ("--port", squinter.port)
    assert gazed("subject", "P 2", *port).stdout == "P 2\n"
    assert not any(eye["calibrated"] for eye in squinter.status()["eyes"])
    assert_refused(gazed("calibrate", "--load", squinter.result.path, *port), "P 1", "P 2")
    gazed("subject", "P 1", *port)
    assert not squinter.request("calibration.get")["eyes"]
    assert gazed("calibrate", *port, "--load").returncode == 0
    eventually(lambda: all(eye["calibrated"] for eye in squinter.status()["eyes"]))


def test_the_scale_is_frozen_on_request_by_pupils_word_and_by_an_examination(start):
    with Client(start("--source", "sim", "--fps", 30).port) as client:

        def frozen():
            return [eye["frozen"] for eye in client.status()["eyes"]]

        assert frozen() == [False, False]
        client.request("scale.freeze", eye=1)
        assert frozen() == [False, True]
        for state in (True, False):
            values = {"is_long_term_model_frozen": state}
            client.publish(notification("pupil_detector.set_properties", values=values))
            eventually(lambda: frozen() == [state] * 2)  # noqa: B023
        client.publish(TargetMessage.of(Target(0, 0, 570, purpose="palsy")))
        eventually(lambda: all(frozen()))
        client.request("subject.set", id="next")
        assert frozen() == [False, False]


def test_gaze_and_requests_wait_for_no_child(start, video):
    daemon = start("--source", video, "--loop")
    with Client(daemon.port) as client:
        finder = daemon.event_finder(client)
        finder.suspend()
        client.request("subject.set", id="next")
        assert sum(sample.valid for sample in itertools.islice(client.gaze(), 300)) > 150
        assert client.status()["eyes"][0]["model_problem"] is None
        finder.resume()


def test_no_screen_is_ever_assumed(start, video):
    assert_refused(
        gazed("calibrate", "--port", start("--source", video, "--loop").port), "--screen"
    )

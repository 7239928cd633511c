"""Files that gazed stored at commit cbdadc0, from the simulator. Never regenerate them."""

import json
from pathlib import Path

import numpy as np
import pandas
import pytest

from firmware_config.rig_file import load_rig
from tests.running import gazed
from tracker import read_recording
from tracker.detection.patterns import PatternSet
from tracker.recording import calibrations

VERSION_1 = Path(__file__).parent / "stored" / "version-1"
RECORDING = VERSION_1 / "recording.mcap"


def test_the_recording_opens_whole():
    recording = read_recording(RECORDING)
    assert (recording.finished, recording.damaged_chunks, recording.subject) == (True, 0, "P01")
    assert (len(recording.pupils), len(recording.pupils_3d)) == (2607, 2249)
    assert len(recording.gaze) == 3909
    assert np.nansum(recording.pupils["x"]) == pytest.approx(522925.198)
    assert np.nansum(recording.gaze["x_deg"]) == pytest.approx(6947.899)
    assert [entry.message["trial"] for entry in recording.annotations] == [1]
    assert [entry.topic for entry in recording.events].count("target") == 18


def test_its_examination_is_analysed():
    assert json.loads(gazed("palsy", RECORDING, "--json").stdout)["finding"] == "left"


def test_its_video_is_tracked_again(tmp_path):
    assert not gazed("track", RECORDING, "--eye=left", "--out", tmp_path / "a.csv").returncode
    table = pandas.read_csv(tmp_path / "a.csv")
    assert table.x.tolist() == pytest.approx([216.39, 216.40], abs=0.1)


@pytest.mark.parametrize("name", ["calibration.json", "recording.mcap"])
def test_the_calibration_gives_the_same_degrees(name):
    calibration, ellipse = calibrations.load(VERSION_1 / name), np.array([[240.0, 130, 90, 85, 10]])
    degrees = [calibration.eyes[eye].degrees(ellipse)[0] for eye in (0, 1)]
    np.testing.assert_allclose(degrees, [[3.18221, 3.12892], [-3.54772, 3.00889]], atol=1e-4)
    assert calibration.subject == "P01"
    assert calibration.quality[1]["accuracy_deg"] == pytest.approx(0.1773, abs=1e-4)


def test_the_pattern_set_opens_whole():
    stored = json.loads((VERSION_1 / "patterns.json").read_text())
    assert PatternSet.from_dict(stored).to_dict()["patterns"] == stored["patterns"]


def test_the_rig_file_opens_whole():
    rig = load_rig(VERSION_1 / "rig.toml")
    assert [(c.eye, c.source, c.view.crop) for c in rig.cameras] == [
        (eye, "sim:palsy:left:0.5", (80, 100, 480, 280)) for eye in (0, 1)
    ]
    assert {(c.settings.fps, c.field_of_view_deg) for c in rig.cameras} == {(50, 37)}
    assert (rig.leds[0].count, rig.screen.distance_mm) == (2, 570)

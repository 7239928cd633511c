"""Footage and other recordings to a recording, with no daemon."""

import itertools
import json
import shutil
from pathlib import Path

import cv2
import msgpack
import numpy as np
import pandas
import pytest
from scipy import stats

from benchmarks import subjects
from calibration.mapping import separation_deg
from tests.running import assert_refused, gazed
from tracker import GazeTracker, examine, read_recording, read_traces
from tracker.exports.export import export
from tracker.procedures import layouts
from tracker.recording import pieces
from tracker.reports import quality
from tracker.simulation.conditions import Condition
from tracker.sources.files import open_footage

STORED = Path(__file__).parent / "stored" / "version-1"
FOCAL_PX = 800


@pytest.fixture(scope="module")
def processed(video, tmp_path_factory):
    path = tmp_path_factory.mktemp("processed") / "a.mcap"
    result = gazed(
        "process", "--source", video, "--source", video, "--subject", "P 1", "--out", path
    )
    assert (result.returncode, result.stderr) == (0, "")
    return path


def test_gaze_runs_from_the_first_frame_and_the_pupils_are_those_of_a_live_run(processed, video):
    recording, traces = read_recording(processed), read_traces(processed)
    assert (recording.finished, recording.subject, recording.missed) == (True, "P 1", {})
    live = list(itertools.starmap(GazeTracker().update, (each[:2] for each in open_footage(video))))
    right = recording.pupils[recording.pupils["eye"] == 0]
    np.testing.assert_array_equal(right["x"], [gaze.pupil.x for gaze in live])
    assert (traces.eyes[0].valid == right["valid"]).all()
    assert np.isfinite(traces.eyes[1].pupil_mm[0])
    assert traces.eyes[0].times_s == pytest.approx(np.arange(300) / 100)
    assert (recording.gaze["eye"] == 2).sum() == 300


def test_no_recording_is_overwritten_and_a_bad_input_stops_no_other(processed, video, tmp_path):
    before = processed.read_bytes()
    assert_refused(gazed("process", video, "--out", processed), "already exists")
    assert processed.read_bytes() == before
    assert_refused(gazed("process", "--source", "sim", "--out", tmp_path / "s.mcap"), "gazed run")
    result = gazed(
        "process", video, tmp_path / "gone.avi", processed, "--out", tmp_path / "out", "--json"
    )
    assert_refused(result, "gone.avi")
    assert [json.loads(line).get("samples") for line in result.stdout.splitlines()] == [
        300,
        None,
        600,
    ]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["a.mcap", "eye.mcap"]


def test_an_older_recording_keeps_its_subject_calibration_marks_and_finding(tmp_path):
    assert not gazed("process", STORED / "recording.mcap", "--out", tmp_path / "a.mcap").returncode
    old, new = read_traces(STORED / "recording.mcap"), read_traces(tmp_path / "a.mcap")
    assert (new.subject, len(new.presentations)) == (old.subject, len(old.presentations))
    assert new.annotations[0].time_s == pytest.approx(old.annotations[0].time_s, abs=1e-3)
    assert np.nanmedian(separation_deg(new.eyes[0].degrees, old.eyes[0].degrees)) < 0.5
    assert [result.finding for result in examine("palsy", new)] == ["left"]


def pldata(path, messages):
    path.write_bytes(b"".join(msgpack.packb([m["topic"], msgpack.packb(m)]) for m in messages))


@pytest.fixture(scope="module")
def capture():
    """A left eye that is calibrated, and then looks at six more targets, as Pupil stores it."""
    field = layouts.Field(-20, 20, 15, 1e6)
    script = [*layouts.calibration_targets(field, 9), *layouts.validation_targets(field)]
    acted, renderer = subjects.act(3, script, Condition()), subjects.mounted(1, 3, 320)
    frames = [renderer.render(pair[1]) for pair in acted.poses[::2]]
    tracker, data, markers = GazeTracker(), [], []
    for index, frame in enumerate(frames):
        pupil = tracker.update(frame, index / 50).pupil
        x, y, major, minor, angle = np.nan_to_num(pupil.ellipse).tolist()
        ellipse = {"center": [x, y], "axes": [minor, major], "angle": (angle + 90) % 180}
        about = {
            "topic": "pupil.1.2d",
            "id": 1,
            "timestamp": index / 50 - 7,
            "confidence": pupil.confidence,
        }
        data.append({**about, "ellipse": ellipse, "norm_pos": [x / 320, 1 - y / 240]})
    for target, start_s, end_s in acted.shown[:9]:
        across, up = np.radians(target[:2])
        x, y = (
            float(640 + FOCAL_PX * np.tan(across)),
            float(360 - FOCAL_PX * np.tan(up) / np.cos(across)),
        )
        for at_s in np.arange(start_s + 0.5, end_s, 1 / 30).tolist():
            markers.append(
                {"screen_pos": [x, y], "norm_pos": [x / 1280, 1 - y / 720], "timestamp": at_s - 7}
            )
    first = round(50 * acted.shown[9].start_s)
    truth = np.array([pair[1][:2] for pair in acted.poses[::2]])[first:]
    return {"ref_list": markers, "pupil_list": data[:first]}, data[first:], frames[first:], truth


@pytest.mark.parametrize("form", ["1.16 with no video", "3.x with a split video"])
def test_a_pupil_core_folder_is_calibrated_by_our_own_model(capture, tmp_path, form):
    calibration, data, frames, truth = capture
    (folder := tmp_path / "000").mkdir()
    lens = {
        "camera_matrix": [[FOCAL_PX, 0, 640], [0, FOCAL_PX, 360], [0, 0, 1]],
        "dist_coefs": [[0] * 5],
        "cam_type": "radial",
    }
    (folder / "world.intrinsics").write_bytes(msgpack.packb({"version": 1, "(1280, 720)": lens}))
    (folder / "user_info.csv").write_text("key,value\nname,P9\n")
    mark = {"topic": "annotation.x", "label": "go", "timestamp": data[50]["timestamp"], "n": 4}
    pldata(folder / "annotation.pldata", [mark])
    if "no video" in form:
        pldata(
            folder / "notify.pldata",
            [{"topic": "notify.calibration.calibration_data", **calibration}],
        )
        pldata(folder / "pupil.pldata", [each | {"topic": "pupil.1"} for each in data])
    else:
        pldata(
            folder / "notify.pldata",
            [{"topic": "notify.calibration.setup.v2", "calib_data": calibration}],
        )
        (folder / "eye1_001.mp4").touch()
        for stem, part in (("eye1", slice(100)), ("eye1_002", slice(100, None))):
            np.save(folder / f"{stem}_timestamps.npy", [each["timestamp"] for each in data[part]])
            writer = cv2.VideoWriter(
                str(folder / f"{stem}.avi"), cv2.VideoWriter.fourcc(*"FFV1"), 30, (320, 240), False
            )
            for frame in frames[part]:
                writer.write(frame)
            writer.release()
    assert not gazed("process", "--source", folder, "--out", tmp_path / "a.mcap").returncode
    for traces in map(read_traces, (folder, tmp_path / "a.mcap")):
        assert (traces.subject, list(traces.eyes)) == ("P9", [1])
        assert traces.annotations == [(pytest.approx(1.0), "go", 0.0, {"n": 4})]
        assert traces.eyes[1].times_s == pytest.approx(np.arange(len(truth)) / 50, abs=1e-6)
        assert np.nanmedian(separation_deg(traces.eyes[1].degrees, truth)) < 0.4


def test_a_real_pupil_core_folder_gives_gaze_that_goes_with_pupils_own(data):
    folder = data / "others" / "pupil-core-five-targets"
    packed = msgpack.Unpacker(max_buffer_size=2**28)
    packed.feed((folder / "gaze.pldata").read_bytes())
    x, y, z = np.array([msgpack.unpackb(payload)["gaze_point_3d"] for _, payload in packed]).T
    theirs = np.degrees([np.arctan2(x, z), np.arctan2(-y, np.hypot(x, z))]).T
    eye = read_traces(folder).eyes[0]
    # Its gaze begins ten samples before its pupils do.
    times_s = np.load(folder / "gaze_timestamps.npy") - np.load(folder / "pupil_timestamps.npy")[0]
    rows = np.searchsorted(times_s, eye.times_s[eye.valid] - 1e-3).clip(max=len(times_s) - 1)
    for ours, its in zip(eye.degrees[eye.valid].T, theirs[rows].T, strict=True):
        assert stats.spearmanr(ours, its).statistic > 0.9
        assert abs(np.median(ours - its)) < 5


def test_a_calibration_of_another_picture_size_is_refused(video, tmp_path):
    stored = json.loads((STORED / "calibration.json").read_text())
    for eye in stored["eyes"]:
        eye["eyeball"]["middle_x"] = 99.5
    (path := tmp_path / "c.json").write_text(json.dumps(stored))
    assert_refused(
        gazed("process", video, "--calibration", path, "--out", tmp_path / "a.mcap"), "picture size"
    )
    assert [each.name for each in tmp_path.iterdir()] == ["c.json"]


def test_a_recording_in_pieces_exports_and_reports_as_it_does_whole(tmp_path, monkeypatch):
    path = shutil.copy(STORED / "recording.mcap", tmp_path / "a.mcap")
    summaries = []
    for name, messages in (("whole", 10**9), ("cut", 3000)):
        monkeypatch.setattr(pieces, "MESSAGES", messages)
        monkeypatch.setattr(pieces, "OVERLAP", 2800)
        assert (sum(1 for _ in pieces.pieces_of(path)) > 2) == (name == "cut")
        for form in ("csv", "bids"):
            export(pieces.pieces_of(path), form, tmp_path / name, "a")
        summaries.append(quality.report(pieces.pieces_of(path))[0])
    for file in (tmp_path / "whole").rglob("*.*"):
        cut = tmp_path / "cut" / file.relative_to(tmp_path / "whole")
        if file.name == "eye_movements.csv":
            saccades = [
                pandas.read_csv(each).query("label == 'saccade' and amplitude_deg > 2")
                for each in (file, cut)
            ]
            assert saccades[1].time_s.tolist() == pytest.approx(
                saccades[0].time_s.tolist(), abs=0.03
            )
        else:
            assert cut.read_bytes() == file.read_bytes(), file.name
    for whole, cut in zip(*(summary["eyes"] for summary in summaries), strict=True):
        assert (cut["samples"], cut["dropped"], cut["absent_s"]) == (
            whole["samples"],
            whole["dropped"],
            whole["absent_s"],
        )
        assert cut["data_loss_percent"] == pytest.approx(whole["data_loss_percent"])

import contextlib
import csv
import functools
import itertools
import os
import resource
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from mcap.reader import make_reader

from benchmarks.mjpeg_camera import MjpegCamera
from benchmarks.synthetic_recording import write_recording
from tests.running import Recorder, assert_refused, eventually, gazed
from tracker import Client, InputError, read_recording
from tracker.core.clock import SECOND, now_ns
from tracker.recording import recorder
from tracker.recording.reader import RecordingFile
from tracker.stream.topics import EVENT_TOPICS, GAZE_EYES

OF_THE_EYES = {
    *EVENT_TOPICS.values(),
    *GAZE_EYES,
    "pupil.0.3d",
    "pupil.1.3d",
    "notify.model.changed",
}


def finished(path):
    return eventually(lambda: (recording := read_recording(path)).finished and recording)


def assert_unbroken(pupils):
    for eye in set(pupils["eye"]):
        assert set(np.diff(pupils[pupils["eye"] == eye]["seq"])) == {1}


def test_a_recording_holds_the_stream_and_what_it_was_made_with(daemon, video, tmp_path):
    running = Recorder(daemon.port, tmp_path / "a.mcap", "--subject=P 01")
    with Client(daemon.port) as client:
        live = list(itertools.islice(client.pupils(eye=1), 80))[40:]
        client.publish({"topic": "target", "x_deg": 5})
        client.annotate("go", trial=3)
    running.stop()
    recording = read_recording(tmp_path / "a.mcap")
    assert (recording.finished, recording.missed, recording.subject) == (True, {}, "P 01")
    assert abs(int(recording.about["wall_offset_ns"]) - time.time_ns() + now_ns()) < SECOND
    assert str(video) in recording.status["rig"]
    assert [entry.message["trial"] for entry in recording.annotations] == [3]
    # Eye movements and their models come whenever the looping video has them.
    others = [entry.topic for entry in recording.events if entry.topic not in OF_THE_EYES]
    assert others == ["notify.subject.calibration", "target"]
    table = recording.data_frame().query("eye == 1").set_index("seq")
    np.testing.assert_array_equal(table.x[[s.seq for s in live]], [s.x for s in live])
    with (tmp_path / "a.mcap").open("rb") as file:
        topics = {channel.topic for _, channel, _ in make_reader(file).iter_messages()}
    assert topics - OF_THE_EYES == {
        *("pupil.0.2d", "pupil.1.2d", "status", "target", "annotation"),
        "notify.subject.calibration",
    }
    before = (tmp_path / "a.mcap").read_bytes()
    assert_refused(gazed("record", "--port", daemon.port, "--out", tmp_path / "a.mcap"), "a.mcap")
    assert (tmp_path / "a.mcap").read_bytes() == before


def test_a_file_cut_at_any_byte_gives_its_whole_chunks(tmp_path):
    whole = write_recording(tmp_path / "whole.mcap", 12, sync_every=4).read_bytes()
    counts = []
    for length in range(len(whole) + 1):
        (tmp_path / "cut.mcap").write_bytes(whole[:length])
        recording = read_recording(tmp_path / "cut.mcap")
        assert (recording.finished, recording.damaged_chunks) == (length == len(whole), 0)
        counts.append(len(recording.pupils))
    assert counts == sorted(counts)
    assert set(counts) == {0, 8, 16, 24}


def test_a_spoiled_byte_never_gives_a_wrong_sample(tmp_path):
    path = write_recording(tmp_path / "whole.mcap", 12, sync_every=4)
    whole, truth = path.read_bytes(), {row.tobytes() for row in read_recording(path).pupils}
    for at in range(0, len(whole), 3):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            recording = read_recording(path)
        except InputError:
            continue
        assert {row.tobytes() for row in recording.pupils} <= truth
        assert len(recording.pupils) == 24 or recording.damaged_chunks or not recording.finished


@pytest.mark.parametrize("kills", [6, pytest.param(100, marks=pytest.mark.slow)])
def test_a_killed_recorder_loses_under_a_second(daemon, tmp_path, kills):
    def kill_one(index):
        running = Recorder(daemon.port, tmp_path / f"{index}.mcap")
        time.sleep(np.random.default_rng(index).uniform(1, 1.8))
        running.process.kill()
        killed_ns = now_ns()
        running.process.communicate()
        recording = read_recording(tmp_path / f"{index}.mcap")
        assert not recording.finished
        assert killed_ns - recording.pupils["capture_ns"].max() < SECOND
        assert_unbroken(recording.pupils)

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(kill_one, range(kills)))


def test_a_full_disk_is_reported_and_the_rest_is_readable(daemon, tmp_path):
    running = Recorder(daemon.port, path := tmp_path / "a.mcap")
    safe = len(eventually(lambda: (read := read_recording(path)).eyes == [0, 1] and read).pupils)
    full = path.stat().st_size + 100_000
    resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, (full, full))
    _, errors = running.process.communicate(timeout=60)
    assert running.process.returncode == 1
    assert ("Traceback" in errors, "a.mcap" in errors) == (False, True)
    recording = read_recording(path)
    assert (recording.finished, recording.damaged_chunks, path.stat().st_size) == (False, 0, full)
    assert len(recording.pupils) > safe
    assert_unbroken(recording.pupils)


@pytest.mark.parametrize(
    "video", [pytest.param(False, marks=pytest.mark.slow), True], ids=["samples", "with video"]
)
def test_a_stalled_disk_loses_no_sample(start, tmp_path, monkeypatch, video):
    port, syncs, real_sync = start("--source", "sim").port, [], os.fsync

    def stalling(fd):
        syncs.append(now_ns())
        time.sleep(2 if len(syncs) == 4 else 0)
        real_sync(fd)

    monkeypatch.setattr(os, "fsync", stalling)
    with recorder.recording_to(functools.partial(Client, port), tmp_path / "a.mcap", "", video):
        eventually(lambda: len(syncs) > 7, 30)
    recording = read_recording(tmp_path / "a.mcap")
    assert_unbroken(recording.pupils)
    assert np.ptp(recording.pupils["capture_ns"]) > 3 * SECOND
    assert set(recording.missed) == ({"video.0", "video.1"} if video else set())
    assert sorted(np.diff(syncs))[-2] < SECOND


def test_a_restart_of_the_daemon_ends_neither_kind_of_recording(start, video, tmp_path):
    arguments = "--source", video, "--loop", "--recordings", tmp_path
    first = start(*arguments)
    running = Recorder(first.port, tmp_path / "a.mcap")
    with Client(first.port) as client:
        assert client.command("R b") == "OK"
    time.sleep(0.5)
    first.kill()
    killed_ns = now_ns()
    with Client(start(*arguments, port=first.port).port) as client:
        for name in ("a.mcap", "b-000.mcap"):
            eventually(
                lambda name=name: (
                    read_recording(tmp_path / name).pupils["capture_ns"] > killed_ns
                ).any()
            )
        eventually(lambda: client.status()["recording"] == str(tmp_path / "b-000.mcap"))
        client.command("r")
        eventually(lambda: client.status()["recording"] is None)
        running.stop()
        for name in ("a.mcap", "b-000.mcap"):
            recording = finished(tmp_path / name)
            after = recording.pupils[recording.pupils["capture_ns"] > killed_ns]
            assert 0 < len(after) < len(recording.pupils)
            assert recording.missed.get("pupil.0.2d", 0) == after["seq"][0]


def test_r_loses_no_sample_after_its_reply_in_any_trial(start, video, tmp_path):
    port, spans = start("--source", video, "--loop", "--recordings", tmp_path).port, []
    with Client(port) as client, Client(port) as watcher:
        stream = watcher.pupils()
        next(stream)
        for trial in range(12):
            assert client.command("R trial") == "OK"
            began_ns = now_ns()
            time.sleep(0.08)
            spans.append((began_ns, now_ns() - SECOND // 100))
            if trial % 3:  # otherwise the next R ends it
                client.command("r")
        live = list(itertools.takewhile(lambda s: s.publish_ns < spans[-1][1], stream))
        for trial, (began_ns, ended_ns) in enumerate(spans):
            stored = set(finished(tmp_path / f"trial-{trial:03d}.mcap").pupils["seq"])
            assert stored >= {s.seq for s in live if began_ns < s.publish_ns < ended_ns} != set()


def test_a_clients_name_stays_inside_the_folder(start, video, tmp_path):
    folder, names = (
        tmp_path / "a" / "b",
        ["../up", f"{tmp_path}/x", "..\\up", "", "..", "é" * 900, "a\0b"],
    )
    with Client(start("--source", video, "--loop", "--recordings", folder).port) as client:
        assert {client.command(f"R {name}") for name in names} == {"OK"}
        client.command("r")
    assert [path.parent for path in tmp_path.rglob("*.mcap")] == [folder] * len(names)


def test_r_says_when_it_cannot_record(start, video):
    with Client(start("--source", video, "--loop", "--recordings", video / "x").port) as client:
        assert client.command("R").startswith("Recording failed: cannot create")


def test_markers_from_a_drifting_clock_are_each_stored_once_within_a_millisecond(daemon, tmp_path):
    def drifting(host_s):
        # It drifts from mark to mark, so that a stall of this process within one adds no error.
        return host_s + 0.005 * truths[-1] - 77

    running, truths = Recorder(daemon.port, tmp_path / "a.mcap"), []
    with Client(daemon.port, clock=lambda: drifting(time.perf_counter())) as client:
        list(itertools.islice(client.pupils(), 60))
        for index in range(1000):
            truths.append(time.perf_counter())
            client.annotate(str(index), at=drifting(truths[-1]))
    running.stop()
    recording = read_recording(tmp_path / "a.mcap")
    stored = [entry.message for entry in recording.annotations]
    assert [message["label"] for message in stored] == list(map(str, range(1000)))
    zero_s = recording.pupils["capture_ns"][0] / SECOND - recording.pupils["timestamp"][0]
    assert [m["timestamp"] + zero_s for m in stored] == pytest.approx(truths, abs=0.001)


@pytest.mark.parametrize(
    "camera", [pytest.param(False, marks=pytest.mark.slow), True], ids=["raw", "jpeg"]
)
def test_tracking_the_video_again_gives_the_live_samples(start, film, video, tmp_path, camera):
    jpegs = [cv2.imencode(".jpg", frame)[1].tobytes() for frame, _ in film[120:240:2]]
    with MjpegCamera(jpegs, 50) as server:
        (tmp_path / "rig.toml").write_text(
            f"version = 1\nloop = true\nfps = 50\n[[camera]]\neye = 'left'\nmirror = true\n"
            f"source = '{server.url if camera else video}'"
        )
        daemon = start("--rig", tmp_path / "rig.toml")
        time.sleep(0.5)
        running = Recorder(daemon.port, tmp_path / "a.mcap", "--video")
        with Client(daemon.port) as client:
            list(itertools.islice(client.pupils(), 40))

            def taught():
                with contextlib.suppress(InputError):  # in a blink
                    return client.request("patterns.add", x=320, y=240, diameter=95)

            eventually(taught)
            list(itertools.islice(client.pupils(), 60))
        daemon.process.send_signal(signal.SIGTERM)
        daemon.process.wait()
        running.stop()
    assert gazed("track", tmp_path / "a.mcap", "--out", tmp_path / "a.csv").returncode == 0
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    frames = [entry.message for entry in RecordingFile(tmp_path / "a.mcap", ("video.",))]
    live = {int(row["seq"]): row for row in read_recording(tmp_path / "a.mcap").pupils}
    pairs = [(row, live[f["seq"]]) for row, f in zip(rows, frames, strict=True) if f["seq"] in live]
    assert len(pairs) > 60
    for row, sample in pairs:
        assert (row["x"] or "nan", row["confidence"]) == (
            f"{sample['x']:.3f}",
            f"{sample['confidence']:.3f}",
        )
    assert all((frame["data"] in jpegs) == camera for frame in frames)
    with Client(start("--source", tmp_path / "a.mcap", "--loop").port) as client:
        eventually(lambda: len(next(client.messages("frame.eye.1"))["data"]) > 20_000)


def test_a_recording_replays_through_the_live_protocol(start, tmp_path):
    path = write_recording(tmp_path / "a.mcap", 60, annotations={30: {"label": "go"}})
    stored = read_recording(path).pupils
    with Client(start("--source", path, "--loop").port) as client:
        heard = list(itertools.islice(client.messages("pupil.", "annotation"), 300))
    samples = [message for message in heard if message["topic"] == "pupil.1.2d"]
    assert {round(b["timestamp"] - a["timestamp"], 4) for a, b in itertools.pairwise(samples)} == {
        0.01
    }
    for sample in samples:
        row = stored[2 * (sample["frame_id"] % 60)]
        assert sample["valid"] == row["valid"]
        assert not row["valid"] or sample["norm_pos"] == pytest.approx(
            [row["norm_x"], row["norm_y"]]
        )
    *_, note = (message for message in heard if message["topic"] == "annotation")
    assert (
        min(samples, key=lambda s: abs(s["timestamp"] - note["timestamp"]))["frame_id"] % 60 == 30
    )
    assert_refused(gazed("track", path, "--out", tmp_path / "a.csv"), "no video")

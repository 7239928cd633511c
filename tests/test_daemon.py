import itertools
import math
import os
import signal
import time

import psutil
import pytest

from tests.running import assert_refused, eventually, gazed
from tracker import Client
from tracker.simulation.movements import poses
from tracker.simulation.subject import eye_renderer


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_simulated_eyes_arrive_where_they_truly_are(start):
    with Client(start("--source", "sim").port) as client:
        samples = list(itertools.islice(client.pupils(), 500))
    behaviour = list(itertools.islice(poses(0, 100), max(s.frame_id for s in samples) + 1))
    for eye in (0, 1):
        renderer = eye_renderer(eye)
        pairs = [(s, renderer.truth(behaviour[s.frame_id])) for s in samples if s.eye == eye]
        misses = [math.hypot(s.x - t.x, s.y - t.y) for s, t in pairs if t.visible > 0.99]
        assert len(misses) > 150
        assert all(miss < 1 for miss in misses)
        assert not any(sample.valid for sample, truth in pairs if truth.visible == 0)


def test_a_file_is_paced_and_ends_the_daemon(start, video):
    daemon = start("--source", video, "--fps", 150)
    (eye,) = (status := daemon.finish())["eyes"]
    assert eye["frames_in"] == 300 == eye["published"] + eye["dropped"]
    assert status["uptime_s"] >= 299 / 150


def test_after_a_stall_frames_that_are_too_old_are_dropped_and_counted(start, video):
    daemon = start("--source", video, "--loop")
    with Client(daemon.port) as client:
        stream = client.pupils()
        samples = [next(stream)]
        before = client.status()["eyes"][0]["dropped"]
        daemon.process.send_signal(signal.SIGSTOP)
        time.sleep(0.25)
        daemon.process.send_signal(signal.SIGCONT)
        samples += itertools.islice(stream, 60)
    gaps = sum(b.frame_id - a.frame_id - 1 for a, b in itertools.pairwise(samples))
    (eye,) = daemon.stop()["eyes"]
    assert gaps >= 10
    assert eye["dropped"] >= max(gaps, before + 10)
    assert eye["frames_in"] == eye["published"] + eye["dropped"]
    assert not any(sample.missed for sample in samples)
    assert all(a.capture_ns < b.capture_ns for a, b in itertools.pairwise(samples))


def test_status_comes_once_a_second(daemon):
    with Client(daemon.port) as client:
        first, second = itertools.islice(client.messages("status"), 2)
    assert second["timestamp"] - first["timestamp"] == pytest.approx(1, abs=0.3)
    assert [eye["id"] for eye in second["eyes"]] == [0, 1]
    for before, eye in zip(first["eyes"], second["eyes"], strict=True):
        assert (eye["width"], eye["height"], eye["fps_asked"]) == (640, 480, 100)
        seconds = second["timestamp"] - first["timestamp"]
        assert (eye["frames_in"] - before["frames_in"]) / seconds <= 110
        assert eye["fps"] == pytest.approx(
            (eye["published"] - before["published"]) / seconds, rel=0.1
        )
        assert 0 < eye["latency_ms"]["p50"] <= eye["latency_ms"]["p99"] <= eye["latency_ms"]["max"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_cleanly(start, number):
    daemon = start("--source", "sim")
    children = psutil.Process(daemon.process.pid).children(recursive=True)
    with Client(daemon.port) as client:
        stream = client.messages("pupil.0", "notify.")
        next(stream)
        # A terminal sends Ctrl-C to the whole group.
        (os.killpg if number == signal.SIGINT else os.kill)(daemon.process.pid, number)
        assert any(message["topic"] == "notify.daemon.stopped" for message in stream)
    assert daemon.finish()["eyes"][0]["published"] > 0
    eventually(lambda: all(map(is_gone, children)))


def test_the_renderer_dies_with_a_killed_daemon(start):
    daemon = start("--source", "sim")
    children = psutil.Process(daemon.process.pid).children(recursive=True)
    daemon.process.kill()
    assert children
    eventually(lambda: all(map(is_gone, children)))


def test_a_dead_renderer_is_reported(start):
    daemon = start("--source", "sim")
    for child in psutil.Process(daemon.process.pid).children():
        child.kill()
    _, errors = daemon.process.communicate(timeout=20)
    assert daemon.process.returncode == 1
    assert "rendering process died" in errors
    assert "Traceback" not in errors


def test_a_busy_port_is_named(daemon):
    assert_refused(gazed("run", "--source", "sim", "--port", daemon.port), daemon.port, "--port")


def test_it_listens_only_on_loopback(daemon):
    sockets = psutil.Process(daemon.process.pid).net_connections()
    assert [s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN] == ["127.0.0.1"] * 3


def test_a_rig_file_names_a_lone_eye(start, video, tmp_path):
    rig = tmp_path / "rig.toml"
    rig.write_text(f"version = 1\nloop = true\n[[camera]]\neye = 'left'\nsource = '{video}'\n")
    with Client(start("--rig", rig).port) as client:
        assert next(client.pupils()).eye == 1

import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from tests.running import assert_refused, gazed
from tracker import __version__
from tracker.stream.samples import PupilSample
from tracker.tools.latency.measure import Measurement
from tracker.tools.latency.report import summarise


def test_subscribe_prints_text_or_json(daemon):
    common = ("subscribe", "--port", daemon.port, "--count", 3)
    assert [line[:5] for line in gazed(*common, "--eye", 1).stdout.splitlines()] == ["eye 1"] * 3
    assert all("seq" in json.loads(line) for line in gazed(*common, "--json").stdout.splitlines())
    assert json.loads(gazed(*common, "frame.").stdout.splitlines()[2])["data"].endswith("bytes>")


def test_patterns_can_be_changed_saved_and_loaded_while_it_runs(start, film, tmp_path):
    cv2.imwrite(str(tmp_path / "eye.png"), film[0][0])
    port, saved = start("--source", tmp_path, "--loop", "--fps", 20).port, tmp_path / "set.json"

    def patterns(*arguments):
        return gazed("patterns", *arguments, "--port", port)

    def listed():
        return {p["id"]: p for p in map(json.loads, patterns("list", "--json").stdout.splitlines())}

    added = int(patterns("add").stdout.split()[-1])
    patterns("protect", added)
    assert_refused(patterns("remove", added), "protected")
    assert patterns("save", saved).returncode == 0
    assert_refused(patterns("save", saved), "already exists")
    patterns("protect", added, "--off")
    patterns("remove", added)
    assert added not in listed()
    assert patterns("load", saved).returncode == 0
    assert listed()[added]["protected"]
    assert "taught" in patterns("list").stdout
    assert_refused(patterns("add", "--at", 9999, 0), "640x480")
    assert_refused(patterns("load", tmp_path / "eye.png"), "eye.png")
    assert_refused(patterns("load", tmp_path / "gone.json"), "gone.json")


def test_bench_fails_a_daemon_that_stalls_and_draws_it(start, video, tmp_path):
    daemon, plot = start("--source", video, "--loop"), tmp_path / "latency.png"
    with ThreadPoolExecutor(1) as threads:
        options = (
            "--port",
            daemon.port,
            "--seconds",
            2,
            "--plot",
            plot,
            "--report",
            tmp_path / "a.html",
        )
        running = threads.submit(gazed, "bench", "latency", *options)
        while not running.done():
            for number in (signal.SIGSTOP, signal.SIGCONT):
                daemon.process.send_signal(number)
                time.sleep(0.2)
    for words in (str(video), "fell due", "Leaves out", "bare ZeroMQ hop", "FAIL", "dropped"):
        assert words in running.result().stdout
    assert running.result().returncode == 1
    assert cv2.imread(str(plot)).std() > 10
    page = (tmp_path / "a.html").read_text()
    for words in (
        f"gazed {__version__}",
        time.strftime("%Y-"),
        "cores",
        "[[camera]]",
        "<img",
        "FAIL",
    ):
        assert words in page


def test_bench_starts_its_own_daemon_and_fails_with_no_pupil(tmp_path):
    cv2.imwrite(str(tmp_path / "blank.png"), np.full((120, 160), 90, np.uint8))
    result = gazed("bench", "latency", "--source", tmp_path, "--fps", 50, "--seconds", 1, "--json")
    report = json.loads(result.stdout)
    assert result.returncode == 1
    assert "eye 0 had no valid pupil" in report["failures"]
    assert report["eyes"][0]["fps_asked"] == 50
    assert report["bare_hop_ms"]["p50"] > 0
    assert_refused(gazed("bench", "latency", "--source", tmp_path / "gone.mp4"), "gone.mp4")


@pytest.mark.parametrize(
    ("late", "dropped", "period_ms", "failure"),
    [(20, 2, 10.4, None), (21, 0, 10, "p99"), (0, 3, 10, "dropped 3"), (0, 0, 10.6, "94.3 fps")],
)
def test_the_verdict_turns_at_each_limit(late, dropped, period_ms, failure):
    described = dict.fromkeys(("source", "width", "height", "timestamp_kind", "backend"))
    measured = Measurement({"eyes": [{"id": 0, "fps_asked": 100, **described}]}, 20)
    blank = PupilSample(*[0] * len(PupilSample._fields))._replace(valid=True)
    for index in range(2000):
        frame_id = index + dropped * (index > 1000)
        capture_ns = round(frame_id * period_ms * 1e6)
        arrival_ns = capture_ns + (21_000_000 if index < late else 1_000_000)
        measured.add(
            blank._replace(frame_id=frame_id, capture_ns=capture_ns, arrival_ns=arrival_ns)
        )
    failures = summarise(measured)["failures"]
    assert [failure in each for each in failures] == ([True] if failure else [])


@pytest.mark.parametrize(
    "arguments",
    [(), ("--source", "sim", "--fps", 0), ("--source", "sim", "--fps", "nan"), ("--source=a",) * 3],
)
def test_run_refuses_nonsense(arguments):
    assert_refused(gazed("run", "--port", 0, *arguments), "Error")

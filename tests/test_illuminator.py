"""The real firmware, in simavr, against the real driver."""

import bisect
import json
import shutil
import subprocess
import threading
import time
from pathlib import Path

import cv2
import pytest
import serial

from benchmarks.mjpeg_camera import MjpegCamera
from firmware_config.illuminator import Illuminator
from firmware_config.rig import Lighting, RigError
from tests.running import assert_refused, eventually, gazed
from tracker.core.clock import MILLISECOND, now_ns

pytestmark = pytest.mark.skipif(
    not (shutil.which("avr-gcc") and Path("/usr/include/simavr").is_dir()),
    reason="needs gcc-avr, avr-libc and libsimavr-dev",
)


class Board:
    def __init__(self, command):
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.port = next(line for line in self.process.stdout if line.startswith("pty ")).split()[1]
        self.history = []
        self._follower = threading.Thread(target=self._follow, daemon=True)
        self._follower.start()
        eventually(lambda: self.history)

    def unplug(self):
        self.process.kill()
        self._follower.join()
        self.process.stdout.close()
        self.process.wait()

    def _follow(self):
        for line in self.process.stdout:
            if line.startswith("duty "):
                self.history.append((now_ns(), *map(int, line.split()[1:])))

    def duty_at(self, when_ns):
        return self.history[max(bisect.bisect(self.history, (when_ns,)) - 1, 0)][1:]

    def reaches(self, dark, bright, seconds=3):
        def there():
            pairs = zip(self.history[-1][1:], (dark, bright), strict=True)
            return all(abs(duty - goal) <= (2 if goal else 0) for duty, goal in pairs)

        return eventually(there, seconds)


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    folder, source = tmp_path_factory.mktemp("board"), Path(__file__).parent / "native" / "board.c"
    assert gazed("build", "firmware", "--out", folder / "it.hex").returncode == 0
    subprocess.run(["gcc", "-O2", source, "-o", folder / "board", "-lsimavr", "-lelf"], check=True)
    return [folder / "board", folder / "it.hex"]


@pytest.fixture
def board(command):
    running = Board(command)
    yield running
    running.unplug()


def rig_file(folder, board, source):
    (folder / "rig.toml").write_text(
        f"version = 1\nloop = true\n[[camera]]\neye = 'right'\nsource = '{source}'\n"
        f"[illuminator]\nport = '{board.port}'\ndark = 80\n"
        "[[led]]\ncount = 2\nintensity_mw_sr = 2\ndistance_mm = 25\n"
    )
    return folder / "rig.toml"


def test_it_starts_dark_caps_the_duty_and_ends_dark(board):
    time.sleep(0.2)
    assert {entry[1:] for entry in board.history} == {(0, 0)}
    light = Illuminator(Lighting(board.port, dark=100, bright=40))
    board.reaches(50, 20)
    time.sleep(1)
    board.reaches(50, 20, seconds=0)
    light.set(dark=0, bright=100)
    board.reaches(0, 50)
    with pytest.raises(RigError, match="0 to 100"):
        light.set(dark=101)
    light.close()
    board.reaches(0, 0)
    assert max(max(entry[1:]) for entry in board.history) <= 52


@pytest.mark.parametrize(
    "line",
    [
        b"SET 101 0",
        b"SET 65586 0",
        b"SET -1 0",
        b"SET 5",
        b"SET 5 5 5",
        b"SET 5 0" + b"0" * 20,
        b"\xff\x00",
    ],
)
def test_nonsense_turns_the_lights_off(board, line):
    with serial.Serial(board.port, timeout=2) as port:
        port.write(b"SET 60 60\n")
        assert port.readline() == b"OK 60 60\n"
        board.reaches(30, 30)
        port.write(line + b"\n")
        assert port.readline() == b"ERROR\n"
        board.reaches(0, 0, seconds=0.3)


def test_other_chatter_is_no_heartbeat(board):
    with serial.Serial(board.port, timeout=2) as port:
        port.write(b"SET 60 0\n")
        board.reaches(30, 0)
        eventually(lambda: port.write(b"ID\n") and board.history[-1][1:] == (0, 0), seconds=2)


def test_a_killed_daemon_leaves_the_lights_off(start, board, video, tmp_path):
    daemon = start("--rig", rig_file(tmp_path, board, video))
    board.reaches(40, 0)
    assert gazed("adjust", "--bright", 20, "--port", daemon.port).stdout == "dark 80, bright 20\n"
    board.reaches(40, 10)
    daemon.kill()
    board.reaches(0, 0, seconds=1.5)


def test_a_board_that_comes_back_is_lit_again(command, board, tmp_path):
    link = tmp_path / "port"
    link.symlink_to(board.port)
    light = Illuminator(Lighting(str(link), dark=60))
    link.unlink()
    board.unplug()
    eventually(lambda: light.problem)
    again = Board(command)
    link.symlink_to(again.port)
    again.reaches(30, 0)
    light.close()
    again.unplug()


def test_a_missing_board_or_compiler_is_named(tmp_path):
    with pytest.raises(RigError, match="no-port"):
        Illuminator(Lighting(str(tmp_path / "no-port")))
    assert_refused(gazed("build", "firmware", "--out", tmp_path / "x", env={"PATH": ""}), "gcc-avr")


def test_the_flash_test_finds_a_cameras_known_delay(board, film, tmp_path):
    small = cv2.resize(film[0][0], (320, 240))
    jpegs = [
        cv2.imencode(".jpg", cv2.convertScaleAbs(small, alpha=0.3 + duty / 60))[1].tobytes()
        for duty in range(60)
    ]
    delay_ms = 60
    seen = iter(lambda: jpegs[board.duty_at(now_ns() - delay_ms * MILLISECOND)[0]], None)
    with MjpegCamera(seen) as camera:
        rig = rig_file(tmp_path, board, camera.url)
        result = gazed("bench", "latency", "--rig", rig, "--flash", "--seconds", 2, "--json")
    report = json.loads(result.stdout)
    # On top of the delay come the serial line, half a frame's wait and tracking.
    assert delay_ms + 2 < report["flash"]["latency_ms"]["p50"] < delay_ms + 25
    assert result.returncode == 1
    assert any("light to subscriber" in failure for failure in report["failures"])


def test_the_flash_test_needs_an_illuminator(daemon):
    assert_refused(gazed("bench", "latency", "--flash", "--port", daemon.port), "[illuminator]")

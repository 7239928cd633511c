"""EyeTrackVR on a pty, and stand-ins for libuvc and Picamera2."""

import collections
import contextlib
import os
import sys
import threading
import time
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from firmware_config.rig import Camera, Rig, Settings
from firmware_config.rig_file import PROFILES, load_rig
from tests.running import assert_refused, eventually, gazed
from tracker import Client
from tracker.core.clock import now_ns
from tracker.daemon.opening import open_sources
from tracker.sources.cameras.eyetrackvr import START, SerialDevice

PICTURE = np.add.outer(np.arange(400) // 4, np.arange(400) // 4).astype(np.uint8)


def packet(jpeg):
    return START + len(jpeg).to_bytes(2, "little") + jpeg


@contextlib.contextmanager
def board(link, chunks):
    """A pty at `link`, which is sent `chunks` over and over."""
    import pty
    import tty

    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    os.set_blocking(ours, False)
    link.symlink_to(os.ttyname(theirs))
    stopped = threading.Event()

    def send():
        while not stopped.is_set():
            for chunk in chunks:
                while chunk and not stopped.wait(0.002):
                    with contextlib.suppress(BlockingIOError):
                        chunk = chunk[os.write(ours, chunk) :]

    (thread := threading.Thread(target=send)).start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
        link.unlink()
        os.close(ours)
        os.close(theirs)


def test_serial_frames_are_found_among_logs_and_lost_bytes(tmp_path):
    first, second = (b"\xff\xd8" + bytes([n]) * 900 + b"\xff\xd9" for n in (1, 2))
    chunks = [
        b"[I] boot\r\n\xff\xa0",
        packet(first)[:5],
        packet(first)[5:],
        packet(first)[:400],
        packet(second),
    ]
    with (
        board(tmp_path / "tty", chunks),
        contextlib.closing(SerialDevice(str(tmp_path / "tty"))) as device,
    ):
        eventually(lambda: device.grab().picture == second)
        assert [device.grab().picture for _ in range(6)] == [first, None, second] * 2


def test_a_camera_that_is_absent_at_the_start_is_waited_for(start, film, tmp_path):
    source, (frame, truth) = f"etvr:{tmp_path / 'tty'}", film[0]
    assert_refused(
        gazed("run", "--source", source, "--port", 0, "--no-wait"), "no such serial port"
    )
    jpeg = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 70])[1].tobytes()
    with Client(start("--source", source).port) as client:
        for _ in range(2):
            assert eventually(lambda: client.status()["eyes"][0]["problem"])
            with board(tmp_path / "tty", [packet(jpeg)]):
                assert next(client.pupils()).x == pytest.approx(truth.x, abs=1)
                assert "serial port" in client.status()["eyes"][0]["timestamp_kind"]


class UvcError(Exception):
    pass


class UvcCapture:
    Mode = collections.namedtuple("Mode", "width height fps format_name")

    def __init__(self, uid):
        self.name, self.index = f"Pupil Cam2 ID{uid}", 0
        sizes = (192, 192, 200), (400, 400, 120), (400, 400, 30)
        self.available_modes = [self.Mode(*size, "MJPG") for size in sizes]
        names = "Absolute Exposure Time", "Auto Exposure Mode", "Gamma"  # it has no gain
        self.controls = [SimpleNamespace(display_name=name, value=0) for name in names]
        self.opened.append(self)

    def get_frame(self, timeout):
        time.sleep(1 / self.frame_mode.fps)
        self.index += 1
        if self.index % 5 == 0:
            raise UvcError("JPEG header corrupt.")
        return SimpleNamespace(jpeg_buffer=cv2.imencode(".jpg", PICTURE)[1].data, index=self.index)

    def close(self):
        pass


def test_pupils_headset_gets_pupils_own_settings_and_comes_upright(monkeypatch):
    devices = [{"uid": uid, "name": f"Pupil Cam2 ID{uid}"} for uid in "102"]
    errors = dict.fromkeys(("InitError", "OpenError", "StreamError"), UvcError)
    monkeypatch.setitem(
        sys.modules,
        "uvc",
        SimpleNamespace(device_list=lambda: devices, Capture=UvcCapture, **errors),
    )
    monkeypatch.setattr(UvcCapture, "opened", [], raising=False)
    with open_sources(load_rig(PROFILES["pupil-core"]), lambda: None) as eyes:
        right, left = ([eyes[eye].read() for _ in range(12)][-1].image for eye in (0, 1))
        assert eyes[0].details()["mode"] == "MJPG 400x400 at 120 fps"
    assert cv2.absdiff(left, PICTURE).max() <= 2
    assert (right == left[::-1, ::-1]).all()
    taken = [
        (each.name[-3:], *(control.value for control in each.controls))
        for each in UvcCapture.opened
    ]
    assert taken == [("ID0", 32, 1, 200), ("ID1", 32, 1, 200)]


class Ov9281:
    sensor_modes = (
        {"size": (640, 400), "fps": 309.8, "bit_depth": 8},
        {"size": (1280, 800), "fps": 143.7, "bit_depth": 8},
    )
    camera_controls = {"ExposureTime": (9, 77193582, 20000), "AnalogueGain": (1.0, 15.9, 1.0)}  # noqa: RUF012
    held, hung = 0, False

    def __init__(self, number):
        self.create_video_configuration = dict
        self.start = self.close = lambda: None
        self.set_controls = lambda controls: None

    def configure(self, configuration):
        assert configuration["main"] == {"format": "YUV420", "size": (640, 400)}

    def cancel_all_and_flush(self):
        Ov9281.hung = False

    def capture_request(self, wait):
        time.sleep(0.01)
        if Ov9281.hung:
            raise TimeoutError
        Ov9281.held += 1
        planes = np.pad(np.full((400, 640), 7, np.uint8), ((0, 200), (0, 64)), constant_values=128)
        return SimpleNamespace(
            make_array=lambda name: planes,
            get_metadata=lambda: {"SensorTimestamp": time.monotonic_ns() - 6_000_000},
            release=lambda: setattr(Ov9281, "held", Ov9281.held - 1),
        )


def test_a_pi_module_gives_its_luma_with_the_sensors_stamp_and_outlives_a_hang(monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", SimpleNamespace(Picamera2=Ov9281))
    rig = Rig((Camera(0, "picamera2:0", settings=Settings(gain=99)),))
    with open_sources(rig, lambda: None) as eyes:
        frame = eyes[0].read()
        assert now_ns() - frame.capture_ns >= 6_000_000
        assert (frame.image.shape, set(frame.image.flat)) == ((400, 640), {7})
        assert (eyes[0].fps, eyes[0].details()["gain"]) == (100, 15.9)
        Ov9281.hung = True
        eventually(lambda: not Ov9281.hung)
        assert eyes[0].read().frame_id > frame.frame_id
    assert Ov9281.held == 0


def test_a_missing_library_is_named():
    assert_refused(gazed("run", "--source", "picamera2:0", "--port", 0), "python3-picamera2")

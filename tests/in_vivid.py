"""Run by test_vivid.py inside a virtual machine, against the kernel's own test camera."""

import ctypes
import itertools
import os
import time

import numpy as np

from firmware_config.rig import Settings, View
from tracker import InputError
from tracker.core.clock import SECOND, now_ns
from tracker.sources.cameras import v4l2
from tracker.sources.cameras import videodev as v
from tracker.sources.cameras.live import CameraSource, LiveCamera
from tracker.sources.cameras.usb import Binding

NEXT_CONTROL = 0x80000000


class Query(ctypes.Structure):
    _fields_ = (("id", ctypes.c_uint32), ("type", ctypes.c_uint32), ("name", ctypes.c_char * 60))


def poke(name, value=1):
    """Set one of vivid's fault controls."""
    fd, query = os.open(camera.node, os.O_RDWR), Query()
    while query.name.decode() != name:
        query.id |= NEXT_CONTROL
        v4l2.ioctl(fd, v._request(36, Query), query)
    v4l2.ioctl(fd, v.S_CTRL, v.Control(query.id, value))
    os.close(fd)


def wait_for(condition):
    for _ in range(500):
        if condition():
            return
        time.sleep(0.02)
    raise TimeoutError


def assert_rising(frames):
    assert all(a.frame_id < b.frame_id < a.frame_id + 100 for a, b in itertools.pairwise(frames))
    assert all(a.capture_ns < b.capture_ns <= now_ns() for a, b in itertools.pairwise(frames))


(camera,) = v4l2.plugged_in()
pictures = []
for form in ("GREY", "Y16", "YUYV"):
    mode = max((m for m in camera.modes if m.format == form), key=lambda m: m.fps)
    device = v4l2.V4l2Device(camera.node, mode)
    shots = [device.grab() for _ in range(5)]
    device.close()
    assert device.mode == mode, (device.mode, mode)
    assert shots[-1].picture.shape == (mode.height, mode.width)
    pictures.append(shots[-1].picture[-1])
assert np.allclose(pictures[0], pictures[1], atol=1)
assert np.corrcoef(pictures).min() > 0.95  # vivid weighs the colours differently for YUYV

settings = Settings(fps=15, size=(320, 180), gain=77)
source = CameraSource(LiveCamera("vivid", Binding("0").open, settings), View(), None)
source.wait_until_ready()
frames = [source.read() for _ in range(15)]
rate = (
    (frames[-1].frame_id - frames[0].frame_id)
    * SECOND
    / (frames[-1].capture_ns - frames[0].capture_ns)
)
assert abs(rate - 15) < 1.5, rate
assert source.details()["gain"] == 77
try:
    LiveCamera("vivid", Binding("0").open, settings)
    raise AssertionError("it opened twice")
except InputError as error:
    assert "another program" in str(error), error

for _ in range(3):
    poke("Inject V4L2_BUF_FLAG_ERROR")
    frames += [source.read() for _ in range(4)]
assert source.details()["damaged"] >= 1
poke("Percentage of Dropped Buffers", 40)
frames += [source.read() for _ in range(15)]
assert frames[-1].frame_id - frames[-15].frame_id > 14
poke("Percentage of Dropped Buffers", 0)

source.adjust(gain=33)
poke("Inject Fatal Streaming Error")
wait_for(lambda: source.problem)
wait_for(lambda: not source.problem)
frames += [source.read() for _ in range(5)]
assert source.details()["gain"] == 33
assert_rising(frames)

poke("Disconnect")
wait_for(lambda: source.problem)
source.close()
print("vivid: all is well")

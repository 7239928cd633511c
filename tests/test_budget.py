"""The real pipeline against a budget of counted work, which no busy machine can change."""

import collections
import queue
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import zmq

from firmware_config.rig import Camera, Settings
from tests.running import eventually
from tracker import PupilTracker
from tracker.core.clock import MILLISECOND, now_ns
from tracker.core.frames import Frame
from tracker.daemon import eye as eye_module
from tracker.daemon.previews import Previews
from tracker.detection import hough, locate
from tracker.gaze import estimator
from tracker.sources import paced
from tracker.sources.cameras import live
from tracker.sources.cameras.device import NO_CONTROLS, Shot
from tracker.stream.gaze_stream import GazeStream, sender
from tracker.stream.pupil_time import PupilTime

ROOT = str(Path(__file__).parents[1])
# For each frame, on average over three seconds with a blink. Each is a quarter over the present.
BUDGET = {"Python calls": 110, "pixels searched": 4100, "verifications": 0.29, "bytes sent": 3100}
IMAGE = np.zeros((4, 4), np.uint8)


class Reel:
    name = "reel"

    def __init__(self, film):
        self._frames = (Frame(image, n, n * 10 * MILLISECOND) for n, (image, _) in enumerate(film))

    def read(self):
        return next(self._frames, None)


def test_a_frames_work_stays_within_its_budget(film, monkeypatch):
    work = collections.Counter()

    def counting(module, name, kind, amount):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a: work.update({kind: amount(*a)}) or real(*a))

    def on_call(frame, event, _):
        work["Python calls"] += event == "call" and frame.f_code.co_filename.startswith(
            (ROOT + "/tracker", ROOT + "/calibration")
        )

    estimator.warm_up()
    loop = eye_module.EyeLoop(Camera(eye=0, source="reel"), Reel(film), PupilTracker())
    counting(hough, "search", "pixels searched", lambda canvas, *_: canvas.size)
    counting(locate, "locate", "verifications", lambda *_: 1)
    with (
        zmq.Context() as context,
        context.socket(zmq.PAIR) as out,
        context.socket(zmq.PAIR) as into,
    ):
        into.bind("inproc://budget")
        out.connect("inproc://budget")
        sys.setprofile(on_call)
        try:
            loop.run(out, PupilTime(1), Previews([loop.film]), GazeStream(None, sender(out)), False)
        finally:
            sys.setprofile(None)
        while into.poll(0):
            work["bytes sent"] += len(into.recv())
    assert loop.counts.valid > 270
    each = {kind: work[kind] / len(film) for kind in BUDGET}
    assert all(0 < each[kind] <= most for kind, most in BUDGET.items()), each


LATE_KERNELS = """
import gc, itertools
import numpy as np
from numba.core.dispatcher import Dispatcher
from tracker import GazeTracker
from tracker.gaze.estimator import warm_up
from tracker.simulation.movements import poses
from tracker.simulation.subject import eye_renderer

def loaded():
    return {(k, s) for k in gc.get_objects() if isinstance(k, Dispatcher) for s in k.signatures}

frames = list(map(eye_renderer(0).render, itertools.islice(poses(0, 20), 120)))
tracker = GazeTracker()
warm_up()
before = loaded()
assert sum(gaze.valid for gaze in map(tracker.update, frames, np.arange(120) / 20)) > 80
print(loaded() - before)
"""


def test_no_kernel_is_left_to_compile_while_frames_wait():
    run = subprocess.run([sys.executable, "-c", LATE_KERNELS], capture_output=True, text=True)
    assert run.stdout == "set()\n", run.stderr


class Clock:
    """It moves only when it is slept on, or told to."""

    def __init__(self, monkeypatch, module):
        self.ns = now_ns()
        monkeypatch.setattr(module, "now_ns", lambda: self.ns)

    def sleep_until(self, deadline_ns):
        self.ns = max(self.ns, deadline_ns)


@pytest.mark.parametrize(("pause_ms", "next_id"), [(40, 1), (155, 6)])
def test_a_file_catches_up_in_order_on_all_but_what_is_too_old(monkeypatch, pause_ms, next_id):
    monkeypatch.setattr(paced, "sleep_until", (clock := Clock(monkeypatch, paced)).sleep_until)
    source = paced.PacedSource("file", [(IMAGE, 0.01)] * 20, 100, paced.Timeline())
    source.wait_until_ready()
    source.read()
    clock.ns += pause_ms * MILLISECOND
    assert [frame.frame_id for frame in iter(source.read, None)] == [*range(next_id, 20)]


class QueuedDevice:
    mode, timestamp_kind = None, "given"

    def __init__(self):
        self.shots = queue.SimpleQueue()

    def grab(self):
        try:
            return self.shots.get(timeout=0.05)
        except queue.Empty:
            raise TimeoutError from None

    def adjust(self, _):
        return NO_CONTROLS

    def close(self):
        pass


@pytest.mark.parametrize(("behind", "next_id"), [(4, 1), (15, 5)])
def test_so_does_a_camera(monkeypatch, behind, next_id):
    clock, device = Clock(monkeypatch, live), QueuedDevice()
    camera = live.LiveCamera("camera", lambda _: device, Settings(), False)
    for number in range(behind + 1):
        device.shots.put(Shot(IMAGE, clock.ns - (behind - number) * 10 * MILLISECOND))
    eventually(lambda: camera.after(-1) and camera.newest_number == behind)
    numbers = [0]
    while numbers[-1] < behind:
        numbers.append(camera.after(numbers[-1]).number)
    camera.close()
    assert numbers[1:] == [*range(next_id, behind + 1)]

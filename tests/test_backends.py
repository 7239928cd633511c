import importlib.util
import itertools
import subprocess
import sys
import time

import pytest

from tests.running import assert_refused, gazed
from tracker import InputError, PupilTracker
from tracker.detection import backends
from tracker.detection.hough import CpuBackend
from tracker.detection.tracker import detect_stills


@pytest.fixture(autouse=True)
def forget_races():
    backends._race.cache_clear()
    yield
    backends._race.cache_clear()


def test_a_gpu_failure_moves_to_the_cpu_and_changes_no_result(film):
    calls = itertools.count()

    def failing(*arguments):
        if next(calls) >= 3:
            raise RuntimeError("the device fell off the bus")
        return CpuBackend().search(*arguments)

    gpu, cpu = PupilTracker(backends.GpuBackend(failing, "fake")), PupilTracker()
    assert all(repr(gpu.detect(frame)) == repr(cpu.detect(frame)) for frame, _ in film)
    assert (gpu.backend.name, next(calls)) == ("cpu", 4)
    assert "fell off the bus" in gpu.backend.note


@pytest.mark.parametrize(("delay_s", "chosen"), [(0.02, "cpu"), (0, "cuda")])
def test_auto_takes_the_faster_and_says_why(monkeypatch, delay_s, chosen):
    def search(*_):
        if delay_s:
            time.sleep(delay_s)

    monkeypatch.setattr(backends, "_open_gpu", lambda: (search, "a fake GPU"))
    backend = backends.choose_backend("auto")
    assert backend.name == chosen
    assert "ms on a fake GPU" in backend.note


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(InputError, match="cuda extra"):
        backends.choose_backend("cuda")
    assert backends.choose_backend("auto") == CpuBackend("the cuda extra is not installed")


@pytest.mark.parametrize("command", ["run", "track", "bench"])
def test_asking_for_a_gpu_that_is_not_there_stops_with_the_cause(
    command, video, tmp_path, monkeypatch
):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    arguments = {
        "run": ("--source", video, "--port", 0),
        "track": (video, "--out", tmp_path / "out.csv"),
        "bench": ("latency", "--source", video),
    }
    result = gazed(command, *arguments[command], "--backend", "cuda")
    assert_refused(result, "NVIDIA driver" if importlib.util.find_spec("cupy") else "cuda extra")


def test_stills_reach_the_back_end_in_batches(film):
    sizes = []

    def search(images, *others):
        sizes.append(len(images))
        return CpuBackend().search(images, *others)

    frames = [frame for frame, _ in film[:6]]
    pupils = detect_stills([*frames, frames[0][::2, ::3]], backends.GpuBackend(search, "fake"))
    assert sizes[:2] == [6, 1]
    assert pupils[:6] == [PupilTracker().detect(frame) for frame in frames]


def test_tracking_never_probes_cuda():
    program = (
        "import sys, numpy, tracker, tracker.daemon.service;"
        "tracker.PupilTracker().detect(numpy.zeros((64, 64), 'u1'));"
        "print(*{'cupy', 'numba.cuda', 'cuda'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "\n"

"""Run by test_cuda.py in a process of its own, since the simulator is chosen at import."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

from tests import hough_cases
from tests.gpu_checks import check_against_oracle


class Stream:
    """What is copied from the device arrives only when the stream is waited for."""

    ptr = 0

    def __init__(self, non_blocking):
        self.copies = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def synchronize(self):
        while self.copies:
            np.copyto(*self.copies.pop(0), casting="no")


class DeviceArray:
    """It starts dirty, and like CuPy's takes only a contiguous array of its shape and type."""

    def __init__(self, shape, dtype):
        self.memory = np.full(shape, 77, dtype)

    def set(self, host, stream):
        assert (host.shape, host.flags.c_contiguous) == (self.memory.shape, True)
        np.copyto(self.memory, host, casting="no")

    def get(self, stream, out):
        assert (out.shape, out.flags.c_contiguous) == (self.memory.shape, True)
        stream.copies.append((out, self.memory.copy()))


@pytest.fixture
def memory(monkeypatch):
    """The real transfer code, on a stand-in for CuPy."""
    runtime = SimpleNamespace(getDeviceProperties=lambda number: {"name": b"stand-in"})
    cupy = SimpleNamespace(empty=DeviceArray, cuda=SimpleNamespace(Stream=Stream, runtime=runtime))
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    monkeypatch.setitem(sys.modules, "cupyx", SimpleNamespace(zeros_pinned=np.zeros))
    monkeypatch.setattr("numba.cuda.external_stream", lambda pointer: pointer, raising=False)
    monkeypatch.setattr("numba.cuda.as_cuda_array", lambda array, sync: array.memory, raising=False)
    from tracker.detection.cuda.memory import DeviceMemory

    return DeviceMemory()


@pytest.mark.parametrize("seed", hough_cases.SEEDS)
def test_kernels_equal_the_oracle(seed, memory, monkeypatch):
    # Each simulated thread is a real one. Small blocks are quicker, and there are more of them.
    monkeypatch.setattr("tracker.detection.cuda.search.BLOCK", (2, 2, 1))
    monkeypatch.setattr("tracker.detection.cuda.search.RANK_BLOCK", (2, 1, 1))
    check_against_oracle(memory, seed)

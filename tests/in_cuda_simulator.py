"""Run by test_cuda.py in a process of its own, since the simulator is chosen at import."""

from types import SimpleNamespace

import numpy as np
import pytest

from tests import hough_cases
from tests.gpu_checks import check_against_oracle


class SimulatedMemory:
    """Separate host and device arrays, so that a missing copy shows. The device's start dirty."""

    stream = 0

    def allocate(self, shape, dtype):
        device = np.full(shape, 77, dtype)
        return SimpleNamespace(host=np.zeros(shape, dtype), argument=device)

    def upload(self, buffer):
        buffer.argument[...] = buffer.host

    def download(self, buffer):
        buffer.host[...] = buffer.argument
        return buffer.host


@pytest.mark.parametrize("seed", hough_cases.SEEDS)
def test_kernels_equal_the_oracle(seed, monkeypatch):
    # Each simulated thread is a real one. Small blocks are quicker, and there are more of them.
    monkeypatch.setattr("tracker.detection.cuda.search.BLOCK", (2, 2, 1))
    monkeypatch.setattr("tracker.detection.cuda.search.RANK_BLOCK", (2, 1, 1))
    check_against_oracle(SimulatedMemory(), seed)

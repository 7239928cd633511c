import importlib.util
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests import hough_cases
from tracker import InputError
from tracker.detection import backends

needs_numba_cuda = pytest.mark.skipif(
    not importlib.util.find_spec("numba_cuda"), reason="numba-cuda is not installed"
)


@pytest.fixture
def device_memory():
    try:
        backends.choose_backend("cuda")
    except InputError as error:
        if any(cause in str(error) for cause in ("not installed", "no NVIDIA driver", "no GPU")):
            pytest.skip(f"needs a GPU: {error}")
        raise
    from tracker.detection.cuda.memory import DeviceMemory

    return DeviceMemory()


def test_a_real_gpu_equals_the_oracle(device_memory):
    from tests.gpu_checks import check_against_oracle

    for seed in hough_cases.SEEDS:
        check_against_oracle(device_memory, seed)


@needs_numba_cuda
@pytest.mark.timeout(400)
def test_the_kernels_equal_the_oracle_in_the_simulator():
    command = [sys.executable, "-m", "pytest", "-q", "tests/in_cuda_simulator.py"]
    result = subprocess.run(
        command, env={**os.environ, "NUMBA_ENABLE_CUDASIM": "1"}, capture_output=True, text=True
    )
    assert f"{len(hough_cases.SEEDS)} passed" in result.stdout, result.stdout


@pytest.fixture
def h100(monkeypatch):
    """Numba asks the current device what to compile a device function for."""
    device = SimpleNamespace(compute_capability=(9, 0))
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: device)


def compile_to_ptx(name):
    from numba import cuda, int32, int64, uint32

    from tracker.detection.cuda import kernels

    words, cells, best = uint32[:, :, ::1], int32[:, :, ::1], int64[:, :, ::1]
    numbers, lists, found = int64[::1], int64[:, ::1], int32[::1]
    signatures = {
        "gate": (words, int64, numbers, int64, int64, cells, cells, best, found),
        "accumulate": (words, uint32[:, :, :, ::1], numbers, cells, *[int64] * 3, cells, best),
        "collect": (best, found, lists),
        "rank": (found, lists, lists),
    }
    return cuda.compile_ptx(getattr(kernels, name).py_func, signatures[name], cc=(9, 0))[0]


@needs_numba_cuda
@pytest.mark.parametrize("name", ["gate", "collect", "rank"])
def test_each_kernel_compiles(name, h100):
    assert ".entry" in compile_to_ptx(name)


@needs_numba_cuda
def test_matching_uses_packed_differences_with_its_sums_in_registers(h100):
    ptx = compile_to_ptx("accumulate")
    assert ptx.count("vabsdiff4.u32.u32.u32.add") >= 32
    assert ".local" not in ptx

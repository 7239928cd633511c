"""Choosing where whole-frame searches run. The small tracking window always stays on the CPU."""

import functools
import importlib.util
import logging
import statistics
import timeit
import warnings
from collections.abc import Callable, Sequence

import numpy as np

from tracker.core.arrays import Bytes, Integers
from tracker.core.errors import InputError
from tracker.detection.hough import Backend, Bank, CpuBackend, Query
from tracker.detection.patterns import PatternSet
from tracker.detection.scan import Scan, whole_frame_scan

log = logging.getLogger(__name__)

# A launch holds the GIL and so delays the other eye, which a narrow win would not make up for.
CLEAR_WIN = 0.5
TRIALS = 15

Search = Callable[[Sequence[Bytes], Bank, Query], list[Integers]]


class GpuBackend:
    """Searches on the GPU until it fails, and on the CPU from then on."""

    def __init__(self, search: Search, note: str) -> None:
        self.name, self.note, self._search = "cuda", note, search

    def search(self, images: Sequence[Bytes], bank: Bank, query: Query) -> list[Integers]:
        if self.name == "cuda":
            try:
                return self._search(images, bank, query)
            except Exception as error:  # the driver, CuPy and Numba share no base class
                self.name, self.note = "cpu", f"the GPU failed: {_first_line(error)}"
                log.warning("%s; carrying on with the CPU", self.note)
        return CpuBackend().search(images, bank, query)


def choose_backend(name: str = "auto", batch: int = 1) -> Backend:
    """A back end for one thread: "cpu", "cuda", or "auto", which times `batch` frames on both."""
    if name == "cpu":
        return CpuBackend("as asked")
    if name == "cuda":
        return GpuBackend(*_open_gpu())
    if name != "auto":
        raise InputError(f"there is no back end {name!r}; choose auto, cpu or cuda")
    use_gpu, note = _race(batch)
    return GpuBackend(_open_gpu()[0], note) if use_gpu else CpuBackend(note)


def _first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0]


def _open_gpu() -> tuple[Search, str]:
    """A search that has been compiled and checked against the CPU's, and the GPU's name."""
    if not all(map(importlib.util.find_spec, ("numba_cuda", "cupy"))):
        raise InputError("the cuda extra is not installed; add it with pip install '.[cuda]'")
    scan, bank = _trial()
    try:
        import cupy

        if not cupy.cuda.runtime.driverGetVersion():
            raise InputError("no NVIDIA driver is installed; install one for CUDA 13")
        if not cupy.cuda.is_available():
            raise InputError("the NVIDIA driver sees no GPU; check nvidia-smi")
        from tracker.detection.cuda.memory import DeviceMemory
        from tracker.detection.cuda.search import CudaSearch

        warnings.filterwarnings("ignore", message=".*Grid size .* under-utilization")
        memory = DeviceMemory()
        search = CudaSearch(memory).search
        peaks = search([scan.canvas], bank, scan.query)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"CUDA does not start ({_first_line(error)}); use --backend cpu") from None
    if not np.array_equal(peaks, CpuBackend().search([scan.canvas], bank, scan.query)):
        raise InputError("the GPU's peaks differ from the CPU's; use --backend cpu")
    return search, memory.device_name


def _trial() -> tuple[Scan, Bank]:
    """The search for a lost pupil, on a 640x480 frame about as busy as an eye."""
    blocks = np.random.default_rng(0).choice([40, 150], (30, 40), p=[0.02, 0.98]).astype(np.uint8)
    patterns = PatternSet.generated()
    return whole_frame_scan(blocks.repeat(16, 0).repeat(16, 1), patterns), patterns.bank


@functools.cache
def _race(batch: int) -> tuple[bool, str]:
    try:
        search, device = _open_gpu()
    except InputError as error:
        return False, str(error).partition(";")[0]
    scan, bank = _trial()

    def median_ms(search: Search) -> float:
        call = functools.partial(search, [scan.canvas] * batch, bank, scan.query)
        return 1000 * statistics.median(timeit.repeat(call, number=1, repeat=TRIALS)) / batch

    gpu_ms, cpu_ms = median_ms(GpuBackend(search, device).search), median_ms(CpuBackend().search)
    note = f"a search takes {gpu_ms:.2f} ms on {device} and {cpu_ms:.2f} ms on the CPU"
    return gpu_ms < CLEAR_WIN * cpu_ms, note

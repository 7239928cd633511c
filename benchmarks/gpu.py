"""python -m benchmarks.gpu: check the GPU against the CPU, then time both. It needs no data."""

import functools
import itertools
import statistics
import sys
import timeit
from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.scoring import print_table
from tracker import GazedError, PupilTracker
from tracker.core.arrays import Bytes
from tracker.detection import gate, hough, pyramid
from tracker.detection.backends import choose_backend
from tracker.detection.hough import Backend, Bank, CpuBackend, Query
from tracker.detection.patterns import PatternSet
from tracker.detection.scan import scan_of, whole_frame_scan
from tracker.detection.tracker import detect_stills
from tracker.simulation.movements import poses
from tracker.simulation.subject import eye_renderer

BATCH = 16
SECONDS_PER_TIMING = 1.0

Search = tuple[list[Bytes], Bank, Query]


def _searches(frames: list[Bytes]) -> dict[str, Search]:
    patterns, frame = PatternSet.generated(), frames[0]
    crops = np.array([frames[i][8 * i :, 20 * i :][:64, :64] for i in range(16)])
    exhaustive = Query(wanted=2**16 - 1, gate_percent=gate.OPEN_PERCENT, stride=1, peaks=8)
    lost = [whole_frame_scan(each, patterns) for each in frames]
    window = scan_of(frame, pyramid.window(320, 240, 95, 0.8), patterns, bright=False)
    return {
        "exhaustive 640x480, sixteen 64 px patterns": ([frame], hough.bank_of(crops), exhaustive),
        "lost pupil": ([lost[0].canvas], patterns.bank, lost[0].query),
        f"lost pupil, {BATCH} frames": ([s.canvas for s in lost], patterns.bank, lost[0].query),
        "tracking window": ([window.canvas], patterns.bank, window.query),
    }


def _check_parity(searches: dict[str, Search]) -> None:
    from tracker.detection.cuda.memory import DeviceMemory
    from tracker.detection.cuda.search import CudaSearch

    gpu = CudaSearch(DeviceMemory())
    for name, (images, bank, query) in searches.items():
        found, side = gpu.search(images, bank, query), bank.pixels.shape[1]
        space = gpu.workspace(len(images), images[0].shape, side, query.stride, query.peaks)
        for image, peaks, votes in zip(
            images, found, gpu.memory.download(space.votes), strict=True
        ):
            passed = gate.gate(image, side, bank.histograms, query.wanted, query.gate_percent)
            expected = hough.accumulate(image, bank.pixels, bank.weights, passed, query.stride)
            same_votes = np.array_equal(votes[: len(expected), : expected.shape[1]], expected)
            if not same_votes or not np.array_equal(peaks, hough.search(image, *bank, *query)):
                sys.exit(f"{name}: the GPU's result differs from the CPU's")
    print("The GPU's accumulators and peaks equal the CPU's.")


def _median_ms(call: Callable[[], object]) -> str:
    call()
    repeats = max(3, int(SECONDS_PER_TIMING / timeit.timeit(call, number=1)))
    return f"{1000 * statistics.median(timeit.repeat(call, number=1, repeat=repeats)):.3f}"


def _timings(frames: list[Bytes], backends: list[Backend]) -> Iterator[list[str]]:
    def first_frame(backend: Backend) -> object:
        return PupilTracker(backend).detect(frames[0])

    for name, search in _searches(frames).items():
        yield [name, *(_median_ms(functools.partial(each.search, *search)) for each in backends)]
    whole_jobs: dict[str, Callable[[Backend], object]] = {
        "a fresh tracker's frame, all steps": first_frame,
        f"{BATCH} stills, all steps": functools.partial(detect_stills, frames),
    }
    for name, job in whole_jobs.items():
        yield [name, *(_median_ms(functools.partial(job, each)) for each in backends)]


def main() -> None:
    try:
        gpu = choose_backend("cuda")
    except GazedError as error:
        sys.exit(f"Error: {error}")
    frames = list(map(eye_renderer(0).render, itertools.islice(poses(0, 5), BATCH)))
    _check_parity(_searches(frames))
    header = ["", gpu.note, "CPU, one thread"]
    print_table("Median ms, transfers included", header, _timings(frames, [gpu, CpuBackend()]))
    if gpu.name != "cuda":
        sys.exit(f"These are not GPU figures: {gpu.note}")
    print(f"\nauto chooses {(auto := choose_backend()).name}: {auto.note}")


if __name__ == "__main__":
    main()

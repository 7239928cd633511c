"""What each part buys, and whether learning drifts."""

import contextlib
import types
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import numba
import numpy as np

from benchmarks import blind_spots, clips, detectors
from benchmarks.detectors import MS, VALID, Detector
from benchmarks.peers import Setup
from benchmarks.scoring import distances, print_table, score
from tracker import PupilTracker
from tracker.core.arrays import Bytes, Floats, Integers
from tracker.detection import hough, locate
from tracker.detection.ellipse import Ellipse
from tracker.detection.gate import cells
from tracker.kernels import FAST_MATH

HOUR_FRAMES = 360_000  # at 100 fps
ASSUMED_SUPPORT = 0.79  # typical, and just too low for following, which needs the rays

_compiled = numba.njit(fastmath=FAST_MATH, error_model="numpy")


@_compiled
def _ungated_search(
    image: Bytes, pixels: Bytes, _: Integers, weights: Integers, *query: int
) -> Integers:
    wanted, _limit, stride, most = query
    side = pixels.shape[1]
    passed = np.full((cells(image.shape[0], side), cells(image.shape[1], side)), wanted, np.int32)
    votes = hough.accumulate(image, pixels, weights, passed, stride)
    return hough.find_peaks(votes, passed, stride, most)


@_compiled
def _no_refinement(
    frame: Bytes, guess: Ellipse, spread: float, sign: float, seen: Floats
) -> tuple[Ellipse, float]:
    return guess, ASSUMED_SUPPORT


def _with(kernel: Any, **names: Any) -> Any:
    """A kernel compiled again with other helpers."""
    source = kernel.py_func
    return _compiled(types.FunctionType(source.__code__, {**source.__globals__, **names}))


def _tracker(learn: bool, lost: bool) -> Callable[[tuple[int, ...]], Detector]:
    def make(_: tuple[int, ...]) -> Detector:
        tracker = PupilTracker(learn=learn)

        def detect(frame: Bytes) -> Any:
            if lost:
                tracker._memory.last = []
            return tracker.detect(frame)

        return detect, detectors.read_pupil

    return make


def ablation(setup: Setup) -> None:
    clip, nothing = clips.load(setup.data, "teyed"), contextlib.nullcontext()
    unrefined = _with(locate.locate, refine=_no_refinement)
    variants: dict[str, tuple[Any, bool]] = {
        "everything": (nothing, True),
        "no histogram gate": (mock.patch.object(hough, "search", _ungated_search), True),
        "generated patterns only": (nothing, False),
        "no refinement": (mock.patch.object(locate, "locate", unrefined), True),
    }

    def rows() -> Iterator[list[object]]:
        for name, (change, learn) in variants.items():
            row: list[object] = [name]
            for lost in (False, True):
                with change:
                    found = detectors.run(_tracker(learn, lost), clip.frames, stills=False)
                row += [f"{np.median(found[found[:, VALID] > 0, MS]):.3f}", score(clip, found)]
            steps = np.diff(found[:, [detectors.X, detectors.Y]] - clip.centres, axis=0)
            yield [*row, f"{np.nanmedian(np.hypot(*steps.T)):.2f}"]

    header = ["teyed", "tracked: ms", "errors, %", "lost: ms", "errors, %", "jitter, px"]
    print_table("Ablation", header, rows())
    learning = (
        [
            each.name,
            *(
                score(each, detectors.run(_tracker(on, False), each.frames, False))
                for on in (True, False)
            ),
        ]
        for each in blind_spots.flat_and_glared(setup.data)
    )
    print_table("Learning", ["", "learned patterns", "generated only"], learning)


def endurance(setup: Setup) -> None:
    clip, tracker = clips.load(setup.data, "teyed"), PupilTracker()
    laps = -(-HOUR_FRAMES // len(clip.frames))

    def rows() -> Iterator[list[object]]:
        for lap in range(1, laps + 1):
            found = np.array([detectors.read_pupil(tracker.detect(f)) for f in clip.frames], float)
            if lap in (1, 2, laps // 2, laps):
                yield [lap, score(clip, found), f"{np.nanmedian(distances(clip, found)):.3f}"]

    header = ["lap", "missed / wrong / closed, %", "median error, px"]
    print_table("An hour of teyed, looped at 100 fps", header, rows())

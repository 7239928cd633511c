"""Time for each frame on one thread, beside the peers."""

import itertools
from collections.abc import Iterator

import cv2
import numpy as np

from benchmarks import clips, detectors
from benchmarks.detectors import GAZED, MS, PUREST, VALID
from benchmarks.peers import Setup, run_all
from benchmarks.scoring import print_table
from tracker.core.arrays import Floats

VIDEOS = ("pupilcore-take2", "teyed", "meyedemo-human", "dieofao-test1")
REPEATS = 3  # each frame's median is kept, so that a hiccup of the machine is nobody's p99


def _figures(times_ms: Floats) -> Floats:
    return np.array([np.median(times_ms), times_ms.mean(), np.percentile(times_ms, 99)])


def _text(figures: Floats, digits: int = 2) -> str:
    return " / ".join(f"{figure:.{digits}f}" for figure in figures)


def _beside_peers(setup: Setup) -> Iterator[list[str]]:
    for name in VIDEOS:
        clip = clips.load(setup.data, name)
        runs = [run_all(clip, setup) for _ in range(REPEATS)]
        figures = {
            detector: _figures(np.median([run[detector][:, MS] for run in runs], axis=0))
            for detector in setup.names
        }
        ratio = _text(figures[PUREST] / figures[GAZED], 1) if PUREST in figures else "-"
        height, width = clip.frames[0].shape
        yield [f"{name}, {width}x{height}", *map(_text, figures.values()), ratio]


def _by_size(setup: Setup) -> Iterator[list[str]]:
    clip = clips.load(setup.data, "teyed")
    for size in ((640, 480), (2024, 1518)):
        frames = clip.frames[:600]
        video, stills = (
            detectors.run(detectors.gazed, (cv2.resize(frame, size) for frame in frames), fresh)
            for fresh in (False, True)
        )
        valid = video[:, VALID] > 0
        tracked = np.array([False, *(a and b for a, b in itertools.pairwise(valid))])
        kinds = video[tracked, MS], video[~valid, MS], stills[:, MS]
        yield [f"{size[0]}x{size[1]}", *(_text(_figures(times)) for times in kinds)]


def speed(setup: Setup) -> None:
    header = ["", *setup.names, "PuReST ÷ gazed"]
    print_table("Median / mean / p99, ms", header, _beside_peers(setup))
    header = ["teyed, enlarged", "tracking", "no pupil (whole frame)", "fresh tracker and frame"]
    print_table("gazed by kind of frame: median / mean / p99, ms", header, _by_size(setup))

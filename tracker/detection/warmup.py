"""Compiling, or loading, every kernel before the first real frame."""

import functools
import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tracker.detection import glints, hough, locate
from tracker.detection.patterns import PatternSet, cut_pattern
from tracker.detection.scan import repainted, whole_frame_scan
from tracker.detection.verifier import trained_network
from tracker.kernels import cache_folder

log = logging.getLogger(__name__)

STEPS = 6


def _steps() -> Iterator[object]:
    frame, patterns = np.zeros((64, 64), np.uint8), PatternSet.generated()
    yield (scan := whole_frame_scan(frame, patterns))
    yield (peaks := hough.search(scan.canvas, *patterns.bank, *scan.query))
    repainted(scan, patterns, hollows=True)
    levels = scan.layout.levels
    yield locate.locate(frame, peaks, levels, 1, False, *trained_network())
    yield locate.follow(frame, peaks, levels, False, np.ones(locate.FIELDS))
    locate.hold(frame, False, np.ones(locate.FIELDS))
    patterns.learn(0, cut_pattern(scan.canvas, levels, 0, 32.0, 32.0, 9.0))
    yield None
    yield glints.find_glints(frame, 32.0, 32.0, 9.0)


@functools.cache
def warm_up() -> None:
    folder = cache_folder(Path(locate.__file__))
    first_time = not (folder and any(folder.glob("*/locate.follow*")))
    if first_time:
        when = "the first time only" if folder else "until NUMBA_CACHE_DIR names a writable folder"
        log.info("compiling the detector; this takes about 20 s, %s", when)
    for step, _ in enumerate(_steps(), 1):
        if first_time:
            log.info("  compiled part %d of %d", step, STEPS)

"""Compiling, or loading, every kernel before the first real frame."""

import logging
from pathlib import Path

import numpy as np

from tracker.detection import glints, locate, pyramid
from tracker.detection.tracker import PupilTracker
from tracker.kernels import cache_folder

log = logging.getLogger(__name__)


def warm_up() -> None:
    if not any(cache_folder(Path(__file__).parent).glob("*/glints.find_glints*")):
        log.info("compiling the detector; this takes about half a minute, the first time only")
    y, x = np.indices((96, 96))
    frame = np.where(np.hypot(x - 48, y - 48) < 12, 20, 120).astype(np.uint8)
    tracker = PupilTracker()
    tracker.detect(frame)
    # The later steps are called directly, in case the verifier doubts so plain a pupil.
    tracker.teach(frame, 48, 48, 24)
    tracker.patterns.learn(0, np.full(tracker.patterns.bank.pixels[0].shape, pyramid.WHITE, "f"))
    levels = pyramid.window(48, 48, 24, 1).levels
    locate.follow(frame, np.empty(0, np.int64), levels, False, np.ones(locate.FIELDS))
    glints.find_glints(frame, 48.0, 48.0, 24.0)

"""The three detectors behind one interface.

Also a script, `detectors.py NAME FRAMES.npz OUT.npy`, so that the peers can run in their own
environment. It therefore imports nothing of gazed until asked for it.
"""

import math
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any

import cv2
import numpy as np

GAZED, PUREST, PUPIL_2D = "gazed", "PuReST", "Pupil 2D"
VALID, X, Y, MAJOR, MINOR, ANGLE_DEG, MS = range(7)
NOTHING = (False, *[math.nan] * 5)

# What is timed, and what reads its answer as the columns above.
Detector = tuple[Callable[[Any], Any], Callable[[Any], tuple[Any, ...]]]


def gazed(_: tuple[int, ...]) -> Detector:
    from tracker import PupilTracker

    return PupilTracker().detect, read_pupil


def read_pupil(pupil: Any) -> tuple[Any, ...]:
    return pupil[:MS]


def purest(_: tuple[int, ...]) -> Detector:
    from cheshm.pupil_detectors.PuReST import PuReST

    def read(result: Any) -> tuple[Any, ...]:
        if result is None:
            return NOTHING
        centre, axes, angle = result["ellipse"]  # its `center` is rounded
        return result["confidence"] > 0.66, *centre, *axes, angle

    return PuReST().detect, read


def pupil_2d(shape: tuple[int, ...]) -> Detector:
    from pupil_detectors import Detector2D, Roi

    height, width = shape
    # Its default limits suit 320x240, and a dark line at a frame's edge misleads it.
    scale, border = math.sqrt(height * width / (320 * 240)), 4
    limits = {"pupil_size_min": round(10 * scale), "pupil_size_max": round(100 * scale)}
    detector = Detector2D(limits)
    region = Roi(border, border, width - 1 - border, height - 1 - border)

    def read(result: Any) -> tuple[Any, ...]:
        ellipse = result["ellipse"]
        return result["confidence"] > 0.6, *ellipse["center"], *ellipse["axes"], ellipse["angle"]

    return lambda frame: detector.detect(frame, roi=region), read


DETECTORS = {GAZED: gazed, PUREST: purest, PUPIL_2D: pupil_2d}


def run(make: Callable[[tuple[int, ...]], Detector], frames: Iterable[Any], stills: bool) -> Any:
    """A row for each frame. For stills, making the fresh detector is part of the time."""
    cv2.setNumThreads(1)
    rows: list[tuple[Any, ...]] = []
    for stored in frames:
        if not rows:
            make(stored.shape)[0](stored.copy())  # loading and compiling are not timed
            detect, read = make(stored.shape)
        frame = stored.copy()  # in the processor's cache, as a frame just captured is
        began = time.perf_counter()
        if stills:
            detect, read = make(frame.shape)
        result = detect(frame)
        elapsed_ms = 1000 * (time.perf_counter() - began)
        rows.append((*read(result), elapsed_ms))
    return np.array(rows, float)


if __name__ == "__main__":
    name, frames_path, out_path = sys.argv[1:]
    archive = np.load(frames_path)
    images = [archive[f"arr_{index}"] for index in range(len(archive) - 1)]
    np.save(out_path, run(DETECTORS[name], images, bool(archive["stills"])))

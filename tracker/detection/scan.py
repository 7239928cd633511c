"""One search of one frame, ready for a back end."""

from typing import NamedTuple

import numpy as np

from tracker.core.arrays import Bytes, Integers
from tracker.detection import gate, pyramid
from tracker.detection.hough import Query
from tracker.detection.patterns import PatternSet

STRIDE = 2  # the verifier centres each peak, so every second position is enough
PEAKS = 24


class Scan(NamedTuple):
    layout: pyramid.Layout
    shrunk: Integers
    bright: bool
    canvas: Bytes
    query: Query
    hollows: bool = False  # see `pyramid.paint_hollows`


def _scan(layout: pyramid.Layout, shrunk: Integers, patterns: PatternSet, bright: bool) -> Scan:
    canvas = np.empty(layout.canvas_shape, np.uint8)
    pyramid.normalise(shrunk, layout.levels, bright, canvas)
    query = Query(patterns.wanted[bright], gate.LIMIT_PERCENT, STRIDE, PEAKS)
    return Scan(layout, shrunk, bright, canvas, query)


def scan_of(frame: Bytes, layout: pyramid.Layout, patterns: PatternSet, bright: bool) -> Scan:
    return _scan(layout, pyramid.shrink(frame, layout.levels, layout.pixels), patterns, bright)


def whole_frame_scan(frame: Bytes, patterns: PatternSet, bright: bool = False) -> Scan:
    return scan_of(frame, pyramid.whole_frame(frame.shape), patterns, bright)


def other_polarity(scan: Scan, patterns: PatternSet) -> Scan:
    return _scan(scan.layout, scan.shrunk, patterns, not scan.bright)


def repainted(scan: Scan, patterns: PatternSet, hollows: bool) -> Scan:
    """For a dark pupil, in one way or the other."""
    if not hollows:
        return _scan(scan.layout, scan.shrunk, patterns, False)
    canvas = np.empty_like(scan.canvas)
    pyramid.paint_hollows(scan.shrunk, scan.layout.levels, canvas)
    return Scan(
        scan.layout,
        scan.shrunk,
        False,
        canvas,
        scan.query._replace(wanted=patterns.wanted[False]),
        True,
    )

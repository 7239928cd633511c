"""The pupil tracker: where to search, what to believe, and what to learn."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tracker.arrays import Bytes
from tracker.detection import gate, locate, pyramid
from tracker.detection.glints import find_glints
from tracker.detection.hough import Backend, CpuBackend, Query
from tracker.detection.patterns import Pattern, PatternSet, cut_pattern
from tracker.detection.pupil import NO_PUPIL, Pupil
from tracker.detection.verifier import trained_network
from tracker.errors import InputError

SMALLEST_SIDE, LARGEST_SIDE = 32, 8192
MOST_ELONGATED = 8
STRIDE = 2
PEAKS_PER_CANDIDATE = 3  # one pupil makes peaks on several levels

# The window's reach in pupil diameters, by the number of frames since the pupil was seen. After
# the last, only the whole frame is searched.
WINDOW_REACH = (0.8, 1.6, 2.4)
WINDOW_CANDIDATES, FRAME_CANDIDATES, OTHER_POLARITY_CANDIDATES = 2, 8, 3
POLARITY_MEMORY = 200  # frames for which a polarity counts as in use
OTHER_POLARITY_EVERY = 4  # lost frames

LEAST_CONFIDENCE = 0.6  # the cut that programs written for Pupil apply
LEARNING_CONFIDENCE = 0.9


class Found(NamedTuple):
    """A verified ellipse, and where it came from."""

    fields: list[float]  # as `locate` lays them out
    bright: bool
    canvas: Bytes
    layout: pyramid.Layout
    merit: float  # log odds that it is right


class PupilTracker:
    """Finds the pupil in each frame of one eye. Its output depends only on the frames it is given."""

    def __init__(self, backend: Backend | None = None, *, learn: bool = True) -> None:
        self.patterns = PatternSet.generated()
        self.backend = backend or CpuBackend()
        self._learns = learn
        self._network = trained_network()
        self._shape: tuple[int, ...] = ()
        self._last: tuple[float, float, float] | None = None  # x, y and mean diameter
        self._bright = False
        self._frames = self._lost = 0
        self._seen_at = [-POLARITY_MEMORY, -POLARITY_MEMORY]  # dark, bright

    def detect(self, gray: Bytes) -> Pupil:
        """Find the pupil in a two-dimensional uint8 image."""
        frame = checked_frame(gray)
        if frame.shape != self._shape:
            self._shape, self._last = frame.shape, None
        self._frames += 1
        best = None
        for found in self._searches(frame):
            if found and (not best or found.merit > best.merit):
                best = found
            if best and best.merit > SURE:
                break
        if not best or best.merit <= 0:
            self._lost += 1
            return NO_PUPIL
        return self._accept(frame, best)

    def _searches(self, frame: Bytes) -> Iterator[Found | None]:
        """Ever wider searches, cheapest first."""
        if self._last and self._lost < len(WINDOW_REACH):
            layout = pyramid.window(*self._last, WINDOW_REACH[self._lost])
            shrunk = pyramid.shrink(frame, layout.levels, layout.pixels)
            yield self._search(frame, shrunk, layout, self._bright, WINDOW_CANDIDATES)
        layout = pyramid.whole_frame(*frame.shape)
        shrunk = pyramid.shrink(frame, layout.levels, layout.pixels)
        yield self._search(frame, shrunk, layout, self._bright, FRAME_CANDIDATES)
        other = not self._bright
        if not self._in_use(self._bright) or self._in_use(other):
            yield self._search(frame, shrunk, layout, other, OTHER_POLARITY_CANDIDATES)
        elif self._lost % OTHER_POLARITY_EVERY == 1:
            yield self._search(frame, shrunk, layout, other, OTHER_POLARITY_CANDIDATES)

    def _in_use(self, bright: bool) -> bool:
        return self._frames - self._seen_at[bright] < POLARITY_MEMORY

    def _search(
        self, frame: Bytes, shrunk: Bytes, layout: pyramid.Layout, bright: bool, most: int
    ) -> Found | None:
        canvas = np.empty(layout.canvas_shape, np.uint8)
        pyramid.normalise(shrunk, layout.levels, bright, canvas)
        wanted = self.patterns.wanted[bright]
        query = Query(wanted, gate.LIMIT_PERCENT, STRIDE, most * PEAKS_PER_CANDIDATE)
        peaks = self.backend.search(canvas, self.patterns.bank, query)
        fields = locate.locate(frame, peaks, layout.levels, most, bright, *self._network).tolist()
        return (
            Found(fields, bright, canvas, layout, self._merit(fields, bright)) if fields else None
        )

    def _merit(self, fields: list[float], bright: bool) -> float:
        return fields[locate.ODDS] - (3 if bright and not self._in_use(bright) else 0)

    def _accept(self, frame: Bytes, found: Found) -> Pupil:
        x, y, major, minor, angle_deg, diameter = found.fields[: locate.DIAMETER + 1]
        quality = math.tanh(found.merit / 3) * found.fields[locate.SUPPORT]
        confidence = LEAST_CONFIDENCE + (1 - LEAST_CONFIDENCE) * quality
        self._last, self._bright, self._lost = (x, y, diameter), found.bright, 0
        self._seen_at[found.bright] = self._frames
        index, level = int(found.fields[locate.PATTERN]), int(found.fields[locate.LEVEL])
        self.patterns.patterns[index].uses += 1
        if self._learns and confidence >= LEARNING_CONFIDENCE:
            shades = cut_pattern(found.canvas, found.layout.levels, level, x, y, diameter)
            self.patterns.learn(index, shades)
        glints = tuple(map(tuple, find_glints(frame, x, y, diameter).tolist()))
        return Pupil(True, x, y, major, minor, angle_deg, confidence, found.bright, glints)

    def teach(
        self, gray: Bytes, x: float, y: float, diameter: float, bright: bool | None = None
    ) -> Pattern:
        """Add the pupil at (x, y) as a pattern. It is of the polarity last seen, unless told."""
        frame = checked_frame(gray)
        height, width = frame.shape
        if not (0 <= x < width and 0 <= y < height and 4 <= diameter <= min(width, height)):
            raise InputError(
                f"no pupil of {diameter:g} px fits at ({x:g}, {y:g}) in a {width}x{height} frame"
            )
        bright = self._bright if bright is None else bright
        layout = pyramid.window(x, y, diameter, WINDOW_REACH[0])
        canvas = np.empty(layout.canvas_shape, np.uint8)
        shrunk = pyramid.shrink(frame, layout.levels, layout.pixels)
        pyramid.normalise(shrunk, layout.levels, bright, canvas)
        shades = cut_pattern(canvas, layout.levels, 0, float(x), float(y), float(diameter))
        return self.patterns.add(shades, "taught", bright)

    def state(self) -> dict[str, Any]:
        """Plain values from which `restore` carries on exactly."""
        memory = {name: getattr(self, f"_{name}") for name in _MEMORY}
        return {**memory, "seen_at": list(self._seen_at), "patterns": self.patterns.to_dict()}

    def restore(self, state: dict[str, Any]) -> None:
        self.patterns = PatternSet.from_dict(state["patterns"])
        for name in _MEMORY:
            setattr(self, f"_{name}", state[name])
        self._shape, self._seen_at = tuple(self._shape), list(state["seen_at"])


SURE = 2.0
_MEMORY = ("shape", "last", "bright", "frames", "lost")


def checked_frame(gray: Bytes) -> Bytes:
    """`gray` in the one layout that the kernels are compiled for."""
    if not isinstance(gray, np.ndarray) or gray.ndim != 2 or gray.dtype != np.uint8:
        given = (
            f"{gray.dtype} {gray.shape}" if isinstance(gray, np.ndarray) else type(gray).__name__
        )
        raise InputError(f"expected a two-dimensional uint8 image, not {given}; convert it to grey")
    short, long = sorted(gray.shape)
    if short < SMALLEST_SIDE or long > min(LARGEST_SIDE, MOST_ELONGATED * short):
        raise InputError(
            f"cannot track a {gray.shape[1]}x{gray.shape[0]} frame: each side must be "
            f"{SMALLEST_SIDE} to {LARGEST_SIDE} px, and at most {MOST_ELONGATED} times the other"
        )
    return gray if gray.flags.carray else gray.copy()

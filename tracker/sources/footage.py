"""What every kind of stored footage gives."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import cv2
import numpy as np

from tracker.core.arrays import Bytes, Matrix

MOST_PIXELS = 120 * 10**6
DEFAULT_FPS = 100.0  # for footage with no times of its own


class Picture(NamedTuple):
    image: Bytes | None  # None for a damaged image, which keeps its place in the count
    time_s: float | None  # from the first picture
    state: dict[str, Any] | None = None  # a recording's tracker, as it was before this frame


class Footage(Protocol):
    """Can be gone through any number of times."""

    path: Path
    fps: float | None  # on average
    claimed_frames: int | None  # a header can be wrong
    start_s: float | None  # of the first picture, on a clock that other cameras may share

    def __iter__(self) -> Iterator[Picture]: ...


class Depth:
    """Deep pixels as 8 bits. A 10- or 12-bit sensor fills only the bottom of a 16-bit file."""

    def __init__(self) -> None:
        self._white = 0.0  # it never falls, so that a blink does not change the scale

    def __call__(self, image: Matrix) -> Bytes:
        if image.dtype == np.uint8:
            return image
        # Some cameras stamp a counter into the first pixels, and any may have a hot one.
        brightest = float(np.nanpercentile(image[1::3, ::3] if len(image) > 1 else image, 99.9))
        least = 256.0 if image.dtype.kind in "iu" else 1e-9
        self._white = max(self._white, 2 ** np.ceil(np.log2(max(brightest, least))))
        return cv2.convertScaleAbs(image, alpha=256 / self._white)

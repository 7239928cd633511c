"""The images that the detector accepts."""

import numpy as np

from tracker.core.arrays import Bytes
from tracker.core.errors import InputError

SMALLEST_SIDE, LARGEST_SIDE = 32, 8192
MOST_ELONGATED = 8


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

"""Keeping Python's cycle collector out of the way. It would take a third of a command's start."""

import atexit
import gc

SELDOM, OFTEN = 30_000, 700  # new objects between collections; the second is Python's own


def collect_seldom() -> None:
    """What Numba and SciPy load is no garbage, and is not worth freeing at exit."""
    gc.set_threshold(SELDOM)
    atexit.register(gc.freeze)


def collect_briefly() -> None:
    """Once all is loaded. A full collection of Numba's objects would stall the eyes for 50 ms."""
    gc.freeze()
    gc.set_threshold(OFTEN)

"""Helper processes, for work that would hold the GIL."""

import contextlib
import multiprocessing
import signal
from collections.abc import Callable, Iterator
from typing import Any

# The one start method that every platform has.
CONTEXT = multiprocessing.get_context("spawn")


@contextlib.contextmanager
def child(target: Callable[..., None], *arguments: Any) -> Iterator[None]:
    """Run `target` in a process for as long as the block lasts. Enter it on the main thread."""
    process = CONTEXT.Process(target=target, args=arguments, daemon=True)
    # Ctrl-C reaches the whole process group. The child inherits this, and leaves it to its parent.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        process.start()
    finally:
        signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        process.kill()
        process.join()

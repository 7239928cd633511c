"""Helper processes, for work that would hold the GIL."""

import contextlib
import multiprocessing
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Any

from tracker.core.garbage import collect_seldom

# The one start method that every platform has.
CONTEXT = multiprocessing.get_context("spawn")


def yield_priority(steps: int) -> None:
    """Let the eyes' threads go first."""
    if sys.platform != "win32":
        os.nice(steps)


def detached(module: str, *arguments: str) -> subprocess.Popen[bytes]:
    """A program that is apart from us in every way, so that it can outlive us."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def _run(target: Callable[..., None], *arguments: Any) -> None:
    collect_seldom()
    target(*arguments)


@contextlib.contextmanager
def child(target: Callable[..., None], *arguments: Any) -> Iterator[None]:
    """Run `target` in a process for as long as the block lasts. Enter it on the main thread."""
    process = CONTEXT.Process(target=_run, args=(target, *arguments), daemon=True)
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

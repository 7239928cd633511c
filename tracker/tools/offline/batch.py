"""Several inputs at once: naming their results, and sharing the cores."""

import os
import threading
from collections.abc import Callable, Generator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from pathlib import Path

import cv2

from tracker.core.errors import InputError
from tracker.core.outputs import distinct_names
from tracker.detection.hough import Backend
from tracker.tools.offline.track import Job, Summary, track


def destinations(inputs: list[Path], out: Path, suffix: str) -> list[Path]:
    """`out` itself for one input; otherwise a file for each in the folder `out`."""
    if len(inputs) == 1 and not out.is_dir():
        return [out]
    if out.suffix.lower() == suffix and not out.is_dir():
        raise InputError(f"{out} names one file, but there are {len(inputs)} inputs; name a folder")
    return [out / (name + suffix) for name in distinct_names(inputs)]


def track_all(
    jobs: list[Job], new_backend: Callable[[], Backend], after_frame: Callable[[], object]
) -> Generator[Summary | InputError, None, None]:
    """Each job's outcome, in order. One that fails does not stop the others."""
    cv2.setNumThreads(1)
    abandoned = threading.Event()

    def carry_on() -> None:
        if abandoned.is_set():
            raise CancelledError
        after_frame()

    def attempt(job: Job) -> Summary | InputError:
        try:
            return track(job, new_backend(), carry_on)
        except InputError as error:
            return error

    with ThreadPoolExecutor(os.cpu_count()) as threads:
        try:
            yield from threads.map(attempt, jobs)
        finally:
            abandoned.set()

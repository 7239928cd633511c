"""Several inputs to several recordings, on all cores."""

import itertools
import logging
import os
import signal
import sys
import time
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any, NamedTuple

import cv2

from calibration.stored import Calibration
from firmware_config.rig import Rig
from tracker.core.children import CONTEXT
from tracker.core.errors import InputError, explained
from tracker.core.outputs import refuse_existing
from tracker.processing.opening import material_of
from tracker.processing.process import process
from tracker.stream.messages import Message

Progress = Callable[[int, int], None]  # told of more frames done, and more that there are to do
_counts: Any = None  # in a worker: the two sums of Progress, shared with its parent


class Job(NamedTuple):
    rig: Rig
    out: Path
    only_eye: int | None
    subject: str | None
    calibration: Calibration | None
    scene_video: bool


def _attempt(job: Job, progress: Progress) -> Message | InputError:
    cv2.setNumThreads(1)
    name, began_s = " and ".join(dict.fromkeys(c.source for c in job.rig.cameras)), time.monotonic()
    try:
        refuse_existing(job.out)
        material = material_of(job.rig, job.only_eye)
        material = material._replace(
            subject=job.subject or material.subject, scene_video=job.scene_video
        )
        if given := job.calibration:
            if given.subject and material.subject not in ("", given.subject):
                raise InputError(
                    f"{name} is of {material.subject}, but the calibration is of {given.subject}"
                )
            rest = (item for item in material.items if not isinstance(item, Calibration))
            material = material._replace(
                items=itertools.chain([given], rest), subject=material.subject or given.subject
            )
        progress(0, material.frames or 0)
        summary = process(material, job.out, lambda: progress(1, 0))
    except (InputError, OSError) as error:
        return InputError(explained(error))
    took_s = time.monotonic() - began_s
    return {"input": name, "out": str(job.out), **summary._asdict(), "took_s": took_s}


def _begin_worker(counts: Any) -> None:
    global _counts
    _counts = counts
    logging.basicConfig(format="%(message)s")
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # unwinding removes half-written files


def _count(done: int, more: int) -> None:
    with _counts.get_lock():
        _counts[0] += done
        _counts[1] += more


def _in_worker(job: Job) -> Message | InputError:
    return _attempt(job, _count)


def process_all(jobs: list[Job], progress: Progress) -> Generator[Message | InputError, None, None]:
    """Each job's outcome, in order. One that fails does not stop the others."""
    if len(jobs) == 1:
        yield _attempt(jobs[0], progress)
        return
    counts, told = CONTEXT.Array("q", 2), (0, 0)
    with CONTEXT.Pool(min(len(jobs), os.cpu_count() or 1), _begin_worker, (counts,)) as pool:
        for result in [pool.apply_async(_in_worker, (job,)) for job in jobs]:
            while not result.ready():
                result.wait(0.1)
                done, total = counts[:]
                progress(done - told[0], total - told[1])
                told = done, total
            yield result.get()
        pool.close()  # so that no worker is signalled while it exits
        pool.join()

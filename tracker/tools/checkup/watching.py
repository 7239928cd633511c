"""Tracking a rig's sources for a moment, with no daemon."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from firmware_config.illuminator import Illuminator
from firmware_config.rig import Rig
from tracker.core.arrays import Bytes
from tracker.core.clock import SECOND, now_ns
from tracker.core.frames import Source
from tracker.core.pupil import Pupil
from tracker.daemon.opening import open_sources
from tracker.detection.tracker import PupilTracker
from tracker.detection.warmup import warm_up


class TrackedFrame(NamedTuple):
    frame_id: int
    capture_ns: int
    pupil: Pupil


@dataclasses.dataclass
class Watched:
    source: Source
    frames: list[TrackedFrame] = dataclasses.field(default_factory=list)
    image: Bytes | None = None  # the frame with the clearest pupil
    pupil: Pupil | None = None


@contextlib.contextmanager
def watching(rig: Rig) -> Iterator[Callable[[float], list[Watched]]]:
    """A function that watches each camera, in the order of their eyes, for some seconds."""
    with contextlib.ExitStack() as stack:
        if rig.lighting:
            stack.enter_context(contextlib.closing(Illuminator(rig.lighting)))
        # Entered first, so that closing the sources frees any thread that waits on a dead one.
        threads = stack.enter_context(ThreadPoolExecutor(len(rig.cameras)))
        sources = stack.enter_context(open_sources(dataclasses.replace(rig, loop=True), warm_up))

        def watch(seconds: float) -> list[Watched]:
            watched = [Watched(source) for source in sources.values()]
            start_ns = now_ns()
            for job in [threads.submit(_fill, each, start_ns, seconds) for each in watched]:
                with contextlib.suppress(TimeoutError):  # a lost camera shows as too few frames
                    job.result(seconds + 1)
            return watched

        yield watch


def _fill(watched: Watched, start_ns: int, seconds: float) -> None:
    tracker = PupilTracker()
    while now_ns() < start_ns + seconds * SECOND and (frame := watched.source.read()):
        if frame.capture_ns < start_ns:
            continue
        pupil = tracker.detect(frame.image)
        watched.frames.append(TrackedFrame(frame.frame_id, frame.capture_ns, pupil))
        if not watched.pupil or pupil.confidence >= watched.pupil.confidence:
            watched.image, watched.pupil = frame.image, pupil

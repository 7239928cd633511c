"""The simulated subject, rendered in a child process. Only pixels come back."""

import contextlib
import itertools
import math
from collections.abc import Iterator
from multiprocessing.connection import Connection, wait
from typing import Any

import cv2
import numpy as np

from tracker.core.arrays import Bytes
from tracker.core.children import CONTEXT, child, yield_priority
from tracker.core.errors import GazedError
from tracker.core.targets import Target
from tracker.simulation.anatomy import Camera
from tracker.simulation.conditions import Condition, condition_of
from tracker.simulation.faults import Faults, faults_of

FPS = 100.0
AHEAD_S = 0.2
SLOTS = 4  # frames in shared memory, for each eye
_RING = (SLOTS, Camera.height, Camera.width)


class Stage:
    """The target that the simulated subject sees, in memory that both processes share."""

    _FIELDS = ("x_deg", "y_deg", "distance_mm", "seconds", "covered", "to_x_deg", "closed")

    def __init__(self) -> None:
        self._shared = CONTEXT.RawArray("d", [0.0] + [math.nan] * len(self._FIELDS))

    def show(self, target: Target | None) -> None:
        values = (getattr(target, name, None) for name in self._FIELDS)
        self._shared[1:] = [math.nan if value is None else value for value in values]
        self._shared[0] += 1

    def watch(self) -> Iterator[Target | None]:
        """What is showing at each moment. Only a new showing is a new object."""
        count, target = 0.0, None
        while True:
            if self._shared[0] != count:
                count, x, y, distance, seconds, covered, to_x, closed = self._shared[:]
                eye, to_x = int(covered) if covered >= 0 else None, to_x if to_x < 90 else None
                target = (
                    Target(x, y, distance, seconds, "", "", eye, to_x, closed > 0)
                    if x < 90
                    else None
                )
            yield target


@contextlib.contextmanager
def simulated_eyes(
    eyes: list[int], fps: float, source: str, stage: Stage
) -> Iterator[list[Iterator[Bytes | None]]]:
    """An endless run of frames for each of `eyes`. None is a dropped one."""
    subject = condition_of(source), faults_of(source)
    rings = [CONTEXT.RawArray("B", int(np.prod(_RING))) for _ in eyes]
    ours, theirs = zip(*(CONTEXT.Pipe() for _ in eyes), strict=True)
    with child(_render, eyes, fps, subject, stage, rings, theirs):
        for end in theirs:
            end.close()
        yield [_receive(ring, pipe) for ring, pipe in zip(rings, ours, strict=True)]


def _receive(shared: Any, pipe: Connection) -> Iterator[Bytes | None]:
    ring = np.frombuffer(shared, np.uint8).reshape(_RING)
    try:
        for slot in range(SLOTS):
            pipe.send(slot)
        while True:
            slot, filled = pipe.recv()
            image = ring[slot].copy() if filled else None
            pipe.send(slot)
            yield image
    except (EOFError, OSError):
        raise GazedError("sim: the rendering process died; start the daemon again") from None


def _render(
    eyes: list[int],
    fps: float,
    subject: tuple[Condition, Faults],
    stage: Stage,
    rings: list[Any],
    pipes: list[Connection],
) -> None:
    """Fill each slot that the parent hands over, until the parent is gone."""
    from tracker.simulation.headset import WornCamera
    from tracker.simulation.person import Person
    from tracker.simulation.subject import SEED, eye_renderer

    yield_priority(5)
    cv2.setNumThreads(1)
    # Frames are rendered ahead of their time, which is already as long as a reaction takes.
    person = Person(SEED, fps, subject[0], reaction_s=0.0, faults=subject[1])
    moments = ((person.step(target), person.since_first_target_s) for target in stage.watch())

    def film(eye: int, own: Iterator[Any]) -> Iterator[Bytes | None]:
        camera = WornCamera(eye_renderer(eye), eye, fps, subject[1])
        return (camera.frame(poses[eye], since_s) for poses, since_s in own)

    frames = list(map(film, eyes, itertools.tee(moments, len(eyes))))
    with contextlib.suppress(EOFError, OSError):
        while True:
            waiting = wait(pipes)
            for pipe, shared, images in zip(pipes, rings, frames, strict=True):
                if pipe in waiting:
                    slot, image = pipe.recv(), next(images)
                    if image is not None:
                        np.frombuffer(shared, np.uint8).reshape(_RING)[slot] = image
                    pipe.send((slot, image is not None))

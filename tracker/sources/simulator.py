"""The simulated subject, rendered in a child process. Only pixels come back."""

import contextlib
import itertools
import math
import operator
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
from tracker.simulation.conditions import Condition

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
    eyes: list[int], fps: float, condition: Condition, stage: Stage
) -> Iterator[list[Iterator[Bytes]]]:
    """An endless run of frames for each of `eyes`."""
    rings = [CONTEXT.RawArray("B", int(np.prod(_RING))) for _ in eyes]
    ours, theirs = zip(*(CONTEXT.Pipe() for _ in eyes), strict=True)
    with child(_render, eyes, fps, condition, stage, rings, theirs):
        for end in theirs:
            end.close()
        yield [_receive(ring, pipe) for ring, pipe in zip(rings, ours, strict=True)]


def _receive(shared: Any, pipe: Connection) -> Iterator[Bytes]:
    ring = np.frombuffer(shared, np.uint8).reshape(_RING)
    try:
        for slot in range(SLOTS):
            pipe.send(slot)
        while True:
            slot = pipe.recv()
            image = ring[slot].copy()
            pipe.send(slot)
            yield image
    except (EOFError, OSError):
        raise GazedError("sim: the rendering process died; start the daemon again") from None


def _render(
    eyes: list[int],
    fps: float,
    condition: Condition,
    stage: Stage,
    rings: list[Any],
    pipes: list[Connection],
) -> None:
    """Fill each slot that the parent hands over, until the parent is gone."""
    from tracker.simulation.person import Person
    from tracker.simulation.subject import SEED, eye_renderer

    yield_priority(5)
    cv2.setNumThreads(1)
    # Frames are rendered ahead of their time, which is already as long as a reaction takes.
    pairs = map(Person(SEED, fps, condition, reaction_s=0.0).step, stage.watch())
    frames = [
        map(eye_renderer(eye).render, map(operator.itemgetter(eye), copy))
        for eye, copy in zip(eyes, itertools.tee(pairs, len(eyes)), strict=True)
    ]
    with contextlib.suppress(EOFError, OSError):
        while True:
            waiting = wait(pipes)
            for pipe, shared, images in zip(pipes, rings, frames, strict=True):
                if pipe in waiting:
                    slot = pipe.recv()
                    np.frombuffer(shared, np.uint8).reshape(_RING)[slot] = next(images)
                    pipe.send(slot)

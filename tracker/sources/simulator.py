"""The simulated subject, rendered in a child process. Only pixels come back."""

import contextlib
import os
import sys
from collections.abc import Iterator
from multiprocessing.connection import Connection, wait
from typing import Any

import cv2
import numpy as np

from tracker.arrays import Bytes
from tracker.children import CONTEXT, child
from tracker.errors import GazedError
from tracker.simulation.anatomy import Camera

FPS = 100.0
SLOTS = 4  # frames in shared memory, for each eye
_RING = (SLOTS, Camera.height, Camera.width)


@contextlib.contextmanager
def simulated_eyes(eyes: list[int], fps: float) -> Iterator[list[Iterator[Bytes]]]:
    """An endless run of frames for each of `eyes`."""
    rings = [CONTEXT.RawArray("B", int(np.prod(_RING))) for _ in eyes]
    ours, theirs = zip(*(CONTEXT.Pipe() for _ in eyes), strict=True)
    with child(_render, eyes, fps, rings, theirs):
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


def _render(eyes: list[int], fps: float, rings: list[Any], pipes: list[Connection]) -> None:
    """Fill each slot that the parent hands over, until the parent is gone."""
    from tracker.simulation.movements import poses
    from tracker.simulation.subject import SEED, eye_renderer

    if sys.platform != "win32":
        os.nice(5)
    cv2.setNumThreads(1)
    frames = [map(eye_renderer(eye).render, poses(SEED, fps)) for eye in eyes]
    with contextlib.suppress(EOFError, OSError):
        while True:
            waiting = wait(pipes)
            for pipe, shared, images in zip(pipes, rings, frames, strict=True):
                if pipe in waiting:
                    slot = pipe.recv()
                    np.frombuffer(shared, np.uint8).reshape(_RING)[slot] = next(images)
                    pipe.send(slot)

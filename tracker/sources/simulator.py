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
from tracker.core.clock import SECOND, now_ns
from tracker.core.errors import GazedError
from tracker.core.targets import Target
from tracker.simulation.anatomy import Camera
from tracker.simulation.conditions import Condition, condition_of
from tracker.simulation.faults import Faults, faults_of
from tracker.sources.paced import Timeline

FPS = 100.0
REACTION_S = 0.25  # frames are rendered less far ahead than this, so the subject is never late
SLOTS = 4  # frames in shared memory, for each eye
TARGETS_KEPT = 64  # that the subject has yet to react to
_FIELDS = ("x_deg", "y_deg", "distance_mm", "seconds", "covered", "to_x_deg", "closed")
_OPTIONAL = ("brightness", "stripes_deg_s")
_ROW = 1 + len(_FIELDS) + len(_OPTIONAL)
_RING = (SLOTS, Camera.height, Camera.width)


class Stage:
    """The targets that the simulated subject is shown, in memory that both processes share."""

    def __init__(self) -> None:
        self.shared = CONTEXT.RawArray("d", 1 + TARGETS_KEPT * _ROW)  # a count, and then rows
        self._timeline, self._fps = Timeline(), FPS

    def keep_time(self, timeline: Timeline, fps: float) -> None:
        self._timeline, self._fps = timeline, fps

    def show(self, target: Target | None) -> None:
        """The reaction is set for a frame, since rendering is not always equally far ahead."""
        frame = ((now_ns() - self._timeline.start_ns) / SECOND + REACTION_S) * self._fps
        values = (getattr(target, name, None) for name in (*_FIELDS, *_OPTIONAL))
        at = 1 + int(self.shared[0]) % TARGETS_KEPT * _ROW
        self.shared[at : at + _ROW] = [frame, *(math.nan if v is None else v for v in values)]
        self.shared[0] += 1


def _watch(shared: Any) -> Iterator[Target | None]:
    """What the subject has reacted to by each frame. Only a new showing is a new object."""
    seen, target = 0, None
    for frame in itertools.count():
        while seen < shared[0] and shared[at := 1 + seen % TARGETS_KEPT * _ROW] <= frame + 0.5:
            x, y, distance, seconds, covered, to_x, closed, *more = shared[at + 1 : at + _ROW]
            eye, to_x = int(covered) if covered >= 0 else None, to_x if to_x < 90 else None
            brightness, stripes = (None if math.isnan(each) else each for each in more)
            target = Target(
                x, y, distance, seconds, "", "", eye, to_x, closed > 0, brightness, stripes
            )
            seen, target = seen + 1, target if x < 90 else None
        yield target


def frames_ahead(fps: float) -> int:
    return max(int(REACTION_S * fps) - SLOTS - 2, 2)


@contextlib.contextmanager
def simulated_eyes(
    eyes: list[int], fps: float, source: str, stage: Stage, free_head: bool
) -> Iterator[list[Iterator[Bytes | None]]]:
    """An endless run of frames for each of `eyes`. None is a dropped one."""
    subject = condition_of(source), faults_of(source), free_head
    rings = [CONTEXT.RawArray("B", int(np.prod(_RING))) for _ in eyes]
    ours, theirs = zip(*(CONTEXT.Pipe() for _ in eyes), strict=True)
    with child(_render, eyes, fps, subject, stage.shared, rings, theirs):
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
    subject: tuple[Condition, Faults, bool],
    targets: Any,
    rings: list[Any],
    pipes: list[Connection],
) -> None:
    """Fill each slot that the parent hands over, until the parent is gone."""
    from tracker.simulation.headset import WornCamera
    from tracker.simulation.person import Person
    from tracker.simulation.room import with_a_free_head
    from tracker.simulation.subject import SEED, eye_renderer

    yield_priority(5)
    cv2.setNumThreads(1)
    person = Person(SEED, fps, subject[0], reaction_s=0.0, faults=subject[1])
    moments = (
        (person.step(target), person.since_first_target_s, person.distance_mm)
        for target in _watch(targets)
    )

    def film(eye: int, own: Iterator[Any]) -> Iterator[Bytes | None]:
        camera = WornCamera(eye_renderer(eye), eye, fps, subject[1])
        for number, (poses, since_s, distance_mm) in enumerate(own):
            pose = (
                with_a_free_head(poses[eye], eye, number / fps, distance_mm)
                if subject[2]
                else poses[eye]
            )
            yield camera.frame(pose, since_s)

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

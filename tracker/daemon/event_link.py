"""The daemon's end of the process that finds events."""

import contextlib
import logging
from collections.abc import Sequence
from multiprocessing.connection import Connection

import numpy as np

from tracker.core.arrays import Floats
from tracker.core.children import CONTEXT, child
from tracker.core.clock import MILLISECOND, SECOND, now_ns
from tracker.core.events import Event
from tracker.daemon.event_finding import TIME, serve
from tracker.daemon.eye import EyeLoop
from tracker.stream.schemas import Sighting

log = logging.getLogger(__name__)

BATCH_NS = 140 * MILLISECOND
MOST_IN_A_BATCH = 80  # of one eye. Two eyes' fit in any pipe, so that sending never waits.
HEAD_FRAMES, SCENE_LATE_S = 40, 0.3
CHILD_DELAY_NS = SECOND  # starting it takes a core, which the first frames need more


class EventLink:
    """For the main thread only. It never waits for the child."""

    def __init__(self, eyes: list[EyeLoop]) -> None:
        self._eyes, self._child = eyes, contextlib.ExitStack()
        self._pipe: Connection | None = None
        self._awaiting, self._due_ns = False, now_ns() + CHILD_DELAY_NS

    def close(self) -> None:
        self._child.close()
        self._pipe = None

    def trade(self, sightings: Sequence[Sighting]) -> list[Event]:
        """The eyes' new samples, for the events in their earlier ones."""
        behind = self._pipe and any(len(eye.samples) > MOST_IN_A_BATCH for eye in self._eyes)
        if now_ns() < self._due_ns and not behind:
            return []
        self._due_ns, events = now_ns() + BATCH_NS, []
        try:
            pipe = self._pipe or self._start()
            if self._awaiting and pipe.poll():
                events, self._awaiting = pipe.recv(), False
            if not self._awaiting:
                self._awaiting = True
                head = np.array(
                    [(e.capture_ns / SECOND, *e.head_deg) for e in sightings][-HEAD_FRAMES:]
                )
                # Samples wait for the scene's frames, unless those have stopped.
                until_s = (
                    max(head[-1, 0], now_ns() / SECOND - SCENE_LATE_S) if len(head) else np.inf
                )
                batch = {eye.id: rows for eye in self._eyes if len(rows := _batch(eye, until_s))}
                pipe.send((batch, head))
        except (EOFError, OSError):
            log.warning("the process that finds events died; starting another")
            self.close()
            self._due_ns = now_ns() + CHILD_DELAY_NS
        return events

    def _start(self) -> Connection:
        ours, theirs = CONTEXT.Pipe()
        with theirs:
            self._child.enter_context(ours)
            self._child.enter_context(child(serve, theirs))
        self._pipe, self._awaiting = ours, True
        return ours


def _batch(eye: EyeLoop, until_s: float) -> Floats:
    rows: list[tuple[float, ...]] = []
    while eye.samples and eye.samples[0][TIME] <= until_s and len(rows) < MOST_IN_A_BATCH:
        rows.append(eye.samples.popleft())
    return np.array(rows)

"""The child process that finds fixations, saccades and blinks, and the daemon's end of it."""

import contextlib
import logging
import time
from collections.abc import Sequence
from multiprocessing.connection import Connection

import numpy as np

from calibration.observations import occluded
from tracker.core.arrays import Floats
from tracker.core.children import CONTEXT, child, yield_priority
from tracker.core.clock import MILLISECOND, SECOND, now_ns
from tracker.core.events import Event
from tracker.daemon.eye import CALIBRATED, CONFIDENCE, DEGREES, MODELLED, STARTED, TIME, EyeLoop
from tracker.stream.schemas import Sighting

log = logging.getLogger(__name__)

KEPT_S = 1.0
BATCH_NS = 90 * MILLISECOND
MOST_IN_A_BATCH = 80  # of one eye. Two eyes' fit in any pipe, so that sending never waits.
HEAD_FRAMES, SCENE_LATE_S = 40, 0.3
CHILD_DELAY_NS = SECOND  # starting it takes a core, which the first frames need more


class EventFinder:
    def __init__(self) -> None:
        from tracker.events.classifier import classify
        from tracker.events.live import LiveEvents

        classify(np.arange(100) / 100, np.zeros((100, 2)))  # loads its kernels
        self._recent: dict[int, Floats] = {}
        self._events, self._until_s = LiveEvents(), -np.inf

    def add(self, batch: dict[int, Floats], head: Floats) -> list[Event]:
        """With no model there are no degrees, so only blinks are told."""
        from tracker.events.both_eyes import EyeSamples, cyclopean, head_at

        for eye, rows in batch.items():
            rows = np.vstack([self._recent.get(eye, rows[:0]), rows])
            self._recent[eye] = rows[rows[:, TIME] > self._until_s - KEPT_S]
        running = [rows for rows in self._recent.values() if (rows[:, TIME] > self._until_s).any()]
        if not running:
            return []
        calibrated, modelled = (
            [r for r in running if r[-1, flag]] for flag in (CALIBRATED, MODELLED)
        )
        eyes = [
            EyeSamples(
                rows[:, TIME], rows[:, DEGREES], occluded(rows[:, TIME], rows[:, CONFIDENCE])
            )
            for rows in calibrated or modelled or running
        ]
        end_s, times_s = min(rows[-1, TIME] for rows in running), eyes[0].times_s
        fresh_s, self._until_s = times_s[(times_s > self._until_s) & (times_s <= end_s)], end_s
        found = self._events.add(*cyclopean(eyes, fresh_s), head_at(head, fresh_s))
        told = (event for event in found if modelled or event.label == "blink")
        return [event._replace(calibrated=bool(calibrated)) for event in told]


def _await_lull(batch: dict[int, Floats]) -> None:
    """Work between frames, since Linux lets even a nice process finish its slice of 3 ms."""
    for rows in batch.values():
        if len(rows) > 2 and (period_s := np.median(np.diff(rows[:, STARTED]))) > 0:
            time.sleep((rows[-1, STARTED] + period_s / 4 - now_ns() / SECOND) % period_s)
            return


def serve(pipe: Connection) -> None:
    yield_priority(10)
    finder = EventFinder()
    with contextlib.suppress(EOFError, OSError):
        pipe.send([])
        while True:
            batch, head = pipe.recv()
            _await_lull(batch)
            pipe.send(finder.add(batch, head))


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

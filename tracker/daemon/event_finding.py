"""The child process that finds fixations, saccades and blinks. It is kept small."""

import contextlib
import time
from multiprocessing.connection import Connection

import numpy as np

from calibration.observations import occluded
from tracker.core.arrays import Floats
from tracker.core.children import yield_priority
from tracker.core.clock import SECOND, now_ns
from tracker.core.events import Event
from tracker.kernels import interpret_kernels

KEPT_S = 1.0
TIME, DEGREES, CONFIDENCE, MODELLED, CALIBRATED, STARTED = 0, slice(1, 3), 3, 4, 5, 6  # of a sample


class EventFinder:
    def __init__(self) -> None:
        from tracker.events.live import LiveEvents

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
    interpret_kernels()
    finder = EventFinder()
    with contextlib.suppress(EOFError, OSError):
        pipe.send([])
        while True:
            batch, head = pipe.recv()
            _await_lull(batch)
            pipe.send(finder.add(batch, head))

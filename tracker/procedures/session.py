"""Showing targets in turn while gathering the pupils that answer them."""

import queue
import threading
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Protocol, Self

from firmware_config.screen import Screen
from tracker.core import targets
from tracker.core.clock import now_ns
from tracker.core.errors import GazedError, InputError
from tracker.core.targets import Target
from tracker.recording.collecting import collect
from tracker.recording.reader import Payload
from tracker.recording.tables import Recording
from tracker.stream.client import Client
from tracker.stream.messages import (
    CALIBRATION_CHANGED,
    NOTIFY,
    Message,
    decode,
    encode,
    notification,
    pupil_topic,
)

Connect = Callable[..., Client]
Step = Target | str  # text is an instruction, which must be carried out before going on

FIRST_SAMPLE_S, LAST_SAMPLES_S = 5.0, 0.1
LIVE = Path("live")


class CancelledError(GazedError):
    """Someone stopped the procedure."""


class Display(Protocol):
    def show(self, target: Target | None) -> float | None:
        """Return once it is showing; with the Pupil time of that, if it was earlier than now."""

    def ask(self, instruction: str) -> None:
        """Return once it has been carried out."""


class Session:
    def __init__(self, connect: Connect, screen: Screen | None = None) -> None:
        self.connect, self.client = connect, connect()
        if screen:
            self.client.request("screen.set", **screen._asdict())
        self.status = self.client.status()
        self.screen = Screen(**self.status["screen"]) if self.status["screen"] else None
        self.notes: queue.SimpleQueue[Message] = queue.SimpleQueue()  # from target pages
        self.cancelled, self._closed, self._flowing = (threading.Event() for _ in range(3))
        self._entries: list[Payload] = []
        self._keeping, self._gatherer = False, threading.Thread(target=self._gather)

    def __enter__(self) -> Self:
        self._gatherer.start()
        if not self._flowing.wait(FIRST_SAMPLE_S):
            self.__exit__()
            raise GazedError("the daemon sends no pupils; `gazed subscribe status` says why")
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._gatherer.join()
        self.client.close()

    def needs_screen(self) -> Screen:
        if not self.screen:
            raise InputError(
                "the screen's size and distance are not known; give --screen, in millimetres as "
                "in 530x300@600, or add a [screen] table to the rig file"
            )
        return self.screen

    def _gather(self) -> None:
        with self.connect(timeout=None) as client:
            topics = pupil_topic(0), pupil_topic(1), targets.TOPIC, NOTIFY
            for parts in client.raw(*topics, ticks=True):
                if self._closed.is_set():
                    return
                if len(parts) < 2 or not (message := decode(parts[1])):
                    continue
                self._flowing.set()
                topic = parts[0].decode(errors="replace")
                if topic.startswith(NOTIFY + "display."):
                    self.notes.put(message)
                elif topic.removeprefix(NOTIFY) in ("calibration.should_stop", "subject.changed"):
                    self.cancelled.set()
                elif self._keeping:
                    self._entries.append((topic, parts[1], now_ns()))

    def pause(self, seconds: float) -> None:
        if self.cancelled.wait(max(seconds, 0)):
            raise CancelledError("it was stopped before the end")

    def perform(self, display: Display, script: Iterable[Step]) -> Recording:
        """Returns all that this session has gathered so far."""
        try:
            for step in script:
                if isinstance(step, str):
                    self._announce(None)
                    self._keeping = False  # the wait has no limit
                    display.ask(step)
                else:
                    self._keeping = True
                    self._announce(step, display.show(step))
                    self.pause(step.seconds)
            display.show(None)
        finally:
            self._announce(None)
            time.sleep(LAST_SAMPLES_S)
            self._keeping = False
        note = notification(CALIBRATION_CHANGED, calibration=self.client.request("calibration.get"))
        state = [(each["topic"], encode(each)[1], 0) for each in (self.status, note)]
        return collect([*state, *self._entries], LIVE)

    def _announce(self, target: Target | None, timestamp: float | None = None) -> None:
        timestamp = float(self.client.command("t")) if timestamp is None else timestamp
        self.client.publish({**targets.target_message(target), "timestamp": timestamp})

"""Showing targets in turn while gathering the pupils that answer them."""

import contextlib
import math
import queue
import threading
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Protocol, Self

from firmware_config.screen import Screen
from tracker.core.clock import now_ns
from tracker.core.errors import GazedError, InputError
from tracker.core.eyes import EYES
from tracker.core.targets import Target
from tracker.procedures.layouts import Step
from tracker.recording.collecting import collect
from tracker.recording.reader import Payload
from tracker.recording.tables import Recording
from tracker.stream.client import Connect
from tracker.stream.listener import Listener
from tracker.stream.messages import Message, decode, encode, notification
from tracker.stream.schemas import TargetMessage
from tracker.stream.topics import (
    CALIBRATION_CHANGED,
    NOTIFY,
    SIGHTING,
    SUBJECT_CHANGED,
    TARGET,
    pupil_topic,
)

FIRST_SAMPLE_S = 5.0
LAST_FRAMES_S = 0.05  # for those captured before the end to be tracked
USUAL_DISTANCE_MM = 600.0  # it only spaces the targets, where a scene camera measures them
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
        if screen and math.isnan(screen.distance_mm):
            if not self.client.status().get("scene"):
                raise InputError("with no scene camera, give the distance too, as in 530x300@600")
            screen = screen._replace(distance_mm=USUAL_DISTANCE_MM)
        if screen:
            self.client.request("screen.set", **screen._asdict())
        self.status = self.client.status()
        self.screen = Screen(**self.status["screen"]) if self.status["screen"] else None
        self.notes: queue.SimpleQueue[Message] = queue.SimpleQueue()  # from target pages
        self.cancelled, self._flowing = threading.Event(), threading.Event()
        self._entries: list[Payload] = []
        self._keeping = False
        self._working = {eye["id"] for eye in self.status["eyes"] if not eye["problem"]}
        self.waiting_for: str | None = None  # what the operator must see to, in words
        self.go_on: threading.Event | None = None  # while their word would end that wait
        self.framed = False  # whether the page should show its markers

    def __enter__(self) -> Self:
        wanted = pupil_topic(0), pupil_topic(1), TARGET, NOTIFY, SIGHTING
        self._listener = Listener(self.connect, wanted, self._hear)
        if not self._flowing.wait(FIRST_SAMPLE_S):
            self.__exit__()
            raise GazedError("the daemon sends no pupils; `gazed subscribe status` says why")
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.close()
        self.client.close()

    def needs_screen(self) -> Screen:
        if not self.screen:
            raise InputError(
                "the screen's size and distance are not known; give --screen, in millimetres as "
                "in 530x300@600, or add a [screen] table to the rig file"
            )
        return self.screen

    def _hear(self, topic: str, payload: bytes) -> None:
        self._flowing.set()
        if topic.startswith(NOTIFY + "display."):
            self.notes.put(decode(payload) or {})
        elif topic.removeprefix(NOTIFY) in ("calibration.should_stop", SUBJECT_CHANGED):
            self.cancelled.set()
        elif self._keeping:
            self._entries.append((topic, payload, now_ns()))

    def pause(self, seconds: float) -> None:
        if self.cancelled.wait(max(seconds, 0)):
            raise CancelledError("it was stopped before the end")

    @contextlib.contextmanager
    def waiting(self, words: str) -> Iterator[threading.Event]:
        """For whoever watches the procedure to show, with a button if they set the event."""
        self.waiting_for, self.go_on = words, threading.Event()
        try:
            yield self.go_on
        finally:
            self.waiting_for = self.go_on = None

    @contextlib.contextmanager
    def another_try(self) -> Iterator[None]:
        """What was gathered in one that fails is forgotten."""
        gathered = len(self._entries)
        try:
            yield
        except GazedError:
            del self._entries[gathered:]
            raise

    def _require_cameras(self) -> None:
        for eye in self.client.status()["eyes"]:
            if eye["problem"] and eye["id"] in self._working:
                side = EYES[eye["id"]]
                raise GazedError(
                    f"the {side} camera was lost ({eye['problem']}); begin again when it is back"
                )

    def show(self, display: Display, script: Iterable[Step]) -> None:
        """Each step in turn, with each target published."""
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
                    self._require_cameras()
            display.show(None)
        finally:
            self._announce(None)
            time.sleep(LAST_FRAMES_S)
            self._listener.catch_up(FIRST_SAMPLE_S)
            self._keeping = False

    def perform(self, display: Display, script: Iterable[Step]) -> Recording:
        """Shows a script, and returns all the pupils that this session has gathered so far."""
        self.show(display, script)
        note = notification(CALIBRATION_CHANGED, calibration=self.client.request("calibration.get"))
        state = [(each["topic"], encode(each)[1], 0) for each in (self.status, note)]
        return collect([*state, *self._entries], LIVE)

    def _announce(self, target: Target | None, timestamp: float | None = None) -> None:
        timestamp = float(self.client.command("t")) if timestamp is None else timestamp
        self.client.publish(TargetMessage.of(target, timestamp))

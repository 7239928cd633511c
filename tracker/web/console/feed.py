"""The daemon as it is now, and the last few seconds of its stream. Every panel is drawn from it."""

import collections
import itertools
import threading
from typing import Any, NamedTuple

from tracker.core.clock import MILLISECOND, SECOND, now_ns
from tracker.core.errors import GazedError
from tracker.core.targets import Target
from tracker.stream import topics
from tracker.stream.client import Connect
from tracker.stream.listener import Listener
from tracker.stream.messages import Message, decode
from tracker.stream.schemas import EventMessage, GazeMessage, PupilMessage, Sighting

ROWS_KEPT, SIGHTINGS_KEPT = 6000, 30
LOOK_S, PATIENCE_S = 0.25, 1.5
STALE_NS = 2 * SECOND  # a status that is older says nothing of the present
RECENT_LOOKS = 40  # that are kept, to tell what has changed in ten seconds
LINGER_S = 1.0  # after a target's time, in case whoever showed it has died
FAILED, STOPPED = topics.NOTIFY + "calibration.failed", topics.NOTIFY + topics.STOPPED
TOPICS = (
    *(topic(eye) for topic in (topics.pupil_topic, topics.gaze_topic) for eye in (0, 1)),
    *(topics.EVENT_TOPICS[label] for label in ("saccade", "blink")),
    topics.gaze_topic(2),
    topics.SIGHTING,
    topics.TARGET,
    FAILED,
    STOPPED,
)


class Wearing(NamedTuple):
    """One person's time with one daemon. Whatever the console keeps is kept under one of these."""

    pid: int
    since_ns: int


class Feed:
    """Each tab asks for what has come since it last asked, so a slow one builds no backlog."""

    def __init__(self, connect: Connect) -> None:
        self._lock, self._rows = threading.Lock(), collections.deque[list[Any]](maxlen=ROWS_KEPT)
        self._count, self._heard_ns = 0, 0
        self.recent = collections.deque[Message](maxlen=RECENT_LOOKS)  # statuses of this daemon
        self.farewell: Message | None = None  # if it said that it was stopping
        self.wearing: Wearing | None = None  # the last that was known
        self.sightings = collections.deque[Sighting](maxlen=SIGHTINGS_KEPT)
        self.scene_gaze: GazeMessage | None = None
        self._calibration: tuple[object, Message | None] = None, None
        self._refusal: tuple[object, Message] = None, {}
        self._target: tuple[float, Target | None] = 0, None
        self._client, self._asking, self._closed = (
            connect(timeout=PATIENCE_S),
            threading.Lock(),
            threading.Event(),
        )
        self._listener = Listener(connect, TOPICS, self._hear)
        self._thread = threading.Thread(target=self._keep_looking, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._listener.close()
        self._thread.join()
        self._client.close()

    def _keep_looking(self) -> None:
        self.look()
        while not self._closed.wait(LOOK_S):
            self.look()

    def look(self) -> None:
        """Asks the daemon afresh. It is asked rather than heard, so no backlog passes for news."""
        with self._asking:
            try:
                status = self._client.status()
                if (state := calibration_state(status)) != self._calibration[0]:
                    self._calibration = state, self._client.request("calibration.get")
            except GazedError:
                self._heard_ns = 0
                return
            if self.wearing and self.wearing.pid != status["pid"]:
                self.recent.clear()
                self.farewell = None
            self.wearing = Wearing(status["pid"], status["subject_since_ns"])
            self.recent.append(status)
            self._heard_ns = now_ns()

    @property
    def status(self) -> Message | None:
        recent = list(self.recent)
        return (
            recent[-1]
            if recent and now_ns() - self._heard_ns < STALE_NS and not self.farewell
            else None
        )

    @property
    def calibration(self) -> Message | None:
        """The one in force."""
        return self._calibration[1] if self.status else None

    @property
    def refusal(self) -> Message | None:
        """Of an attempt to calibrate this wearer since the one in force, by anyone."""
        status, (state, note) = self.status, self._refusal
        return note if status and state == calibration_state(status) else None

    @property
    def target(self) -> Target | None:
        until_ns, target = self._target
        return target if now_ns() < until_ns else None

    def since(self, cursor: int) -> tuple[int, list[list[Any]]]:
        with self._lock:
            newest = itertools.islice(reversed(self._rows), max(self._count - cursor, 0))
            return self._count, list(newest)[::-1]

    def _hear(self, topic: str, payload: bytes) -> None:
        message = topics.parse(topic, payload)
        if topic == STOPPED:
            self.farewell = decode(payload)
        elif topic == FAILED:
            note = {**(decode(payload) or {}), "heard_ns": now_ns()}
            self._refusal = self._calibration[0], note
        elif topic == topics.TARGET:
            target = message and message.target()
            self._target = (
                now_ns() + ((target.seconds if target else 0) + LINGER_S) * SECOND,
                target,
            )
        elif isinstance(message, Sighting):
            self.sightings.append(message)
        elif row := _row(message):
            if (
                isinstance(message, GazeMessage)
                and message.valid
                and message.scene_delay_s is not None
            ):
                self.scene_gaze = message
            with self._lock:
                self._rows.append(row)
                self._count += 1


def calibration_state(status: Message) -> tuple[int | None, ...]:
    """It differs whenever the wearer or either eye's calibration does."""
    return status["pid"], status["subject_since_ns"], *(e["calibrated_ns"] for e in status["eyes"])


def _row(message: object) -> list[Any] | None:
    """A kind, a time in seconds, and that kind's values."""
    if isinstance(message, EventMessage) and message.type != "offset":
        return [message.label, message.start_ns / SECOND, message.duration_s]
    if isinstance(message, GazeMessage) and message.topic in topics.GAZE_EYES:
        kind = f"gaze{topics.GAZE_EYES[message.topic]}"
        return [kind, message.capture_ns / SECOND, message.x_deg, message.y_deg]
    if isinstance(message, PupilMessage):
        seen = [*message.ellipse.center, message.diameter] if message.valid else [None] * 3
        latency_ms = (message.publish_ns - message.capture_ns) / MILLISECOND
        return [f"pupil{message.id}", message.capture_ns / SECOND, *seen, latency_ms]
    return None

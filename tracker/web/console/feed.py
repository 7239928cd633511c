"""The last few seconds of the stream, kept for any tab that asks."""

import collections
import itertools
import threading
from typing import Any

from tracker.core.clock import MILLISECOND, SECOND, now_ns
from tracker.core.targets import Target
from tracker.stream import topics
from tracker.stream.client import Connect
from tracker.stream.listener import Listener
from tracker.stream.messages import Message, decode
from tracker.stream.schemas import EventMessage, GazeMessage, PupilMessage

ROWS_KEPT = 6000
SILENT_NS = 2 * SECOND  # with no status for this long, the daemon is taken to be gone
TOPICS = (
    *(topic(eye) for topic in (topics.pupil_topic, topics.gaze_topic) for eye in (0, 1)),
    *(topics.EVENT_TOPICS[label] for label in ("saccade", "blink")),
    topics.STATUS,
    topics.TARGET,
    topics.NOTIFY + topics.STOPPED,
)


class Feed:
    """Each tab asks for what has come since it last asked, so a slow one builds no backlog."""

    def __init__(self, connect: Connect) -> None:
        self._lock, self._rows = threading.Lock(), collections.deque[list[Any]](maxlen=ROWS_KEPT)
        self._count, self._heard_ns = 0, 0
        self._status: Message | None = None
        self.target: Target | None = None
        self.close = Listener(connect, TOPICS, self._hear).close

    @property
    def status(self) -> Message | None:
        return self._status if now_ns() - self._heard_ns < SILENT_NS else None

    def since(self, cursor: int) -> tuple[int, list[list[Any]]]:
        with self._lock:
            newest = itertools.islice(reversed(self._rows), max(self._count - cursor, 0))
            return self._count, list(newest)[::-1]

    def _hear(self, topic: str, payload: bytes) -> None:
        message = topics.parse(topic, payload)
        if topic == topics.STATUS and message and message.pid:
            self._status, self._heard_ns = decode(payload), now_ns()
        elif topic == topics.TARGET:
            self.target = message and message.target()
        elif topic.startswith(topics.NOTIFY):
            self._status = None
        elif row := _row(message):
            with self._lock:
                self._rows.append(row)
                self._count += 1


def _row(message: object) -> list[Any] | None:
    """A kind, a time in seconds, and that kind's values."""
    if isinstance(message, EventMessage) and message.type != "offset":
        return [message.label, message.start_ns / SECOND, message.duration_s]
    if isinstance(message, GazeMessage):
        kind = f"gaze{topics.GAZE_EYES[message.topic]}"
        return [kind, message.capture_ns / SECOND, message.x_deg, message.y_deg]
    if isinstance(message, PupilMessage):
        seen = [*message.ellipse.center, message.diameter] if message.valid else [None] * 3
        latency_ms = (now_ns() - message.capture_ns) / MILLISECOND
        return [f"pupil{message.id}", message.capture_ns / SECOND, *seen, latency_ms]
    return None

"""The last few seconds of the stream, kept for any tab that asks."""

import collections
import itertools
import threading
from typing import Any

from tracker.core import targets
from tracker.core.clock import MILLISECOND, SECOND, now_ns
from tracker.procedures.session import Connect
from tracker.stream import messages
from tracker.stream.messages import EVENT_TOPICS, STATUS, Message

ROWS_KEPT = 6000
SILENT_NS = 2 * SECOND  # with no status for this long, the daemon is taken to be gone
TOPICS = (
    *(topic(eye) for topic in (messages.pupil_topic, messages.gaze_topic) for eye in (0, 1)),
    *(EVENT_TOPICS[label] for label in ("saccade", "blink")),
    STATUS,
    targets.TOPIC,
    messages.NOTIFY + messages.STOPPED,
)


class Feed:
    """Each tab asks for what has come since it last asked, so a slow one builds no backlog."""

    def __init__(self, connect: Connect) -> None:
        self._connect, self._lock, self._closed = connect, threading.Lock(), False
        self._rows = collections.deque[list[Any]](maxlen=ROWS_KEPT)
        self._count, self._heard_ns = 0, 0
        self._status: Message | None = None
        self.target: targets.Target | None = None
        self._thread = threading.Thread(target=self._read)
        self._thread.start()

    def close(self) -> None:
        self._closed = True
        self._thread.join()

    @property
    def status(self) -> Message | None:
        return self._status if now_ns() - self._heard_ns < SILENT_NS else None

    def since(self, cursor: int) -> tuple[int, list[list[Any]]]:
        with self._lock:
            newest = itertools.islice(reversed(self._rows), max(self._count - cursor, 0))
            return self._count, list(newest)[::-1]

    def _read(self) -> None:
        with self._connect(timeout=None) as client:
            for parts in client.raw(*TOPICS, ticks=True):
                if self._closed:
                    return
                if len(parts) > 1 and (message := messages.decode(parts[1])):
                    self._take(parts[0].decode(errors="replace"), message)

    def _take(self, topic: str, message: Message) -> None:
        if topic == STATUS and "eyes" in message:
            self._status, self._heard_ns = message, now_ns()
        elif topic == targets.TOPIC:
            self.target = targets.target_of(message)
        elif topic.startswith(messages.NOTIFY):
            self._status = None
        elif row := _row(topic, message):
            with self._lock:
                self._rows.append(row)
                self._count += 1


def _row(topic: str, message: Message) -> list[Any] | None:
    """A kind, a time in seconds, and that kind's values."""
    if "start_ns" in message and message.get("type") != "offset":
        return [message["label"], message["start_ns"] / SECOND, message["duration_s"]]
    if "stream_id" not in message:
        return None
    time_s = message["capture_ns"] / SECOND
    if topic in messages.GAZE_EYES:
        return [f"gaze{messages.GAZE_EYES[topic]}", time_s, message["x_deg"], message["y_deg"]]
    seen = [*message["ellipse"]["center"], message["diameter"]] if message["valid"] else [None] * 3
    return [
        f"pupil{message['id']}",
        time_s,
        *seen,
        (now_ns() - message["capture_ns"]) / MILLISECOND,
    ]

"""A subscription that is read on a thread of its own, through any restarts of the daemon."""

import contextlib
import secrets
import threading
from collections.abc import Callable, Iterable

from tracker.core.clock import SECOND, now_ns
from tracker.core.errors import DaemonUnreachableError
from tracker.stream.client import Connect
from tracker.stream.topics import SYNC

MARK_EVERY_S = 0.02


class Listener:
    """Calls `hear` with each message's topic and payload, until it is closed."""

    def __init__(
        self, connect: Connect, prefixes: Iterable[str], hear: Callable[[str, bytes], object]
    ) -> None:
        self._connect, self._hear = connect, hear
        self._own_topic = SYNC + secrets.token_hex(4)
        self._marks: dict[str, threading.Event] = {}
        self._closed, self._heard_ns = False, now_ns()
        self._thread = threading.Thread(target=self._listen, args=prefixes, daemon=True)
        self._thread.start()

    def _listen(self, *prefixes: str) -> None:
        with self._connect(timeout=None) as client:
            for parts in client.raw(*prefixes, self._own_topic, ticks=True):
                if self._closed:
                    return
                if len(parts) < 2:
                    continue
                self._heard_ns, topic = now_ns(), parts[0].decode(errors="replace")
                if not topic.startswith(self._own_topic):
                    self._hear(topic, parts[1])
                elif mark := self._marks.get(topic):
                    mark.set()

    @property
    def silent_s(self) -> float:
        return (now_ns() - self._heard_ns) / SECOND

    def catch_up(self, seconds: float) -> bool:
        """Wait until it is subscribed and has heard all that was published before this call."""
        topic, deadline_ns = f"{self._own_topic}.{len(self._marks)}", now_ns() + seconds * SECOND
        mark = self._marks[topic] = threading.Event()
        with contextlib.suppress(DaemonUnreachableError), self._connect(timeout=seconds) as client:
            while now_ns() < deadline_ns:
                client.publish({"topic": topic})
                if mark.wait(MARK_EVERY_S):
                    return True
        return False

    def close(self, wait: bool = True) -> None:
        self._closed = True
        if wait:
            self._thread.join()

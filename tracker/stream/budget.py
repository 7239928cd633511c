"""A limit in bytes on what waits for subscribers. ZeroMQ's own limit counts only messages."""

import collections
import weakref
from collections.abc import Sequence
from typing import Any

import zmq

QUEUED_BYTES = 64 * 2**20
WORTH_COUNTING_BYTES = 1024


class Budget:
    """For one thread to send with."""

    def __init__(self) -> None:
        self._queued_bytes = self.dropped = 0
        self._freed: collections.deque[int] = collections.deque()  # filled by ZeroMQ's thread

    @property
    def queued_bytes(self) -> int:
        return self._queued_bytes - sum(self._freed.copy())

    def has_room(self) -> bool:
        while self._freed:
            self._queued_bytes -= self._freed.popleft()
        return self._queued_bytes < QUEUED_BYTES

    def send(self, socket: zmq.Socket[bytes], parts: Sequence[Any]) -> bool:
        """Send buffers without copying them, unless too much is waiting already."""
        if not self.has_room():
            self.dropped += 1
            return False
        for index, part in enumerate(parts, 1):
            more = zmq.SNDMORE if index < len(parts) else 0
            if (view := memoryview(part)).nbytes < WORTH_COUNTING_BYTES:
                socket.send(view, more)
                continue
            # ZeroMQ keeps the view alive until the last subscriber's queue has let go of it.
            self._queued_bytes += view.nbytes
            weakref.finalize(view, self._freed.append, view.nbytes)
            socket.send(zmq.Frame(view, copy=False), more, copy=False)
        return True

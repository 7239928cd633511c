"""Passing other programs' messages on to subscribers."""

from collections.abc import Sequence
from typing import Any

import zmq

from tracker.stream import topics
from tracker.stream.budget import Budget
from tracker.stream.messages import LARGEST_MAP_BYTES, decode, encode, pack
from tracker.stream.schemas import Copy

SMALL_BYTES = 4096  # the limit on queued messages bounds these well enough
MOST_AT_ONCE = 200  # so that a flood cannot keep requests waiting
SUBSCRIBE = b"\x01"


def _readable(socket: Any) -> bool:
    return bool(socket.get(zmq.EVENTS) & zmq.POLLIN)


class Relay:
    """`inward` is an XSUB that other programs publish to, and `outward` an XPUB to the proxy."""

    def __init__(self, inward: zmq.Socket[bytes], outward: zmq.Socket[bytes]) -> None:
        self._inward, self._outward = inward, outward
        # Apart, so that a reader who is slow with images costs nobody a marker.
        self._images, self._maps = Budget(), Budget()
        self._recorder_listens = False

    @property
    def dropped(self) -> int:
        return self._images.dropped + self._maps.dropped

    def pump(self) -> None:
        """Pass on what is waiting, both ways."""
        self._follow_subscriptions()
        for _ in range(MOST_AT_ONCE):
            if not _readable(self._inward):
                break
            self.forward([part.buffer for part in self._inward.recv_multipart(copy=False)])

    def _follow_subscriptions(self) -> None:
        while _readable(self._outward):
            self._inward.send(change := self._outward.recv())
            if change[1:] == topics.COPY.encode():
                self._recorder_listens = change.startswith(SUBSCRIBE)
                self._inward.send(change[:1])  # a publisher sends only what is subscribed to

    def forward(self, parts: Sequence[Any]) -> None:
        """Publish one message's frames, and a copy for recorders if they would not get it."""
        self._follow_subscriptions()
        topic = bytes(parts[0][:LARGEST_MAP_BYTES]).decode(errors="replace")
        is_map = len(parts) > 1 and len(parts[1]) <= LARGEST_MAP_BYTES
        if is_map and (seal := topics.TOPICS.get(topic, topics.Topic()).seal):
            message = decode(parts[1]) or {}
            if message.pop(seal, None) is not None:
                parts = [parts[0], pack(message), *parts[2:]]
        self._send(parts)
        if is_map and self._recorder_listens and not topic.startswith(tuple(topics.TOPICS)):
            payload = bytes(parts[1])
            if not (
                topic.startswith(topics.SURFACES) and topics.SCENE_FRAME_ID.encode() in payload
            ):
                self._send(encode(Copy(topic, payload)))

    def _send(self, parts: Sequence[Any]) -> None:
        size = sum(map(len, parts))
        if size <= SMALL_BYTES:
            self._outward.send_multipart(parts)
        else:
            is_image = len(parts) > 2 or size > LARGEST_MAP_BYTES + SMALL_BYTES
            (self._images if is_image else self._maps).send(self._outward, parts)

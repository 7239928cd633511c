"""The latency of a program that only wakes for each frame, and sends."""

import itertools

import zmq

from tracker.core.children import child
from tracker.core.clock import MILLISECOND, now_ns, sleep_until
from tracker.stream.messages import LOOPBACK

PERIOD_NS, MESSAGE_BYTES, EYES = 10 * MILLISECOND, 400, 2


def _send(port: int) -> None:
    socket = zmq.Context().socket(zmq.PUB)
    socket.connect(f"tcp://{LOOPBACK}:{port}")
    for due_ns in itertools.count(now_ns(), PERIOD_NS):
        sleep_until(due_ns)
        for _ in range(EYES):
            socket.send(due_ns.to_bytes(8).ljust(MESSAGE_BYTES))


def floor_ms(seconds: float) -> list[float]:
    with zmq.Context() as context, context.socket(zmq.SUB) as socket:
        socket.subscribe(b"")
        with child(_send, socket.bind_to_random_port(f"tcp://{LOOPBACK}")):
            dues_ns = (
                int.from_bytes(socket.recv()[:8]) for _ in range(round(100 * EYES * seconds))
            )
            return [(now_ns() - due_ns) / MILLISECOND for due_ns in dues_ns]

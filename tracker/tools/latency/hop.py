"""A bare ZeroMQ hop between two processes: what this machine allows with no tracker at all."""

import contextlib
import multiprocessing
import threading
from collections.abc import Iterator

import zmq

from tracker.core.children import child
from tracker.core.clock import MILLISECOND, now_ns, sleep_until
from tracker.stream.messages import LOOPBACK

MESSAGE_BYTES = 400  # about a pupil message
PERIOD_NS = 9_700_000  # about 100 Hz, and sliding past the frames of a 100 fps source
START_S = 10.0


@contextlib.contextmanager
def bare_hops() -> Iterator[list[int]]:
    """A list that gains each hop's duration for as long as the block lasts."""
    durations_ns: list[int] = []
    flowing, done = threading.Event(), threading.Event()

    def listen(socket: zmq.Socket[bytes]) -> None:
        while not done.is_set():
            with contextlib.suppress(zmq.Again):
                message = socket.recv()
                durations_ns.append(now_ns() - int.from_bytes(message[:8]))
                flowing.set()

    with zmq.Context() as context, context.socket(zmq.SUB) as socket:
        socket.subscribe(b"")
        socket.rcvtimeo = 10 * PERIOD_NS // MILLISECOND
        listener = threading.Thread(target=listen, args=(socket,))
        with child(_send, socket.bind_to_random_port(f"tcp://{LOOPBACK}")):
            listener.start()
            try:
                flowing.wait(START_S)
                yield durations_ns
            finally:
                done.set()
                listener.join()


def _send(port: int) -> None:
    parent = multiprocessing.parent_process()
    with zmq.Context() as context, context.socket(zmq.PUB) as socket:
        socket.linger = 0
        socket.connect(f"tcp://{LOOPBACK}:{port}")
        while parent and parent.is_alive():
            sleep_until(now_ns() + PERIOD_NS)
            socket.send(now_ns().to_bytes(8).ljust(MESSAGE_BYTES))

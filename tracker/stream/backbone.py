"""The daemon's sockets: Pupil Remote's port, and the proxy that joins publishers to subscribers."""

import contextlib
import threading
from typing import Self

import zmq

from tracker.errors import InputError
from tracker.stream.messages import LOOPBACK

LARGEST_MESSAGE_BYTES = 16 * 2**20  # a client that sends more is disconnected
QUEUED_MESSAGES = 5000  # for each subscriber
# A subscriber whose own buffers have been full for this long is disconnected, which frees what was
# queued for it. ZeroMQ reconnects it when it reads again.
STALLED_MS = 2000
FAREWELL_MS = 300  # for the last messages to leave

_INWARD, _OUTWARD = "inproc://publish", "inproc://subscribe"


class Backbone:
    """Close every socket that it hands out before leaving its block."""

    def __init__(self, port: int) -> None:
        self._context = zmq.Context()
        self._context.linger = 0
        self._context.maxmsgsize = LARGEST_MESSAGE_BYTES
        self._context.sndhwm = self._context.rcvhwm = QUEUED_MESSAGES
        self.remote = self._context.socket(zmq.REP)
        try:
            self.port = _listen(self.remote, port)
        except zmq.ZMQError as error:
            self._context.destroy()
            raise InputError(
                f"cannot listen on port {port}: {zmq.strerror(error.errno or 0)}. If another "
                "gazed or Pupil Capture is running, stop it, or choose another --port"
            ) from None
        inward, outward = self._context.socket(zmq.XSUB), self._context.socket(zmq.XPUB)
        outward.linger, outward.tcp_maxrt = FAREWELL_MS, STALLED_MS
        inward.bind(_INWARD)
        outward.bind(_OUTWARD)
        self.pub_port, self.sub_port = _listen(inward), _listen(outward)
        self._proxy = threading.Thread(target=_forward, args=(inward, outward), name="proxy")
        self._proxy.start()

    def publisher(self, kind: zmq.SocketType = zmq.PUB) -> zmq.Socket[bytes]:
        socket = self._context.socket(kind)
        socket.connect(_INWARD)
        return socket

    def subscriber(self, prefix: str) -> zmq.Socket[bytes]:
        socket = self._context.socket(zmq.SUB)
        socket.connect(_OUTWARD)
        socket.subscribe(prefix)
        return socket

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.remote.close()
        self._context.term()
        self._proxy.join()


def _listen(socket: zmq.Socket[bytes], port: int = 0) -> int:
    socket.bind(f"tcp://{LOOPBACK}:{port or '*'}")
    return int(socket.getsockopt_string(zmq.LAST_ENDPOINT).rpartition(":")[2])


def _forward(inward: zmq.Socket[bytes], outward: zmq.Socket[bytes]) -> None:
    with inward, outward, contextlib.suppress(zmq.ContextTerminated):
        zmq.proxy(inward, outward)

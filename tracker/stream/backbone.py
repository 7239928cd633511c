"""The daemon's sockets: Pupil Remote's port, and the proxy that joins publishers to subscribers."""

import contextlib
import sys
import threading
from types import SimpleNamespace
from typing import Any, Self

import zmq

from tracker.core.errors import InputError
from tracker.stream.access import SERVER, Access, read_keys
from tracker.stream.messages import LOOPBACK

LARGEST_MESSAGE_BYTES = 16 * 2**20  # a client that sends more is disconnected
QUEUED_MESSAGES = 5000  # for each subscriber
UNREAD_MESSAGES = 4  # from each client, which then has to keep the rest itself
UNREAD_REPLIES = 100  # for each client
# A subscriber whose own buffers have been full for this long is disconnected, which frees what was
# queued for it. ZeroMQ reconnects it when it reads again.
STALLED_MS = 2000
FAREWELL_MS = 300  # for the last messages to leave

_GUARDED = "gazed"
_INWARD, _OUTWARD = "inproc://publish", "inproc://subscribe"


class Backbone:
    """Close every socket that it hands out before leaving its block."""

    def __init__(self, port: int, access: Access | None = None) -> None:
        self._context = zmq.Context()
        self._context.linger = 0
        self._context.maxmsgsize = LARGEST_MESSAGE_BYTES
        self._context.sndhwm = self._context.rcvhwm = QUEUED_MESSAGES
        self._context.zap_enforce_domain = True  # a guarded address admits nobody without its guard
        self._guard: Any = None
        # To clients it is a REP socket, but one that can answer `R` later and others meanwhile.
        self.remote = self._context.socket(zmq.ROUTER)
        inward, outward = self._context.socket(zmq.XSUB), self._context.socket(zmq.XPUB)
        self.foreign = self._context.socket(zmq.XSUB)  # what other programs publish, for a Relay
        self.remote.rcvhwm = self.foreign.rcvhwm = UNREAD_MESSAGES
        self.remote.sndhwm = UNREAD_REPLIES
        outward.linger = FAREWELL_MS
        if sys.platform == "linux":  # elsewhere it limits only retransmission, or is refused
            outward.tcp_maxrt = STALLED_MS
        inward.bind(_INWARD)
        outward.bind(_OUTWARD)
        try:
            self.port = _listen(self.remote, LOOPBACK, port)
            self.pub_port = _listen(self.foreign, LOOPBACK)
            self.sub_port = _listen(outward, LOOPBACK)
            if access:
                self._open_up(
                    access,
                    {self.port: self.remote, self.pub_port: self.foreign, self.sub_port: outward},
                )
        except InputError:
            if self._guard:
                self._guard.stop()
            self._context.destroy(0)
            raise
        self._proxy = threading.Thread(target=_forward, args=(inward, outward), name="proxy")
        self._proxy.start()

    def _open_up(self, access: Access, sockets: dict[int, zmq.Socket[bytes]]) -> None:
        """Listen on a second address. Options apply only to later binds, not to loopback."""
        from zmq.auth.thread import ThreadAuthenticator

        keys = read_keys(access.keys, SERVER) if access.keys else None
        self._guard = ThreadAuthenticator(self._context)
        self._guard.allow(*access.allowed)
        if keys:
            only_ours = SimpleNamespace(callback=lambda _domain, key: key == keys[2])
            self._guard.configure_curve_callback(_GUARDED, only_ours)
        self._guard.start()
        for port, socket in sockets.items():
            socket.zap_domain = _GUARDED.encode()
            if keys:
                socket.curve_publickey, socket.curve_secretkey, _ = keys
                socket.curve_server = True
            _listen(socket, access.address, port)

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
        self.foreign.close()
        if self._guard:
            self._guard.stop()
        self._context.term()
        self._proxy.join()


def _listen(socket: zmq.Socket[bytes], address: str, port: int = 0) -> int:
    try:
        socket.bind(f"tcp://{address}:{port or '*'}")
    except zmq.ZMQError as error:
        remedy = "if another gazed or Pupil Capture is running, stop it, or choose another --port"
        if address != LOOPBACK:
            remedy = "give --listen one of this machine's own addresses"
        raise InputError(
            f"cannot listen on {address}, port {port}: {zmq.strerror(error.errno or 0)}; {remedy}"
        ) from None
    return int(socket.getsockopt_string(zmq.LAST_ENDPOINT).rpartition(":")[2])


def _forward(inward: zmq.Socket[bytes], outward: zmq.Socket[bytes]) -> None:
    with inward, outward, contextlib.suppress(zmq.ContextTerminated):
        zmq.proxy(inward, outward)

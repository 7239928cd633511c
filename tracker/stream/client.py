"""Reading the stream from another program. Needs only pyzmq and msgpack."""

import itertools
import math
import weakref
from collections.abc import Iterator
from typing import Any, Self

import msgpack
import zmq

from tracker.clock import SECOND, now_ns
from tracker.errors import DaemonUnreachableError, GazedError, InputError
from tracker.stream import messages
from tracker.stream.messages import Message, PupilSample

BACKLOG = 100_000  # messages kept for a reader that pauses: 8 minutes of two eyes at 100 fps
LATEST_BACKLOG = 4000
IMAGE_BACKLOG = 100
QUIET_MS = 250  # of silence, before asking whether the daemon is still the same one
POLLS_BEFORE_REPEATING = 4


class Client:
    """A connection to the daemon, for use on one thread.

    Every call waits up to `timeout` seconds for a daemon to answer, or for ever if that is None,
    and then raises DaemonUnreachableError. A daemon that comes back within that time is rejoined.
    """

    def __init__(
        self,
        port: int = messages.DEFAULT_PORT,
        host: str = messages.LOOPBACK,
        timeout: float | None = 5.0,
    ) -> None:
        self.port, self.host = port, host
        self.timeout = math.inf if timeout is None else timeout
        self._context = zmq.Context()
        self._context.linger = 0
        self._closer = weakref.finalize(self, self._context.destroy)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closer()

    def _ask(self, parts: list[bytes], repeatable: bool) -> bytes:
        """Pupil Remote's reply. A question is repeated in case it went to a dying daemon."""
        began_ns = now_ns()
        while True:
            with self._context.socket(zmq.REQ) as socket:
                socket.connect(f"tcp://{self.host}:{self.port}")
                socket.send_multipart(parts)
                for _ in range(POLLS_BEFORE_REPEATING) if repeatable else itertools.count():
                    if socket.poll(QUIET_MS):
                        return socket.recv()
                    if now_ns() - began_ns > self.timeout * SECOND:
                        raise DaemonUnreachableError(
                            f"no daemon answered on {self.host}:{self.port} within "
                            f"{self.timeout:g} s; start one with `gazed run`, or check --port"
                        )

    def command(self, text: str) -> str:
        """Send a Pupil Remote command, such as "t"."""
        return self._ask([text.encode()], repeatable=False).decode()

    def request(self, name: str, **fields: Any) -> Any:
        """Make one of the control requests in docs/protocol.md, and return its result."""
        parts = [(messages.REQUEST + name).encode(), msgpack.packb(fields)]
        reply = messages.decode(self._ask(parts, repeatable=False))
        if reply is None:
            raise GazedError(f"the program on port {self.port} is not gazed; check --port")
        if "error" in reply:
            raise InputError(reply["error"])
        return reply["result"]

    def status(self) -> Message:
        return self.request("status")

    def _sub_port(self) -> int:
        reply = self._ask([b"SUB_PORT"], repeatable=True)
        if not reply.isdigit():
            raise GazedError(f"the program on port {self.port} is not gazed; check --port")
        return int(reply)

    def _subscribe(self, port: int, prefixes: tuple[str, ...], backlog: int) -> zmq.Socket[bytes]:
        socket = self._context.socket(zmq.SUB)
        socket.rcvhwm = backlog
        for prefix in prefixes:
            socket.subscribe(prefix)
        socket.connect(f"tcp://{self.host}:{port}")
        return socket

    def _parts(
        self, prefixes: tuple[str, ...], latest: bool, silence_s: float
    ) -> Iterator[list[bytes]]:
        images = any("frame.".startswith(prefix[:6]) for prefix in prefixes)
        backlog = IMAGE_BACKLOG if images else LATEST_BACKLOG if latest else BACKLOG
        port, quiet_ms = self._sub_port(), 0
        while True:
            with self._subscribe(port, prefixes, backlog) as socket:
                socket.rcvtimeo = QUIET_MS
                joined = port
                while port == joined:
                    try:
                        for parts in _newest(socket, backlog) if latest else _each(socket):
                            quiet_ms = 0
                            yield parts
                        break
                    except zmq.Again:
                        quiet_ms += QUIET_MS
                        if quiet_ms > 1000 * silence_s:
                            raise GazedError(
                                f"the daemon has sent nothing for {silence_s:g} s; "
                                "`gazed subscribe status` says why"
                            ) from None
                        port = self._sub_port()

    def messages(
        self, *prefixes: str, latest: bool = False, silence_s: float = math.inf
    ) -> Iterator[Message]:
        """The maps published under any of `prefixes`. An image's bytes are under "data"."""
        for topic, *parts in self._parts(prefixes, latest, silence_s):
            if parts and (message := messages.decode(parts[0])) is not None:
                message.setdefault("topic", topic.decode(errors="replace"))
                if len(parts) > 1:
                    message["data"] = parts[1]
                yield message

    def pupil_topics(self, eye: int | None = None) -> list[str]:
        """The topics of both eyes, or of one that the daemon is known to have."""
        if eye is None:
            return [messages.pupil_topic(0), messages.pupil_topic(1)]
        running = [each["id"] for each in self.status()["eyes"]]
        if eye not in running:
            raise InputError(f"the daemon has no eye {eye!r}; choose from {running}")
        return [messages.pupil_topic(eye)]

    def pupils(
        self, eye: int | None = None, *, latest: bool = False, silence_s: float = math.inf
    ) -> Iterator[PupilSample]:
        """Samples of one eye or of both: every one, or with `latest` only each eye's newest."""
        topics = self.pupil_topics(eye)
        expected: dict[int, tuple[int, int]] = {}
        for message in self.messages(*topics, latest=latest, silence_s=silence_s):
            arrival_ns = now_ns()
            if message.get("method") != messages.METHOD:
                continue  # another program's detector
            seq, stream = message["seq"], message["stream_id"]
            known_stream, next_seq = expected.get(message["id"], (stream, seq))
            expected[message["id"]] = stream, seq + 1
            # A restarted daemon counts from 0 again.
            missed = seq - next_seq if stream == known_stream else seq
            yield messages.pupil_sample(message, missed, arrival_ns)


def _each(socket: zmq.Socket[bytes]) -> Iterator[list[bytes]]:
    while True:
        yield socket.recv_multipart()


def _newest(socket: zmq.Socket[bytes], backlog: int) -> Iterator[list[bytes]]:
    """Each topic's newest message in turn. Ends if the queue may have overflowed.

    Newer messages are then stuck behind it, or lost, and only a new connection is sure to be fresh.
    """
    waiting: dict[bytes, list[bytes]] = {}
    while True:
        for _ in range(backlog // 2):
            if waiting and not socket.get(zmq.EVENTS):
                break
            parts = socket.recv_multipart()
            waiting[parts[0]] = parts
        else:
            return
        yield waiting.pop(next(iter(waiting)))

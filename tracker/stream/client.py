"""Reading the stream from another program. Needs only pyzmq and msgpack."""

import math
import time
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self

import msgpack
import zmq

from tracker.core.clock import now_ns
from tracker.core.errors import DaemonUnreachableError, GazedError, InputError
from tracker.stream import messages
from tracker.stream.messages import GazeSample, Message, PupilSample

BACKLOG = 100_000  # messages kept for a reader that pauses: 8 minutes of two eyes at 100 fps
LATEST_BACKLOG = 4000
IMAGE_BACKLOG = 100
QUIET_MS = 250  # of silence, before asking whether the daemon is still the same one
ASK_S = 0.5
CLOCK_TRIPS, QUICK_TRIP_S = 20, 0.0005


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
        keys: str | Path | None = None,
        clock: Callable[[], float] = time.perf_counter,
    ) -> None:
        self.port, self.host, self.clock = port, host, clock
        self.timeout = math.inf if timeout is None else timeout
        self._context = context = zmq.Context()
        context.linger = 0
        self._closer = weakref.finalize(self, context.destroy)
        # At exit another thread may still be reading, and closing its socket would hang.
        self._closer.atexit = False
        self._remote: zmq.Socket[bytes] | None = None
        if keys:
            from tracker.stream.access import CLIENT, read_keys

            pair = read_keys(Path(keys), CLIENT)
            context.curve_publickey, context.curve_secretkey, context.curve_serverkey = pair

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closer()

    def _ask(self, parts: list[bytes], timeout: float | None = None) -> bytes:
        """Pupil Remote's reply."""
        timeout = self.timeout if timeout is None else timeout
        # Until its reply comes, the socket is of no use to the next request.
        socket, self._remote = self._remote, None
        if socket is None:
            socket = self._context.socket(zmq.REQ)
            socket.connect(f"tcp://{self.host}:{self.port}")
        socket.send_multipart(parts)
        if not socket.poll(None if math.isinf(timeout) else int(1000 * timeout)):
            socket.close()
            raise self._unreachable()
        self._remote = socket
        return socket.recv()

    def _unreachable(self) -> DaemonUnreachableError:
        return DaemonUnreachableError(
            f"no daemon answered on {self.host}:{self.port} within {self.timeout:g} s; "
            "start one with `gazed run`, or check --port"
        )

    def command(self, text: str) -> str:
        """Send a Pupil Remote command, such as "t"."""
        return self._ask([text.encode()]).decode()

    def request(self, name: str, **fields: Any) -> Any:
        """Make one of the control requests in docs/protocol.md, and return its result."""
        parts = [(messages.REQUEST + name).encode(), msgpack.packb(fields)]
        reply = messages.decode(self._ask(parts))
        if reply is None:
            raise GazedError(f"the program on port {self.port} is not gazed; check --port")
        if "error" in reply:
            raise InputError(reply["error"])
        return reply["result"]

    def status(self) -> Message:
        return self.request("status")

    def publish(self, message: Message) -> None:
        """Send a map with a `topic` to every subscriber, and wait until the daemon has it."""
        reply = self._ask(messages.encode(message)).decode()
        if reply.startswith("Refused"):
            raise InputError(reply)

    def clock_offset(self) -> float:
        """Pupil time less `clock`, in seconds, from the quickest of some round trips."""
        trips = []
        for _ in range(CLOCK_TRIPS):
            before, theirs, after = self.clock(), float(self.command("t")), self.clock()
            trips.append((after - before, theirs - (before + after) / 2))
            if after - before < QUICK_TRIP_S:
                break
        return min(trips)[1]

    def annotate(
        self, label: str, at: float | None = None, duration: float = 0.0, **extra: Any
    ) -> float:
        """Mark a moment on `clock`, by default now. Returns it in Pupil time.

        The offset is measured afresh each time, so neither drift nor `T` can put it out.
        """
        at = self.clock() if at is None else at
        timestamp = at + self.clock_offset()
        self.publish(
            {
                **extra,
                "topic": "annotation",
                "label": label,
                "timestamp": timestamp,
                "duration": duration,
            }
        )
        return timestamp

    def _sub_port(self) -> int | None:
        """Where to subscribe, or None if no daemon answers promptly."""
        try:
            reply = self._ask([b"SUB_PORT"], ASK_S)
        except DaemonUnreachableError:
            return None
        if not reply.isdigit():
            raise GazedError(f"the program on port {self.port} is not gazed; check --port")
        return int(reply)

    def _subscribe(
        self, port: int, prefixes: tuple[str, ...], backlog: int, old: zmq.Socket[bytes] | None
    ) -> zmq.Socket[bytes]:
        if old:
            old.close()
        socket = self._context.socket(zmq.SUB)
        socket.rcvhwm, socket.rcvtimeo = backlog, QUIET_MS
        for prefix in prefixes:
            socket.subscribe(prefix)
        socket.connect(f"tcp://{self.host}:{port}")
        return socket

    def raw(
        self, *prefixes: str, latest: bool = False, silence_s: float = math.inf, ticks: bool = False
    ) -> Iterator[list[bytes]]:
        """Messages as their frames. With `ticks`, a quiet stream gives empty lists."""
        images = any(
            topic.startswith(p[:6]) for p in prefixes for topic in ("frame.", messages.VIDEO)
        )
        backlog = IMAGE_BACKLOG if images else LATEST_BACKLOG if latest else BACKLOG
        socket, joined, quiet_ms, unanswered_s = None, None, 0, 0.0
        try:
            while True:
                port = self._sub_port()
                unanswered_s = (
                    0.0 if port else unanswered_s + ASK_S + QUIET_MS / 1000 * bool(socket)
                )
                # Whatever the last daemon sent is read to its end before the next is joined.
                if not (socket and socket.poll(0)):
                    if unanswered_s > self.timeout:
                        raise self._unreachable()
                    if port and port != joined:
                        socket, joined = self._subscribe(port, prefixes, backlog, socket), port
                try:
                    if socket:
                        for parts in _newest(socket, backlog) if latest else _each(socket):
                            quiet_ms = 0
                            yield parts
                        socket.close()
                        socket = joined = None
                except zmq.Again:
                    quiet_ms += QUIET_MS
                if quiet_ms > 1000 * silence_s:
                    raise GazedError(
                        f"the daemon has sent nothing for {silence_s:g} s; "
                        "`gazed subscribe status` says why"
                    )
                if ticks:
                    yield []
        finally:
            if socket:
                socket.close()

    def messages(
        self, *prefixes: str, latest: bool = False, silence_s: float = math.inf
    ) -> Iterator[Message]:
        """The maps published under any of `prefixes`. An image's bytes are under "data"."""
        for topic, *parts in self.raw(*prefixes, latest=latest, silence_s=silence_s):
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
        for counted in self._counted(self.pupil_topics(eye), latest, silence_s):
            yield messages.pupil_sample(*counted)

    def gaze(
        self, eye: int | None = None, *, latest: bool = False, silence_s: float = math.inf
    ) -> Iterator[GazeSample]:
        """Gaze of one eye, of both combined (2), or all of those. It waits for a trusted model."""
        for each in (0, 1) if eye == messages.BOTH_EYES else (eye,):
            self.pupil_topics(each)
        topics = list(messages.GAZE_EYES) if eye is None else [messages.gaze_topic(eye)]
        for counted in self._counted(topics, latest, silence_s):
            yield messages.gaze_sample(*counted)

    def samples(self, *, silence_s: float = math.inf) -> Iterator[PupilSample | GazeSample]:
        """All pupils and all gaze, in the order in which they come."""
        topics = [*self.pupil_topics(), *messages.GAZE_EYES]
        for counted in self._counted(topics, False, silence_s):
            is_gaze = counted[0]["topic"] in messages.GAZE_EYES
            yield messages.gaze_sample(*counted) if is_gaze else messages.pupil_sample(*counted)

    def _counted(
        self, topics: list[str], latest: bool, silence_s: float
    ) -> Iterator[tuple[Message, int, int]]:
        """The daemon's own samples, each with how many were missed before it, and its arrival."""
        expected: dict[str, tuple[int, int]] = {}
        for message in self.messages(*topics, latest=latest, silence_s=silence_s):
            arrival_ns = now_ns()
            if "stream_id" not in message:
                continue  # another program's
            seq, stream = message["seq"], message["stream_id"]
            known_stream, next_seq = expected.get(message["topic"], (stream, seq))
            expected[message["topic"]] = stream, seq + 1
            # A restarted daemon counts from 0 again.
            yield message, seq - next_seq if stream == known_stream else seq, arrival_ns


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

"""Reading the stream from another program. `Client` runs these same calls without asyncio."""

import contextlib
import math
import time
import weakref
from collections.abc import AsyncGenerator, Callable
from pathlib import Path
from typing import Any, Self

import zmq

from tracker.core.clock import now_ns
from tracker.core.errors import DaemonUnreachableError, GazedError, InputError
from tracker.core.eyes import BOTH_EYES
from tracker.stream import topics
from tracker.stream.messages import DEFAULT_PORT, LOOPBACK, Message, decode, encode, pack
from tracker.stream.samples import Counter, GazeSample, PupilSample, sample_of

BACKLOG = 100_000  # messages kept for a reader that pauses: 8 minutes of two eyes at 100 fps
LATEST_BACKLOG = 4000
IMAGE_BACKLOG = 100
QUIET_MS = 250  # of silence, before asking whether the daemon is still the same one
ASK_S = 0.5
CLOCK_TRIPS, QUICK_TRIP_S = 20, 0.0005
_STOPPED = topics.NOTIFY + topics.STOPPED


class AsyncClient:
    """A connection to the daemon, for one event loop.

    Every call waits up to `timeout` seconds for a daemon to answer, or for ever if that is None,
    and then raises DaemonUnreachableError. A daemon that comes back within that time is rejoined.
    With `stop_at_end`, streams end when the daemon's files do.
    """

    def __init__(
        self,
        port: int = DEFAULT_PORT,
        host: str = LOOPBACK,
        timeout: float | None = 5.0,
        keys: str | Path | None = None,
        clock: Callable[[], float] = time.perf_counter,
        stop_at_end: bool = False,
    ) -> None:
        self.port, self.host, self.clock, self._stop_at_end = port, host, clock, stop_at_end
        self.timeout = math.inf if timeout is None else timeout
        self._context = context = self._new_context()
        context.linger = 0
        self._closer = weakref.finalize(self, context.destroy)
        # At exit another thread may still be reading, and closing its socket would hang.
        self._closer.atexit = False
        self._idle_remotes: list[Any] = []
        if keys:
            from tracker.stream.access import CLIENT, read_keys

            pair = read_keys(Path(keys), CLIENT)
            context.curve_publickey, context.curve_secretkey, context.curve_serverkey = pair

    def _new_context(self) -> Any:
        import zmq.asyncio

        return zmq.asyncio.Context()

    async def _result(self, call: Any) -> Any:
        """What a socket's method gives."""
        return await call

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close every socket."""
        self._closer()

    async def ask(self, parts: list[bytes], timeout: float | None = None) -> bytes:
        """Pupil Remote's reply to some frames."""
        timeout = self.timeout if timeout is None else timeout
        # Until its reply comes, a socket is of no use to the next request.
        if self._idle_remotes:
            socket = self._idle_remotes.pop()
        else:
            socket = self._context.socket(zmq.REQ)
            socket.connect(f"tcp://{self.host}:{self.port}")
        with contextlib.ExitStack() as unanswered:
            unanswered.callback(socket.close)
            await self._result(socket.send_multipart(parts))
            patience_ms = None if math.isinf(timeout) else int(1000 * timeout)
            if not await self._result(socket.poll(patience_ms)):
                raise self._unreachable()
            reply = await self._result(socket.recv())
            unanswered.pop_all()
        self._idle_remotes.append(socket)
        return reply

    def _unreachable(self) -> DaemonUnreachableError:
        return DaemonUnreachableError(
            f"no daemon answered on {self.host}:{self.port} within {self.timeout:g} s; "
            "start one with `gazed run`, or check --port"
        )

    def _not_gazed(self) -> GazedError:
        return GazedError(f"the program on port {self.port} is not gazed; check --port")

    async def command(self, text: str) -> str:
        """Send a Pupil Remote command, such as "t"."""
        return (await self.ask([text.encode()])).decode()

    async def request(self, name: str, /, **fields: Any) -> Any:
        """Make one of the control requests in docs/protocol.md, and return its result."""
        reply = decode(await self.ask([(topics.REQUEST + name).encode(), pack(fields)]))
        if reply is None:
            raise self._not_gazed()
        if "error" in reply:
            raise InputError(reply["error"])
        return reply["result"]

    async def status(self) -> Message:
        """The daemon's rates, drops and latency."""
        return await self.request("status")

    async def publish(self, message: Any) -> None:
        """Send a map with a `topic` to every subscriber, and wait until the daemon has it."""
        reply = (await self.ask(encode(message))).decode()
        if reply.startswith("Refused"):
            raise InputError(reply)

    async def clock_offset(self) -> float:
        """Pupil time less `clock`, in seconds, from the quickest of some round trips."""
        trips = []
        for _ in range(CLOCK_TRIPS):
            before, theirs, after = self.clock(), float(await self.command("t")), self.clock()
            trips.append((after - before, theirs - (before + after) / 2))
            if after - before < QUICK_TRIP_S:
                break
        return min(trips)[1]

    async def annotate(
        self, label: str, at: float | None = None, duration: float = 0.0, **extra: Any
    ) -> float:
        """Mark a moment on `clock`, by default now. Returns it in Pupil time.

        The offset is measured afresh each time, so neither drift nor `T` can put it out.
        """
        at = self.clock() if at is None else at
        timestamp = at + await self.clock_offset()
        ours = {"label": label, "timestamp": timestamp, "duration": duration}
        await self.publish({**extra, "topic": topics.ANNOTATION, **ours})
        return timestamp

    async def _sub_port(self) -> int | None:
        """Where to subscribe, or None if no daemon answers promptly."""
        try:
            reply = await self.ask([b"SUB_PORT"], ASK_S)
        except DaemonUnreachableError:
            return None
        if not reply.isdigit():
            raise self._not_gazed()
        return int(reply)

    def _subscribe(self, port: int, prefixes: tuple[str, ...], backlog: int) -> Any:
        socket = self._context.socket(zmq.SUB)
        socket.rcvhwm, socket.rcvtimeo = backlog, QUIET_MS
        for prefix in (*prefixes, _STOPPED) if self._stop_at_end else prefixes:
            socket.subscribe(prefix)
        socket.connect(f"tcp://{self.host}:{port}")
        return socket

    async def _next_newest(
        self, socket: Any, waiting: dict[bytes, list[bytes]], backlog: int
    ) -> list[bytes] | None:
        """Each topic's newest message in turn. None if the queue may have overflowed.

        Newer messages are then stuck behind it, or lost, and only a new connection is fresh.
        """
        for _ in range(backlog // 2):
            if waiting and not socket.get(zmq.EVENTS):
                return waiting.pop(next(iter(waiting)))
            parts = await self._result(socket.recv_multipart())
            waiting[parts[0]] = parts
        waiting.clear()
        return None

    async def raw(
        self, *prefixes: str, latest: bool = False, silence_s: float = math.inf, ticks: bool = False
    ) -> AsyncGenerator[list[bytes], None]:
        """Messages as their frames. With `ticks`, a quiet stream gives empty lists."""
        images = any(t.startswith(p[:6]) for p in prefixes for t in (topics.FRAME, topics.VIDEO))
        backlog = IMAGE_BACKLOG if images else LATEST_BACKLOG if latest else BACKLOG
        socket: Any = None
        joined, quiet_ms, unanswered_s, waiting = None, 0, 0.0, dict[bytes, list[bytes]]()
        try:
            while True:
                port = await self._sub_port()
                unanswered_s = 0 if port else unanswered_s + ASK_S + QUIET_MS / 1000 * bool(socket)
                # Whatever the last daemon sent is read to its end before the next is joined.
                if not (socket and socket.get(zmq.EVENTS)):
                    if unanswered_s > self.timeout:
                        raise self._unreachable()
                    if port and port != joined:
                        if socket:
                            socket.close()
                        socket, joined = self._subscribe(port, prefixes, backlog), port
                try:
                    while socket:
                        parts = await (
                            self._next_newest(socket, waiting, backlog)
                            if latest
                            else self._result(socket.recv_multipart())
                        )
                        quiet_ms = 0
                        if parts is None:
                            socket.close()
                            socket = joined = None
                        elif not self._stop_at_end or parts[0] != _STOPPED.encode():
                            yield parts
                        else:
                            if _STOPPED.startswith(prefixes):
                                yield parts
                            if (decode(parts[-1]) or {}).get("ended"):
                                return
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

    async def messages(
        self, *prefixes: str, latest: bool = False, silence_s: float = math.inf
    ) -> AsyncGenerator[Message, None]:
        """The maps published under any of `prefixes`. An image's bytes are under "data"."""
        stream = self.raw(*prefixes, latest=latest, silence_s=silence_s)
        async with contextlib.aclosing(stream):
            async for topic, *parts in stream:
                if parts and (message := decode(parts[0])) is not None:
                    message.setdefault("topic", topic.decode(errors="replace"))
                    if len(parts) > 1:
                        message["data"] = parts[1]
                    yield message

    async def pupil_topics(self, eye: int | None = None) -> list[str]:
        """The topics of both eyes, or of one that the daemon is known to have."""
        if eye is None:
            return [topics.pupil_topic(0), topics.pupil_topic(1)]
        running = [each["id"] for each in (await self.status())["eyes"]]
        if eye not in running:
            raise InputError(f"the daemon has no eye {eye!r}; choose from {running}")
        return [topics.pupil_topic(eye)]

    def pupils(
        self, eye: int | None = None, *, latest: bool = False, silence_s: float = math.inf
    ) -> AsyncGenerator[PupilSample, None]:
        """Samples of one eye or of both: every one, or with `latest` only each eye's newest."""
        return self._samples(eye, latest, silence_s, pupils=True, gaze=False)

    def gaze(
        self, eye: int | None = None, *, latest: bool = False, silence_s: float = math.inf
    ) -> AsyncGenerator[GazeSample, None]:
        """Gaze of one eye, of both combined (2), or all of those. It waits for an eye model."""
        return self._samples(eye, latest, silence_s, pupils=False, gaze=True)

    def samples(
        self, *, silence_s: float = math.inf
    ) -> AsyncGenerator[PupilSample | GazeSample, None]:
        """All pupils and all gaze, in the order in which they come."""
        return self._samples(None, False, silence_s, pupils=True, gaze=True)

    async def _samples(
        self, eye: int | None, latest: bool, silence_s: float, pupils: bool, gaze: bool
    ) -> AsyncGenerator[Any, None]:
        """The daemon's own samples. Other programs' messages on their topics are passed over."""
        wanted = await self.pupil_topics(eye) if pupils else []
        if gaze:
            for each in (0, 1) if eye == BOTH_EYES else (eye,):
                await self.pupil_topics(each)
            wanted += topics.GAZE_EYES if eye is None else [topics.gaze_topic(eye)]
        counter, stream = Counter(), self.raw(*wanted, latest=latest, silence_s=silence_s)
        async with contextlib.aclosing(stream):
            async for parts in stream:
                arrival_ns, topic = now_ns(), parts[0].decode(errors="replace")
                if message := topics.parse(topic, parts[-1]):
                    missed = counter.missed_before(topic, message.stream_id, message.seq)
                    yield sample_of(message, missed, arrival_ns)

"""`AsyncClient`'s calls, for programs that do not use asyncio."""

import time
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeAlias, TypeVar

import zmq

from tracker.stream.async_client import AsyncClient
from tracker.stream.messages import DEFAULT_PORT, LOOPBACK

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class _NeverSuspending(AsyncClient):
    """Its sockets block, so its coroutines run to their end with no event loop."""

    def _new_context(self) -> Any:
        return zmq.Context()

    async def _result(self, call: Any) -> Any:
        return call


def _finished(coroutine: Coroutine[Any, Any, Result]) -> Result:
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value
    raise AssertionError("a blocking call was suspended")


def _blocking(
    method: Callable[Concatenate[AsyncClient, Arguments], Coroutine[Any, Any, Result]],
) -> Callable[Concatenate["Client", Arguments], Result]:
    def call(self: "Client", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return _finished(method(self._calls, *args, **kwargs))

    call.__doc__, call.__name__ = method.__doc__, method.__name__
    return call


def _iterating(
    method: Callable[Concatenate[AsyncClient, Arguments], AsyncGenerator[Result, None]],
) -> Callable[Concatenate["Client", Arguments], Generator[Result, None, None]]:
    def call(
        self: "Client", /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Generator[Result, None, None]:
        stream = method(self._calls, *args, **kwargs)
        try:
            while True:
                yield _finished(stream.asend(None))
        except StopAsyncIteration:
            return
        finally:
            _finished(stream.aclose())

    call.__doc__, call.__name__ = method.__doc__, method.__name__
    return call


class Client:
    """A connection to the daemon, for use on one thread. `AsyncClient` describes its options."""

    def __init__(
        self,
        port: int = DEFAULT_PORT,
        host: str = LOOPBACK,
        timeout: float | None = 5.0,
        keys: str | Path | None = None,
        clock: Callable[[], float] = time.perf_counter,
        stop_at_end: bool = False,
    ) -> None:
        self.port, self.host, self.clock = port, host, clock
        self._calls = _NeverSuspending(port, host, timeout, keys, clock, stop_at_end)

    @property
    def timeout(self) -> float:
        return self._calls.timeout

    @timeout.setter
    def timeout(self, seconds: float) -> None:
        self._calls.timeout = seconds

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close every socket."""
        self._calls.close()

    ask = _blocking(AsyncClient.ask)
    command = _blocking(AsyncClient.command)
    request = _blocking(AsyncClient.request)
    status = _blocking(AsyncClient.status)
    publish = _blocking(AsyncClient.publish)
    clock_offset = _blocking(AsyncClient.clock_offset)
    annotate = _blocking(AsyncClient.annotate)
    pupil_topics = _blocking(AsyncClient.pupil_topics)
    raw = _iterating(AsyncClient.raw)
    messages = _iterating(AsyncClient.messages)
    pupils = _iterating(AsyncClient.pupils)
    gaze = _iterating(AsyncClient.gaze)
    samples = _iterating(AsyncClient.samples)


Connect: TypeAlias = Callable[..., Client]  # takes a Client's options, such as `timeout`

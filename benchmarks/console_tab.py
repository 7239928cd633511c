"""A real console, and a stand-in for its page that asks as the page does but draws nothing."""

import contextlib
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import Any

from websockets.sync.client import connect

from tracker.core.children import CONTEXT, child, yield_priority

PERIOD_S = 1 / 31


@contextlib.contextmanager
def running_console(port: int, http_port: int = 0) -> Iterator[str]:
    """Gives its address."""
    command = ["console", "--no-browser", f"--port={port}", f"--http-port={http_port}"]
    with subprocess.Popen(
        [sys.executable, "-m", "tracker", *command], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            assert process.stdout
            yield next(word for word in process.stdout.readline().split() if "://" in word)
        finally:
            process.terminate()


def _watch(address: str, shown: Any) -> None:
    yield_priority(10)
    cursor, due = 0, time.monotonic()
    with connect(f"{address.replace('http', 'ws')}/live", max_size=None, proxy=None) as socket:
        while True:
            socket.send(json.dumps({"cursor": cursor, "pictures": True}))
            news = json.loads(socket.recv())
            cursor, shown.value = news["cursor"], shown.value + (len(news["pictures"]) == 2)
            due = max(due + PERIOD_S, time.monotonic() - PERIOD_S)
            time.sleep(max(due - time.monotonic(), 0))


@contextlib.contextmanager
def watched_console(port: int) -> Iterator[Any]:
    """Gives a count of the pairs of pictures shown, once they are coming."""
    shown = CONTEXT.RawValue("q")
    with running_console(port) as address, child(_watch, address, shown):
        while not shown.value:
            time.sleep(0.1)
        yield shown

"""Joining a target page to the stream's `notify.display.*` messages."""

import asyncio
import contextlib
import functools
import secrets
import threading
from collections.abc import Callable
from pathlib import Path

from starlette.routing import BaseRoute, Mount, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.websockets import WebSocket

from tracker.core.errors import GazedError
from tracker.stream.client import Client
from tracker.stream.messages import NOTIFY, STATUS, Message, decode, notification

PATH = "/target/"
WANTED, STATE, SHOW, SHOWN = "display.wanted", "display.state", "display.show", "display.shown"

Connect = Callable[..., Client]


def _listen(
    connect: Connect, pass_on: Callable[[Message], object], closed: threading.Event
) -> None:
    with connect(timeout=None) as client:
        for parts in client.raw(NOTIFY + WANTED, NOTIFY + SHOW, STATUS, ticks=True):
            if closed.is_set():
                return
            if len(parts) > 1 and parts[0] != STATUS.encode() and (note := decode(parts[1])):
                pass_on(note)


async def _bridge(connect: Connect, socket: WebSocket) -> None:
    await socket.accept()
    page, closed, loop = secrets.token_hex(4), threading.Event(), asyncio.get_running_loop()

    def pass_on(note: Message) -> None:
        if note.get("subject") == WANTED or (note.get("subject"), note.get("page")) == (SHOW, page):
            asyncio.run_coroutine_threadsafe(socket.send_json(note), loop)

    def tell(subject: str, **fields: object) -> None:
        with contextlib.suppress(GazedError):
            client.publish(
                notification(subject, page=page, timestamp=float(client.command("t")), **fields)
            )

    threading.Thread(target=_listen, args=(connect, pass_on, closed), daemon=True).start()
    with connect(timeout=0.5) as client:
        try:
            async for said in socket.iter_json():
                if isinstance(said, dict) and isinstance(said.get("shown"), str):
                    await asyncio.to_thread(tell, SHOWN, cue=said["shown"][:40])
                elif isinstance(said, dict):
                    await asyncio.to_thread(tell, STATE, ready=said.get("ready") is True)
        finally:
            closed.set()
            tell(STATE, ready=False, closed=True)


def routes(connect: Connect) -> list[BaseRoute]:
    return [
        WebSocketRoute(PATH + "socket", functools.partial(_bridge, connect)),
        Mount(PATH, StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]

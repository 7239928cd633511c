"""Joining a target page to the stream's `notify.display.*` messages."""

import asyncio
import contextlib
import functools
import secrets
from pathlib import Path

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.websockets import WebSocket

from firmware_config.scene import SCREEN_MARKER_MARGIN, SCREEN_MARKER_SIDE, SCREEN_MARKERS
from tracker.core.errors import GazedError
from tracker.stream.client import Connect
from tracker.stream.listener import Listener
from tracker.stream.messages import decode, notification
from tracker.stream.topics import NOTIFY

PATH = "/target/"
WANTED, STATE, SHOW, SHOWN = "display.wanted", "display.state", "display.show", "display.shown"


async def _bridge(connect: Connect, socket: WebSocket) -> None:
    await socket.accept()
    page, loop = secrets.token_hex(4), asyncio.get_running_loop()

    def pass_on(_topic: str, payload: bytes) -> None:
        note = decode(payload) or {}
        if note.get("subject") == WANTED or (note.get("subject"), note.get("page")) == (SHOW, page):
            asyncio.run_coroutine_threadsafe(socket.send_json(note), loop)

    def tell(subject: str, **fields: object) -> None:
        with contextlib.suppress(GazedError):
            client.publish(
                notification(subject, page=page, timestamp=float(client.command("t")), **fields)
            )

    listener = Listener(connect, (NOTIFY + WANTED, NOTIFY + SHOW), pass_on)
    with connect(timeout=0.5) as client:
        try:
            async for said in socket.iter_json():
                if isinstance(said, dict) and isinstance(said.get("shown"), str):
                    await asyncio.to_thread(tell, SHOWN, cue=said["shown"][:40])
                elif isinstance(said, dict):
                    await asyncio.to_thread(tell, STATE, ready=said.get("ready") is True)
        finally:
            listener.close(wait=False)
            tell(STATE, ready=False, closed=True)


def _markers(_: Request) -> Response:
    from tracker.scene.markers import bits

    markers = [{"at": at, "cells": (bits(id_) > 0).tolist()} for id_, at in SCREEN_MARKERS.items()]
    return JSONResponse(
        {"side": SCREEN_MARKER_SIDE, "margin": SCREEN_MARKER_MARGIN, "markers": markers}
    )


def routes(connect: Connect) -> list[BaseRoute]:
    return [
        WebSocketRoute(PATH + "socket", functools.partial(_bridge, connect)),
        Route(PATH + "markers", _markers),
        Mount(PATH, StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]

"""Serving a page to this machine's own browser, and to nothing else."""

import contextlib
import os
import socket
import sys
import threading
import webbrowser
from collections.abc import Iterator

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from tracker.core.errors import InputError
from tracker.stream.messages import LOOPBACK

LARGEST_MESSAGE_BYTES = 2**20
POLICY = (
    "default-src 'self'; img-src 'self' blob: data:; style-src 'self' 'unsafe-inline'; "
    "frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
)


def _guarded(app: ASGIApp, port: int) -> ASGIApp:
    """Any web page can make a browser call on loopback, but none can forge these headers."""
    hosts = {f"{LOOPBACK}:{port}", f"localhost:{port}"}

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        host = headers.get("host")
        ours = host in hosts and headers.get("origin", f"http://{host}") == f"http://{host}"
        embedded = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        if ours and not (embedded and headers.get("sec-fetch-dest") != "document"):
            await app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await PlainTextResponse("Refused: foreign Host or Origin.", 403)(scope, receive, send)

    return guard


@contextlib.contextmanager
def serving(app: ASGIApp, port: int = 0) -> Iterator[str]:
    """Gives the address, and serves on a thread for as long as the block lasts."""
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InputError(f"cannot serve on port {port}: {cause}; choose another") from None
    port = listener.getsockname()[1]
    config = uvicorn.Config(
        _guarded(app, port),
        ws="websockets-sansio",
        ws_max_size=LARGEST_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        lifespan="off",
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=1,
        headers=[("Content-Security-Policy", POLICY), ("X-Content-Type-Options", "nosniff")],
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    with listener:
        thread.start()
        try:
            yield f"http://{LOOPBACK}:{port}"
        finally:
            server.should_exit = True
            thread.join(3)


def open_in_browser(address: str) -> None:
    # With no desktop, a text browser would take over the terminal.
    if sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys():
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

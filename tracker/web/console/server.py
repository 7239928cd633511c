"""The console's routes."""

import contextlib
import functools
import importlib.resources
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.websockets import WebSocket, WebSocketDisconnect

from tracker.core.errors import GazedError, InputError
from tracker.core.outputs import file_stem
from tracker.stream.client import Client, Connect
from tracker.stream.messages import Message
from tracker.web.console.feed import Feed
from tracker.web.console.pictures import Pictures
from tracker.web.console.work import ACTIONS, Work
from tracker.web.display import bridge, web

LARGEST_UPLOAD_BYTES = 500 * 10**6


def _length(request: Request, most: int) -> None:
    """The server reads no more than a request declares, so this bounds it."""
    declared = request.headers.get("content-length", "")
    if not declared.isdecimal() or int(declared) > most:
        raise InputError(f"the console takes at most {most / 1e6:.0f} MB; use the command line")


async def _act(work: Work, request: Request) -> Response:
    _length(request, web.LARGEST_MESSAGE_BYTES)
    try:
        fields = json.loads(await request.body())
    except (ValueError, RecursionError):
        fields = None
    if (action := request.path_params["action"]) not in ACTIONS or not isinstance(fields, dict):
        raise InputError(f"post a JSON object to one of {', '.join(ACTIONS)}")
    result = await run_in_threadpool(getattr(work, action), fields)
    if isinstance(result, bytes):
        return Response(result, media_type="application/zip")
    return JSONResponse({"result": result})


async def _upload(work: Work, request: Request) -> Response:
    _length(request, LARGEST_UPLOAD_BYTES)
    asked = request.query_params
    name = Path(asked.get("name", ""))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{file_stem(name.stem) or 'file'}.{file_stem(name.suffix)}")
        with path.open("wb") as file:
            async for chunk in request.stream():
                file.write(chunk)
        try:
            await run_in_threadpool(
                work.open_file, asked.get("kind", ""), path, bool(asked.get("mirrored"))
            )
        except InputError as error:
            raise InputError(str(error).replace(str(path), path.name)) from None
    return JSONResponse({"result": None})


def _report(work: Work, request: Request) -> Response:
    path = work.reports.get(request.path_params["name"])
    return FileResponse(path) if path else Response("There is no such report.", 404)


def _news(feed: Feed, work: Work, client: Client, eyes: list[Pictures], asked: Message) -> Message:
    cursor, rows = feed.since(int(asked.get("cursor", 0)))
    status, pictures, target = feed.status, [], feed.target
    if status and asked.get("pictures"):
        for eye in status["eyes"]:
            with contextlib.suppress(GazedError):  # the status shows why
                pictures.append(eyes[eye["id"]].newest(client))
    return {
        "cursor": cursor,
        "rows": rows,
        "status": status,
        "pictures": pictures,
        "target": target and [target.name, target.covered if target.closed else None],
        "doing": work.doing,
        "instruction": work.instruction,
        "outcomes": work.outcomes if work.outcomes["version"] != asked.get("version") else None,
    }


async def _live(feed: Feed, work: Work, connect: Connect, socket: WebSocket) -> None:
    """Nothing is sent unasked."""
    await socket.accept()
    eyes = [Pictures(0), Pictures(1)]
    with connect(timeout=0.5) as client, contextlib.suppress(WebSocketDisconnect):
        async for asked in socket.iter_json():
            await socket.send_json(await run_in_threadpool(_news, feed, work, client, eyes, asked))


@contextlib.contextmanager
def console(port: int, http_port: int) -> Iterator[str]:
    """Serves the console of the daemon on `port`, and gives its address."""
    connect = functools.partial(Client, port)
    plotly = FileResponse(str(importlib.resources.files("plotly") / "package_data/plotly.min.js"))
    with contextlib.closing(Feed(connect)) as feed, contextlib.closing(Work(connect)) as work:
        routes = [
            *bridge.routes(connect),
            Route("/upload", functools.partial(_upload, work), methods=["POST"]),
            Route("/do/{action}", functools.partial(_act, work), methods=["POST"]),
            Route("/reports/{name}", functools.partial(_report, work)),
            Route("/plotly.js", plotly),
            WebSocketRoute("/live", functools.partial(_live, feed, work, connect)),
            Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
        ]
        handlers = {GazedError: lambda _, error: JSONResponse({"error": str(error)}, 400)}
        with web.serving(
            Starlette(routes=routes, exception_handlers=handlers), http_port
        ) as address:
            try:
                yield address
            finally:
                work.cancel({})

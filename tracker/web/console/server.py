"""The console's routes."""

import contextlib
import functools
import importlib.resources
import json
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.websockets import WebSocket, WebSocketDisconnect

from tracker.core.clock import now_ns
from tracker.core.errors import GazedError, InputError
from tracker.core.outputs import file_stem
from tracker.stream.client import Client, Connect
from tracker.stream.messages import Message, field_of, plain
from tracker.web.console.alarms import alarms
from tracker.web.console.feed import Feed
from tracker.web.console.findings import Findings, examinations
from tracker.web.console.pictures import Pictures, teach
from tracker.web.console.recordings import Download, Recordings
from tracker.web.console.review import Review
from tracker.web.console.scene_pictures import ScenePictures
from tracker.web.console.wording import for_the_page
from tracker.web.console.work import Work
from tracker.web.display import bridge, web

LARGEST_UPLOAD_BYTES = 500 * 10**6
PASSED_ON = (
    "subject.set",
    "screen.set",
    "camera.set",
    "region.set",
    "illuminator.set",
    "recording.mark",
    "patterns.",
    "surface.",
)


def _length(request: Request, most: int) -> None:
    """The server reads no more than a request declares, so this bounds it."""
    declared = request.headers.get("content-length", "")
    if not declared.isdecimal() or int(declared) > most:
        raise InputError(f"the console takes at most {most / 1e6:.0f} MB; use the command line")


class _Console:
    def __init__(self, connect: Connect, feed: Feed) -> None:
        self._connect, self._feed = connect, feed
        recordings = Recordings(connect, feed)
        self._findings, review = Findings(feed, recordings), Review(recordings)
        self.work = work = Work(connect, feed, recordings, self._findings)
        self._changes: dict[str, Callable[[Message], Any]] = {
            "request": self._request,
            "teach": functools.partial(teach, connect),
            "start_recording": recordings.start,
            "stop_recording": recordings.stop,
            "calibrate": work.calibrate,
            "redo": work.redo,
            "drift": work.drift,
            "load_calibration": work.load_calibration,
        }
        self._actions = self._changes | {
            "cancel": work.cancel,
            "proceed": work.proceed,
            "examine": work.examine,
            "analyse": work.analyse,
            "stretch": self._findings.stretch,
            "examinations": examinations,
            "reports": self._findings.listed,
            "recordings": recordings.listed,
            "export": recordings.export,
            "review": review.open,
            "review_at": review.at,
        }

    def _request(self, fields: Message) -> Any:
        if not (name := field_of(fields, "name", str)).startswith(PASSED_ON):
            raise InputError(f"the console does not pass on {name[:40]!r}")
        with self._connect(timeout=2) as client:
            return client.request(name, **field_of(fields, "fields", dict, default={}))

    async def act(self, request: Request) -> Response:
        _length(request, web.LARGEST_MESSAGE_BYTES)
        try:
            fields = json.loads(await request.body())
        except (ValueError, RecursionError):
            fields = None
        if (action := request.path_params["action"]) not in self._actions or not isinstance(
            fields, dict
        ):
            raise InputError(f"post a JSON object to one of {', '.join(self._actions)}")
        result = await run_in_threadpool(self._actions[action], fields)
        if action in self._changes:  # so that the page's next news has its effect
            await run_in_threadpool(self._feed.look)
        if isinstance(result, Download):
            about = {"X-Name": quote(result.name), "X-Warning": quote(result.warning)}
            return Response(result.data, media_type="application/zip", headers=about)
        return JSONResponse({"result": result})

    async def upload(self, request: Request) -> Response:
        _length(request, LARGEST_UPLOAD_BYTES)
        name = Path(request.query_params.get("name", ""))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"{file_stem(name.stem) or 'file'}.{file_stem(name.suffix)}")
            with path.open("wb") as file:
                async for chunk in request.stream():
                    file.write(chunk)
            try:
                await run_in_threadpool(self.work.analyse, dict(request.query_params), path)
            except InputError as error:
                raise InputError(str(error).replace(str(path), path.name)) from None
        return JSONResponse({"result": None})

    def report(self, request: Request) -> Response:
        try:
            return FileResponse(self._findings.report(request.path_params["name"]))
        except InputError:
            return Response("There is no such report.", 404)

    def _news(
        self, asked: Message, client: Client, eyes: list[Pictures], scene: ScenePictures
    ) -> Message:
        """All that the page shows. Only the finding, which is large, is not sent again."""
        feed, pictures, world = self._feed, [], None
        (cursor, rows), status = feed.since(int(asked.get("cursor", 0))), feed.status
        for eye in status["eyes"] if status and asked.get("pictures") else ():
            with contextlib.suppress(GazedError):  # an alarm says why
                pictures.append(eyes[eye["id"]].newest(client))
        if status and status.get("scene") and asked.get("scene"):
            with contextlib.suppress(GazedError):
                world = scene.newest(status)
        else:
            scene.close()
        finding, refusal = self._findings.view, feed.refusal
        if finding and finding["made_ns"] == asked.get("finding_ns"):
            finding = {"made_ns": finding["made_ns"]}
        return {
            "now_ns": now_ns(),
            "cursor": cursor,
            "rows": rows,
            "status": status,
            "alarms": [*map(for_the_page, alarms(feed))],
            "pictures": pictures,
            "scene": world,
            "progress": self.work.progress(),
            "calibration": [
                {key: eye[key] for key in ("id", "quality", "checks", "alone")}
                for eye in (feed.calibration or {}).get("eyes", [])
            ],
            "refusal": refusal and [for_the_page(str(refusal.get("reason"))), refusal["heard_ns"]],
            "attempt": self.work.last_attempt(),
            "finding": finding,
        }

    async def live(self, socket: WebSocket) -> None:
        """Nothing is sent unasked."""
        await socket.accept()
        eyes, scene = [Pictures(0), Pictures(1)], ScenePictures(self._connect, self._feed)
        with self._connect(timeout=0.5) as client, contextlib.closing(scene):
            with contextlib.suppress(WebSocketDisconnect):
                async for asked in socket.iter_json():
                    news = await run_in_threadpool(self._news, asked, client, eyes, scene)
                    await socket.send_text(msgspec.json.encode(news, enc_hook=plain).decode())


@contextlib.contextmanager
def console(port: int, http_port: int) -> Iterator[str]:
    """Serves the console of the daemon on `port`, and gives its address."""
    connect = functools.partial(Client, port)
    plotly = FileResponse(str(importlib.resources.files("plotly") / "package_data/plotly.min.js"))
    with contextlib.closing(Feed(connect)) as feed:
        served = _Console(connect, feed)
        routes = [
            *bridge.routes(connect),
            Route("/upload", served.upload, methods=["POST"]),
            Route("/do/{action}", served.act, methods=["POST"]),
            Route("/reports/{name}", served.report),
            Route("/plotly.js", plotly),
            WebSocketRoute("/live", served.live),
            Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
        ]
        handlers = {GazedError: lambda _, e: JSONResponse({"error": for_the_page(str(e))}, 400)}
        app = Starlette(routes=routes, exception_handlers=handlers)
        with contextlib.closing(served.work), web.serving(app, http_port) as address:
            try:
                yield address
            finally:
                served.work.cancel({})

"""Gaze in a web page, which cannot speak ZeroMQ itself. Usage: web_page.py [PORT]"""

import asyncio
import contextlib
import sys
from http import HTTPStatus

from websockets import ConnectionClosed, Origin, Request, Response, ServerConnection, serve

from tracker import AsyncClient

PAGE = """<!doctype html><meta charset="utf-8"><h1 id="gaze">Waiting</h1><script>
new WebSocket(`ws://${location.host}/gaze`).onmessage = ({ data }) => {
  const [x, y] = JSON.parse(data);
  gaze.textContent = `${x.toFixed(1)}°, ${y.toFixed(1)}°`;
};
</script>"""


def page(connection: ServerConnection, request: Request) -> Response | None:
    if request.path != "/gaze":
        response = connection.respond(HTTPStatus.OK, PAGE)
        del response.headers["Content-Type"]
        response.headers["Content-Type"] = "text/html"
        return response
    # Any site that the subject visits could otherwise watch their eyes.
    ours = Origin(f"http://127.0.0.1:{connection.local_address[1]}")
    return (
        None
        if request.headers.get("Origin") == ours
        else connection.respond(HTTPStatus.FORBIDDEN, "")
    )


async def relay(connection: ServerConnection) -> None:
    async with AsyncClient(*map(int, sys.argv[1:])) as client:
        with contextlib.suppress(ConnectionClosed):
            async for gaze in client.gaze(latest=True):
                if gaze.valid:
                    await connection.send(f"[{gaze.x_deg}, {gaze.y_deg}]")


async def main() -> None:
    async with serve(relay, "127.0.0.1", 0, process_request=page) as server:
        print("Open http://{}:{}".format(*next(iter(server.sockets)).getsockname()), flush=True)
        await server.serve_forever()


asyncio.run(main())

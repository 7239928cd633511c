"""A network camera on loopback, which can be hung or unplugged. The tests use it too."""

import contextlib
import itertools
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from tracker.core.clock import SECOND, now_ns, sleep_until

PATH = "/stream?eye=0"


@dataclass
class MjpegCamera:
    jpegs: list[bytes] | Iterator[bytes]  # a list is looped
    fps: int = 100
    chunked: bool = True
    lengths: bool = True
    state: str = "streaming"  # or "hung", or "unplugged"

    def parts(self) -> Iterator[bytes]:
        """The body of a reply, each part when it is due."""
        start_ns = now_ns()
        jpegs = itertools.cycle(self.jpegs) if isinstance(self.jpegs, list) else self.jpegs
        for index, jpeg in enumerate(jpegs, 1):
            if self.state == "unplugged":
                return
            if self.state == "streaming":
                length = f"Content-Length: {len(jpeg)}\r\n" if self.lengths else ""
                part = (
                    f"--frame\r\nContent-Type: image/jpeg\r\n{length}\r\n".encode() + jpeg + b"\r\n"
                )
                yield b"%x\r\n%b\r\n" % (len(part), part) if self.chunked else part
            sleep_until(start_ns + index * SECOND // self.fps)

    def __enter__(self) -> Self:
        camera = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def log_message(self, *_: Any) -> None:
                pass

            def do_GET(self) -> None:
                if self.path != PATH:
                    self.send_error(404)
                    return
                self.close_connection = True
                self.send_response(200)
                self.send_header("Content-Type", "multipart/x-mixed-replace;boundary=frame")
                if camera.chunked:
                    self.send_header("Transfer-Encoding", "chunked")
                with contextlib.suppress(OSError):
                    self.end_headers()
                    self.wfile.writelines(camera.parts())

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}{PATH}"
        threading.Thread(target=self._server.serve_forever, args=(0.1,)).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.state = "unplugged"
        self._server.shutdown()
        self._server.server_close()

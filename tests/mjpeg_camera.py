"""A network camera on loopback, which can be hung, unplugged or made to talk nonsense."""

import contextlib
import itertools
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tracker.clock import SECOND, now_ns, sleep_until


class MjpegCamera:
    def __init__(self, jpegs, fps=100, chunked=True, lengths=True, endless=False):
        self.state = "streaming"  # or "hung", or "unplugged"
        camera = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def log_message(self, *_):
                pass

            def do_GET(self):
                if self.path != "/stream?eye=0":
                    return self.send_error(404)
                self.close_connection = True
                self.send_response(200)
                self.send_header("Content-Type", "multipart/x-mixed-replace;boundary=frame")
                if chunked:
                    self.send_header("Transfer-Encoding", "chunked")
                with contextlib.suppress(OSError):
                    self.end_headers()
                    self.stream()
                return None

            def stream(self):
                start_ns = now_ns()
                for index, jpeg in enumerate(jpegs if endless else itertools.cycle(jpegs), 1):
                    if camera.state == "unplugged":
                        return
                    if camera.state == "streaming":
                        length = f"Content-Length: {len(jpeg)}\r\n" if lengths else ""
                        head = f"--frame\r\nContent-Type: image/jpeg\r\n{length}\r\n"
                        part = head.encode() + jpeg + b"\r\n"
                        self.wfile.write(b"%x\r\n%b\r\n" % (len(part), part) if chunked else part)
                    sleep_until(start_ns + index * SECOND // fps)

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/stream?eye=0"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,)).start()
        return self

    def __exit__(self, *_):
        self.state = "unplugged"
        self._server.shutdown()
        self._server.server_close()

"""Network cameras that send MJPEG over HTTP."""

import collections
import contextlib
import errno
import http.client
import select
import socket
import statistics
from collections.abc import Iterator
from urllib.parse import urlsplit

from firmware_config.rig import Settings
from tracker.core.clock import now_ns
from tracker.core.errors import InputError
from tracker.sources.cameras.device import NO_CONTROLS, STALL_S, Mode, Shot

LARGEST_JPEG_BYTES = 8 * 2**20
LONGEST_LINE, MOST_LINES = 1024, 32  # before a part's picture
STEPS_KEPT = 15  # between frames, for the usual one
END_OF_JPEG = b"\xff\xd9"


@contextlib.contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (http.client.HTTPException, ValueError) as error:
        raise OSError(errno.EPROTO, f"its stream is broken ({type(error).__name__})") from None


class MjpegDevice:
    mode: Mode | None = None
    timestamp_kind = "when the frame's first bytes arrived over the network"

    def __init__(self, url: str) -> None:
        with contextlib.ExitStack() as stack, _as_os_errors():
            address = urlsplit(url)
            connection = http.client.HTTPConnection(address.netloc, timeout=STALL_S)
            stack.callback(connection.close)
            connection.request("GET", address._replace(scheme="", netloc="").geturl() or "/")
            self._socket = stack.enter_context(connection.sock.dup())
            self._stream = stream = stack.enter_context(connection.getresponse())
            kind, boundary = stream.headers.get_content_type(), stream.headers.get_boundary()
            if stream.status != http.HTTPStatus.OK or not boundary:
                raise InputError(
                    f"{url} answers {stream.status} with {kind}, not with MJPEG; "
                    "give the address of the camera's stream"
                )
            self._boundary = b"--" + boundary.removeprefix("--").encode()
            self._resources = stack.pop_all()
        self._last_ns, self._steps_ns = 0, collections.deque[int](maxlen=STEPS_KEPT)

    def _line(self, limit: int) -> bytes:
        if not (line := self._stream.readline(limit)):
            raise ConnectionError(errno.ECONNRESET, "it closed the connection")
        return line

    def _headers(self) -> dict[bytes, bytes]:
        headers: dict[bytes, bytes] = {}
        for _ in range(MOST_LINES):
            line = self._line(LONGEST_LINE).strip()
            if not line and headers:
                return headers
            name, colon, value = line.partition(b":")
            if colon:
                headers[name.lower()] = value
        raise OSError(errno.EPROTO, "its stream is not MJPEG")

    def grab(self) -> Shot:
        with _as_os_errors():
            length, capture_ns = self._headers().get(b"content-length"), now_ns()
            if length is None:
                return self._stamped(self._until_its_end(), capture_ns)
            if not 0 <= int(length) <= LARGEST_JPEG_BYTES:
                raise _too_large()
            return self._stamped(self._stream.read(int(length)), capture_ns)

    def _stamped(self, jpeg: bytes, read_ns: int) -> Shot:
        """One with another already behind it has waited for us, and keeps the camera's rhythm."""
        waiting = select.select([self._socket], [], [], 0)[0]
        half = len(jpeg) // 2 + 1
        if not (waiting and len(self._socket.recv(half, socket.MSG_PEEK)) == half):
            self._steps_ns.append(read_ns - self._last_ns)
        elif len(self._steps_ns) == STEPS_KEPT:
            read_ns = min(read_ns, self._last_ns + statistics.median_high(self._steps_ns))
        self._last_ns = read_ns
        return Shot(jpeg, read_ns)

    def _until_its_end(self) -> bytes:
        """A JPEG of no stated length. Waiting for the next boundary would cost a frame's time."""
        data = bytearray()
        while not (line := self._line(LARGEST_JPEG_BYTES)).startswith(self._boundary):
            data += line
            if len(data) > LARGEST_JPEG_BYTES:
                raise _too_large()
            if line.rstrip(b"\r\n").endswith(END_OF_JPEG):
                break
        return bytes(data.rstrip(b"\r\n"))

    def adjust(self, settings: Settings) -> dict[str, float | None]:
        return NO_CONTROLS

    def close(self) -> None:
        self._resources.close()


def _too_large() -> OSError:
    return OSError(errno.EMSGSIZE, f"it sends frames of over {LARGEST_JPEG_BYTES} bytes")


class Mjpeg:
    def __init__(self, source: str) -> None:
        self._url = source

    def open(self, settings: Settings) -> MjpegDevice:
        return MjpegDevice(self._url)

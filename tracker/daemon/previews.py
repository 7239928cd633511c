"""`frame.eye.<id>` and `video.<id>`: sent from a thread of their own, while someone subscribes."""

import threading
from collections.abc import Callable

import cv2
import zmq

from firmware_config.rig import View
from tracker.core.arrays import Bytes
from tracker.core.frames import Frame
from tracker.daemon.filming import Film
from tracker.stream.budget import Budget
from tracker.stream.messages import encode
from tracker.stream.topics import frame_topic, video_topic

JPEG_QUALITY = 85
IDLE_S = 0.05  # between looks for new subscribers

ENCODERS: dict[str, Callable[[Bytes], Bytes]] = {
    "jpeg": lambda image: cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1],
    "gray": lambda image: image.view(),
    "bgr": lambda image: cv2.cvtColor(image, cv2.COLOR_GRAY2BGR),
}


class Previews:
    def __init__(self, films: list[Film]) -> None:
        self._films, eyes = {film.eye: film for film in films}, [film.eye for film in films]
        self.format = "jpeg"
        self.sent = dict.fromkeys(eyes, 0)
        self.budget = Budget()
        self._offered = dict.fromkeys(eyes, 0)
        self._watched: set[int] = set()
        self._prefixes: set[bytes] = set()
        self._newest: dict[int, tuple[Frame, float]] = {}
        self._wake = threading.Event()
        self._closed = False

    def offer(self, eye: int, frame: Frame, timestamp: float) -> None:
        """Never waits. A frame that has not been encoded yet gives way to this one."""
        if eye in self._watched:
            self._offered[eye] += 1
            self._newest[eye] = frame, timestamp
        if eye in self._watched or self._films[eye].watched:
            self._wake.set()

    def dropped(self, eye: int) -> int:
        return max(self._offered[eye] - self.sent[eye] - (eye in self._newest), 0)

    def close(self) -> None:
        self._closed = True
        self._wake.set()

    def run(self, socket: zmq.Socket[bytes]) -> None:
        """`socket` is an XPUB, which hears what the backbone's subscribers want."""
        while not self._closed:
            self._wake.wait(IDLE_S)
            self._wake.clear()
            self._follow_subscriptions(socket)
            for film in self._films.values():
                while film.frames:
                    self.budget.send(socket, encode(film.take()))
            for eye in list(self._newest):
                frame, timestamp = self._newest.pop(eye)
                if self.budget.has_room():
                    self._send(socket, eye, frame, timestamp)

    def _follow_subscriptions(self, socket: zmq.Socket[bytes]) -> None:
        while socket.poll(0):
            change = socket.recv()
            if change.startswith(b"\x01"):
                self._prefixes.add(change[1:])
            elif change.startswith(b"\x00"):
                self._prefixes.discard(change[1:])
            prefixes = tuple(self._prefixes)
            self._watched = {e for e in self.sent if frame_topic(e).encode().startswith(prefixes)}
            # Video is large and biometric, so it must be asked for by name.
            by_name = tuple(prefix for prefix in prefixes if prefix.startswith(b"video"))
            for eye, film in self._films.items():
                film.watched = video_topic(eye).encode().startswith(by_name)

    def _send(self, socket: zmq.Socket[bytes], eye: int, frame: Frame, timestamp: float) -> None:
        form, (height, width) = self.format, frame.image.shape
        as_sent = frame.jpeg if form == "jpeg" and frame.view == View() else None
        data = as_sent or ENCODERS[form](frame.image)
        header = {
            "topic": frame_topic(eye),
            "width": width,
            "height": height,
            "index": frame.frame_id,
            "timestamp": timestamp,
            "format": form,
            "capture_ns": frame.capture_ns,
        }
        self.sent[eye] += self.budget.send(socket, [*encode(header), data])

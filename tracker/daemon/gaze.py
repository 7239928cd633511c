"""Each pupil turned into gaze, on its eye's own thread, and paired with its fellow's."""

import secrets
import threading
from typing import NamedTuple

import msgpack
import zmq

from calibration.model import EyeModel
from firmware_config.screen import Screen
from tracker.core.clock import MILLISECOND, now_ns
from tracker.core.pupil import Pupil
from tracker.stream import gaze_messages
from tracker.stream.messages import Message

PAIRED_WITHIN = 0.6  # of the slower camera's period
LONGEST_PERIOD_NS = 100 * MILLISECOND


class Mapped(NamedTuple):
    """A model in use. It is swapped whole, between frames."""

    model: EyeModel
    model_id: int


def _send(socket: zmq.Socket[bytes], message: Message) -> None:
    message["publish_ns"] = now_ns()
    payload = msgpack.packb(message)
    socket.send(message["topic"].encode(), zmq.SNDMORE)
    socket.send(payload)


class Gaze:
    def __init__(self, eyes: list[int], screen: Screen | None, socket: zmq.Socket[bytes]) -> None:
        self.screen = screen
        self.in_use: dict[int, Mapped | None] = dict.fromkeys(eyes)
        self._seq = dict.fromkeys(eyes, 0)
        # Whichever eye comes second completes a pair, so pairs have a socket of their own.
        self._pair_socket, self._pair_lock = socket, threading.Lock()
        self._pairs, self._stream_id = 0, secrets.randbits(31)
        self._unpaired: list[Message | None] = [None, None]
        self._last_ns, self._periods_ns = [0, 0], [0, 0]

    def publish(self, socket: zmq.Socket[bytes], flat: Message, pupil: Pupil) -> None:
        eye = flat["id"]
        if not (mapped := self.in_use[eye]):
            return
        look = mapped.model.look(pupil[1:6]) if pupil.valid else None
        solid = gaze_messages.pupil_3d(flat, self._seq[eye], *mapped, look)
        self._seq[eye] += 1
        gaze = gaze_messages.one_eye(solid, look, mapped.model.calibrated, self.screen)
        _send(socket, gaze)
        alone = self._pair(eye, gaze)
        _send(socket, solid)
        if alone and gaze["calibrated"] and self.screen:
            _send(socket, gaze_messages.on_screen(gaze))

    def _pair(self, eye: int, gaze: Message) -> bool:
        """Returns whether the other eye has no gaze to pair with."""
        capture_ns = gaze["capture_ns"]
        with self._pair_lock:
            self._periods_ns[eye] = min(capture_ns - self._last_ns[eye], LONGEST_PERIOD_NS)
            self._last_ns[eye], fellow = capture_ns, self._unpaired[1 - eye]
            period_ns = max(self._periods_ns)
            if not fellow or abs(capture_ns - fellow["capture_ns"]) > PAIRED_WITHIN * period_ns:
                self._unpaired[eye] = gaze
                return capture_ns - self._last_ns[1 - eye] > 3 * period_ns
            self._unpaired = [None, None]
            right, left = (fellow, gaze) if eye else (gaze, fellow)
            both = gaze_messages.both_eyes(right, left, self._pairs, self._stream_id, self.screen)
            self._pairs += 1
            _send(self._pair_socket, both)
            if both["calibrated"] and self.screen:
                _send(self._pair_socket, gaze_messages.on_screen(both))
        return False

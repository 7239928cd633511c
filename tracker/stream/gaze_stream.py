"""Each eye's gaze sent from its own thread, and paired with its fellow's."""

import copy
import secrets
import threading
from collections.abc import Callable
from typing import Any

import zmq

from calibration.model import EyeModel
from firmware_config.screen import Screen
from tracker.core.clock import MILLISECOND, now_ns
from tracker.core.gaze import PAIRED_WITHIN, Gaze
from tracker.stream import sample_messages
from tracker.stream.messages import Message, encode, pack
from tracker.stream.scene_gaze import SceneView
from tracker.stream.schemas import GazeMessage, Pair, PupilMessage, Sample

_MORE = int(zmq.SNDMORE)
LONGEST_PERIOD_NS = 100 * MILLISECOND


Send = Callable[[Sample | Message], None]


def sender(socket: zmq.Socket[bytes]) -> Send:
    """For one thread at a time. It stamps each sample as it goes."""

    send_part: Any = (
        zmq.backend.Socket.send
    )  # pyzmq's wrapper and its enums cost as much as the send

    def send(message: Sample | Message) -> None:
        if isinstance(message, dict):
            socket.send_multipart(encode(message))
            return
        message.publish_ns = now_ns()
        payload = pack(message)
        send_part(socket, message.topic.encode(), _MORE)
        send_part(socket, payload)

    return send


class GazeStream:
    def __init__(self, screen: Screen | None, send_pair: Send) -> None:
        self.screen, self._seq = screen, [0, 0]
        self.scene: SceneView | None = None
        # Whichever eye comes second completes a pair, so pairs have a socket of their own.
        self._send_pair, self._pair_lock = send_pair, threading.Lock()
        self._pairs, self._stream_id = 0, secrets.randbits(31)
        self._unpaired: list[GazeMessage | None] = [None, None]
        self._sent: dict[int, GazeMessage] = {}
        self._last_ns, self._periods_ns = [0, 0], [0, 0]

    def publish(
        self,
        send: Send,
        pupil: PupilMessage,
        gaze: Gaze,
        model: EyeModel,
        model_id: int,
    ) -> Pair:
        """Returns its degrees from between the eyes, or NaN."""
        pupil_3d = sample_messages.pupil_3d(pupil, self._seq[pupil.id], model, model_id, gaze)
        self._seq[pupil.id] += 1
        # A head that is free has no fixed screen before it.
        screen = None if model.centre_mm else self.screen
        message = sent = sample_messages.one_eye(pupil_3d, gaze, model, screen)
        if scene := self.scene:
            scene.one_eye(sent := copy.copy(message), model)
        send(sent)
        alone = self._pair(pupil.id, message, sent, screen)
        send(pupil_3d)
        if alone:
            self._send_surface(send, message, screen)
        return sample_messages.from_between(message, screen)

    def _send_surface(self, send: Send, gaze: GazeMessage, screen: Screen | None) -> None:
        if gaze.calibrated and screen:
            send(sample_messages.on_screen(gaze))

    def _pair(self, eye: int, gaze: GazeMessage, sent: GazeMessage, screen: Screen | None) -> bool:
        """Returns whether the other eye has no gaze to pair with."""
        capture_ns = gaze.capture_ns
        with self._pair_lock:
            self._periods_ns[eye] = min(capture_ns - self._last_ns[eye], LONGEST_PERIOD_NS)
            self._last_ns[eye], fellow = capture_ns, self._unpaired[1 - eye]
            self._sent[eye] = sent
            period_ns = max(self._periods_ns)
            if not fellow or abs(capture_ns - fellow.capture_ns) > PAIRED_WITHIN * period_ns:
                self._unpaired[eye] = gaze
                return capture_ns - self._last_ns[1 - eye] > 3 * period_ns
            self._unpaired = [None, None]
            right, left = (fellow, gaze) if eye else (gaze, fellow)
            both = sample_messages.both_eyes(right, left, self._pairs, self._stream_id, screen)
            if self.scene:
                self.scene.both_eyes(both, (self._sent[0], self._sent[1]))
            self._pairs += 1
            self._send_pair(both)
            self._send_surface(self._send_pair, both, screen)
        return False

"""One eye's loop: read, detect, publish."""

import collections
import secrets
import threading
from typing import NamedTuple

import zmq

from firmware_config.rig import Camera
from tracker.core.clock import SECOND, now_ns
from tracker.core.errors import InputError
from tracker.core.frames import Frame, Source
from tracker.core.pupil import NO_PUPIL
from tracker.daemon.filming import Film
from tracker.daemon.gaze import GazeStream, send
from tracker.daemon.previews import Previews
from tracker.detection.tracker import PupilTracker
from tracker.gaze.estimator import GazeEstimator
from tracker.stream.messages import encode
from tracker.stream.pupil_time import PupilTime
from tracker.stream.sample_messages import pupil_2d

LATENCIES_KEPT = 20_000


class Counts(NamedTuple):
    """Replaced as a whole, so that another thread always sees figures that add up."""

    frames_in: int = 0
    published: int = 0
    valid: int = 0


class EyeLoop:
    def __init__(self, camera: Camera, source: Source, tracker: PupilTracker) -> None:
        self.id, self.camera, self.source, self.tracker = camera.eye, camera, source, tracker
        self.between_frames = threading.Lock()  # hold it to touch `tracker`, `estimator` or `frame`
        self.frame: Frame | None = None
        self.pupil, self.film = NO_PUPIL, Film(self.id)
        self.counts = Counts()
        self.latencies_ns: collections.deque[int] = collections.deque(maxlen=LATENCIES_KEPT)
        self.estimator = GazeEstimator()

    def run(
        self,
        socket: zmq.Socket[bytes],
        time: PupilTime,
        previews: Previews,
        gaze_stream: GazeStream,
        lit: bool,
    ) -> None:
        """Until the source ends or is closed. A rig that is `lit` by us also reports brightness."""
        stream_id = secrets.randbits(31)
        while (frame := self.source.read()) is not None:
            with self.between_frames:
                start_ns = now_ns()
                state = self.tracker.state() if self.film.needs_state() else None
                try:
                    pupil = frame.pupil or self.tracker.detect(frame.image)
                except InputError as error:
                    raise InputError(f"{self.source.name}: {error}") from None
                self.frame, self.pupil = frame, pupil
                gaze = self.estimator.update(pupil, frame.capture_ns / SECOND)
                model, model_id = self.estimator.model, self.estimator.model_id
            _, seq, valid = self.counts
            timestamp = time.at(frame.capture_ns)
            message = pupil_2d(self.id, stream_id, seq, frame, gaze, timestamp)
            message.detect_start_ns = start_ns
            if lit:
                message.brightness = float(frame.image[::16, ::16].mean())
            send(socket, message)
            if model:
                gaze_stream.publish(socket, message, gaze, model, model_id)

            self.counts = Counts(frame.frame_id + 1, seq + 1, valid + pupil.valid)
            self.latencies_ns.append(message.publish_ns - frame.capture_ns)
            for event in frame.events:
                socket.send_multipart(
                    encode({**event, "timestamp": timestamp + event["timestamp"]})
                )
            self.film.offer(frame, message, state)
            previews.offer(self.id, frame, timestamp)

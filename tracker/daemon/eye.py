"""One eye's loop: read, detect, publish."""

import collections
import secrets
import threading
from time import sleep
from typing import NamedTuple

import zmq

from calibration.modeller import Sample
from calibration.observations import Intrinsics
from firmware_config.rig import Camera, Role
from tracker.core.clock import SECOND, now_ns
from tracker.core.errors import InputError
from tracker.core.frames import Frame, Source
from tracker.core.pupil import NO_PUPIL
from tracker.daemon.filming import Film
from tracker.daemon.previews import Previews
from tracker.detection.tracker import PupilTracker
from tracker.gaze.estimator import GazeEstimator
from tracker.stream.gaze_stream import GazeStream, sender
from tracker.stream.pupil_time import PupilTime
from tracker.stream.sample_messages import pupil_2d

LATENCIES_KEPT = 20_000
GIVE_WAY_S = 0.003  # to the other eye and to subscribers, before work that can wait
SAMPLES_KEPT = 2000  # that wait to be sorted into events, as rows of the columns in `event_finding`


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
        self.counts, self.ended = Counts(), False
        self.latencies_ns: collections.deque[int] = collections.deque(maxlen=LATENCIES_KEPT)
        face = camera.settings.role is Role.FACE
        self.estimator = GazeEstimator(
            Intrinsics(0, 0, camera.field_of_view_deg, face, camera.roll_deg)
        )
        self.watched: collections.deque[Sample] | None = None  # in Pupil time, for a calibration
        self.samples = collections.deque[tuple[float, ...]](maxlen=SAMPLES_KEPT)

    def run(
        self,
        socket: zmq.Socket[bytes],
        time: PupilTime,
        previews: Previews,
        gaze_stream: GazeStream,
        lit: bool,
    ) -> None:
        """Until the source ends or is closed. A rig that is `lit` by us also reports brightness."""
        stream_id, pause_s, done_ns = secrets.randbits(31), 0.0, now_ns()
        send = sender(socket)
        while (frame := self.source.read()) is not None:
            with self.between_frames:
                start_ns = now_ns()
                state = self.tracker.state() if self.film.needs_state() else None
                try:
                    pupil = frame.pupil or self.tracker.detect(frame.image)
                except InputError as error:
                    raise InputError(f"{self.source.name}: {error}") from None
                self.frame, self.pupil = frame, pupil
                estimator, time_s = self.estimator, time.speed * frame.capture_ns / SECOND
                gaze = estimator.update(frame.image, pupil, time_s, frame.slip)
                model = None if estimator.problem else estimator.model
                slip, model_id = estimator.slip, estimator.model_id
            _, seq, valid = self.counts
            timestamp = time.at(frame.capture_ns)
            message = pupil_2d(self.id, stream_id, seq, frame, gaze, slip, timestamp)
            message.detect_start_ns = start_ns
            if lit:
                message.brightness = float(frame.image[::16, ::16].mean())
            send(message)
            degrees = (0 * pupil.x,) * 2
            if model:
                degrees = gaze_stream.publish(send, message, gaze, model, model_id)
            flags = bool(model), bool(model and model.calibrated)
            self.samples.append((time_s, *degrees, pupil.confidence, *flags, start_ns / SECOND))

            self.counts = Counts(frame.frame_id + 1, seq + 1, valid + pupil.valid)
            self.latencies_ns.append(message.publish_ns - frame.capture_ns)
            for event in frame.events:
                send({**event, "timestamp": timestamp + event["timestamp"]})
            self.film.offer(frame, message, state)
            previews.offer(self.id, frame, timestamp)
            # Never more than a share of the idle time, so it cannot make the loop fall behind.
            pause_s = min(GIVE_WAY_S, (pause_s + (start_ns - done_ns) / SECOND) / 2)
            if pause_s > GIVE_WAY_S / 4 and estimator.has_work:
                sleep(pause_s)
            with self.between_frames:
                if (watched := self.watched) is not None and pupil.valid:
                    watched.append(estimator.sample_of(pupil, timestamp))
                self.estimator.improve()
            done_ns = now_ns()
        self.ended = True

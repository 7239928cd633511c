"""One eye's loop: read, detect, publish."""

import collections
import secrets
import threading
from typing import NamedTuple

import msgpack
import zmq

from firmware_config.rig import Camera
from tracker.core.clock import now_ns
from tracker.core.errors import InputError
from tracker.core.frames import Frame, Source
from tracker.core.pupil import NO_PUPIL, Pupil
from tracker.daemon.filming import Film
from tracker.daemon.gaze import Gaze
from tracker.daemon.previews import Previews
from tracker.detection.tracker import PupilTracker
from tracker.stream.messages import encode, pupil_message, pupil_topic
from tracker.stream.pupil_time import PupilTime

LATENCIES_KEPT = 20_000
UNMODELLED_KEPT = 1000  # samples that wait for the modelling process


class Counts(NamedTuple):
    """Replaced as a whole, so that another thread always sees figures that add up."""

    frames_in: int = 0
    published: int = 0
    valid: int = 0


class Eye:
    def __init__(self, camera: Camera, source: Source, tracker: PupilTracker) -> None:
        self.id, self.camera, self.source, self.tracker = camera.eye, camera, source, tracker
        self.between_frames = threading.Lock()  # hold it to touch `tracker` or `frame`
        self.frame: Frame | None = None
        self.pupil, self.film = NO_PUPIL, Film(self.id)
        self.counts = Counts()
        self.latencies_ns: collections.deque[int] = collections.deque(maxlen=LATENCIES_KEPT)
        self.unmodelled = collections.deque[tuple[int, Pupil]](maxlen=UNMODELLED_KEPT)

    def run(
        self, socket: zmq.Socket[bytes], time: PupilTime, previews: Previews, gaze: Gaze, lit: bool
    ) -> None:
        """Until the source ends or is closed. A rig that is `lit` by us also reports brightness."""
        topic, pack = pupil_topic(self.id).encode(), msgpack.Packer().pack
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
            _, seq, valid = self.counts
            timestamp = time.at(frame.capture_ns)
            message = pupil_message(self.id, seq, frame, pupil, timestamp)
            if lit:
                message["brightness"] = float(frame.image[::16, ::16].mean())
            message.update(stream_id=stream_id, detect_start_ns=start_ns, publish_ns=now_ns())
            payload = pack(message)
            socket.send(topic, zmq.SNDMORE)
            socket.send(payload)
            gaze.publish(socket, message, pupil)
            self.unmodelled.append((frame.capture_ns, pupil))
            self.counts = Counts(frame.frame_id + 1, seq + 1, valid + pupil.valid)
            self.latencies_ns.append(message["publish_ns"] - frame.capture_ns)
            for event in frame.events:
                socket.send_multipart(
                    encode({**event, "timestamp": timestamp + event["timestamp"]})
                )
            self.film.offer(frame, message, state)
            previews.offer(self.id, frame, timestamp)

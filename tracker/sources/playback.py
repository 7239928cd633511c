"""A recording as input: its video to be tracked again, or its samples to be replayed."""

import collections
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from calibration.slippage import Slip
from firmware_config.rig import View
from tracker.core.arrays import Bytes
from tracker.core.clock import MILLISECOND, SECOND, now_ns, sleep_until
from tracker.core.errors import InputError
from tracker.core.eyes import EYES
from tracker.core.frames import Frame
from tracker.recording import video
from tracker.recording.cameras import first_samples, first_status, recorded_eyes
from tracker.recording.reader import Payload, RecordingFile
from tracker.recording.tables import number
from tracker.sources.ahead import ReadAhead
from tracker.sources.cameras.jpeg import decode_jpeg
from tracker.sources.footage import Picture
from tracker.sources.paced import LONGEST_NAP_NS, Timeline
from tracker.sources.views import apply_view
from tracker.stream.messages import Message, decode
from tracker.stream.schemas import PupilMessage
from tracker.stream.topics import ANNOTATION, TARGET, parse, pupil_topic, video_topic

SAMPLES_AHEAD = 50  # a frame reaches the file a little after its sample
LONGEST_PAUSE_NS = 2 * SECOND


def recorded_image(message: Message) -> Bytes | None:
    if message["format"] == video.PACKED:
        return video.unpacked(message)
    image = decode_jpeg(message["data"])
    return None if image is None else apply_view(image, View(**message["view"]), "the recording")


class RecordedVideo:
    """One eye's frames, with the tracker's state wherever it was stored."""

    fps: float | None = None
    claimed_frames: int | None = None
    start_s: float | None = None

    def __init__(self, path: Path, eye: int | None) -> None:
        self.path = path
        eyes = recorded_eyes(path) if eye is None else [eye]
        self._file = RecordingFile(path, (video_topic(eyes[0]),))
        if next(iter(self._file), None) is None:
            raise InputError(
                f"{path} holds no video of that eye; record with --video, or export it"
            )
        if len(eyes) > 1:
            raise InputError(f"{path} holds both eyes; choose one with --eye {' or '.join(EYES)}")

    def __iter__(self) -> Iterator[Picture]:
        start_ns, speed = None, first_status(self.path).speed
        for _, message, _ in self._file:
            if "stream_id" not in message:
                continue  # another program's
            start_ns = start_ns or message["capture_ns"]
            time_s = speed * (message["capture_ns"] - start_ns) / SECOND
            yield Picture(recorded_image(message), time_s, message["state"])


class ReplaySource:
    """One eye's stored samples at their stored pace. With no video, its frames are black."""

    timestamp_kind = "the moment the recorded sample fell due again"
    problem = None

    def __init__(self, path: Path, eye: int, loop: bool, timeline: Timeline, speed: float) -> None:
        self.name, self._timeline, self._closed = str(path), timeline, False
        first, self._haste = first_samples(path), speed / first_status(path).speed
        own = [sample for sample in first if sample.id == eye]
        if not own:
            raise InputError(f"{path} holds no samples of the {EYES[eye]} eye")
        gaps = np.diff([sample.capture_ns for sample in own])
        self.fps: float | None = (
            self._haste * SECOND / float(np.median(gaps)) if len(gaps) else None
        )
        self._eye, self._carries_events = eye, eye == min(sample.id for sample in first)
        self._frames = ReadAhead(self._laps(path, loop), SAMPLES_AHEAD // 2)

    def _laps(self, path: Path, loop: bool) -> Iterator[Frame]:
        """Frames whose `capture_ns` counts from 0, with the long pauses of a restart cut short."""
        wanted = pupil_topic(0), pupil_topic(1), video_topic(self._eye), ANNOTATION, TARGET
        clock_ns, frame_id, blank = 0, -1, np.zeros((480, 640), np.uint8)
        while True:
            last_ns, last_id, events = None, None, list[Message]()
            for message, picture in with_pictures(RecordingFile(path, wanted).payloads()):
                if isinstance(message, dict):
                    events += [message] * self._carries_events
                    continue
                # Both eyes' samples move the clock, so that the two replays keep in step.
                step_ns = message.capture_ns - last_ns if last_ns else 10 * MILLISECOND
                clock_ns += step_ns if abs(step_ns) < LONGEST_PAUSE_NS else LONGEST_PAUSE_NS
                last_ns = message.capture_ns
                if message.id != self._eye:
                    continue
                frame_id += max(message.frame_id - (last_id or message.frame_id), 1)
                last_id, size = message.frame_id, message.picture()
                if size and blank.shape != size[::-1]:
                    blank = np.zeros(size[::-1], np.uint8)
                image = recorded_image(picture) if picture else None
                yield Frame(
                    blank if image is None else image,
                    frame_id,
                    clock_ns,
                    pupil=message.pupil(),
                    slip=message.slip and Slip.of(*message.slip),
                    events=tuple(_relative(event, message.timestamp) for event in events),
                )
                events = []
            if not loop or last_id is None:
                return

    def read(self) -> Frame | None:
        for frame in self._frames:
            due_ns = self._timeline.start_ns + round(frame.capture_ns / self._haste)
            while due_ns > now_ns() and not self._closed:
                sleep_until(min(due_ns, now_ns() + LONGEST_NAP_NS))
            return frame._replace(capture_ns=due_ns)
        return None

    def wait_until_ready(self) -> None:
        self._frames.wait_until_full()

    def details(self) -> dict[str, Any]:
        return {}

    def adjust(self, **changes: float) -> dict[str, float | None]:
        raise InputError(f"{self.name} is a recording, so it has no exposure or gain")

    def close(self) -> None:
        self._closed = True
        self._frames.close()


def with_pictures(
    payloads: Iterable[Payload],
) -> Iterator[tuple[PupilMessage | Message, Message | None]]:
    """Each sample with its video frame, if that was kept; and the other messages among them."""
    waiting: collections.deque[PupilMessage | Message] = collections.deque()
    pictures: dict[int, Message] = {}

    def oldest() -> tuple[PupilMessage | Message, Message | None]:
        message = waiting.popleft()
        return message, None if isinstance(message, dict) else pictures.get(message.capture_ns)

    for topic, payload, _ in payloads:
        if topic.startswith("pupil."):
            waiting.extend(filter(None, [parse(topic, payload)]))
        elif (message := decode(payload)) and not topic.startswith("video."):
            waiting.append({**message, "topic": topic})
        elif message and "stream_id" in message:
            pictures[message["capture_ns"]] = message
            if len(pictures) > 2 * SAMPLES_AHEAD:
                del pictures[next(iter(pictures))]
        if len(waiting) > SAMPLES_AHEAD:
            yield oldest()
    while waiting:
        yield oldest()


def _relative(event: Message, sample_timestamp: float) -> Message:
    stamp = number(event.get("timestamp"))
    return {**event, "timestamp": 0.0 if stamp is None else stamp - sample_timestamp}

"""A recording as input: its video to be tracked again, or its samples to be replayed."""

import collections
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from firmware_config.rig import Camera, Settings, View
from tracker.core.arrays import Bytes
from tracker.core.clock import MILLISECOND, SECOND, now_ns, sleep_until
from tracker.core.errors import InputError
from tracker.core.eyes import EYES
from tracker.core.frames import Frame
from tracker.core.pupil import Pupil
from tracker.recording import video
from tracker.recording.reader import RecordingFile
from tracker.sources.ahead import ReadAhead
from tracker.sources.cameras.jpeg import decode_jpeg
from tracker.sources.files import Picture
from tracker.sources.paced import LONGEST_NAP_NS, Timeline
from tracker.sources.views import apply_view
from tracker.stream.messages import METHOD, STATUS, Message, pupil_sample, pupil_topic, video_topic

SAMPLES_AHEAD = 50  # a frame reaches the file a little after its sample
LONGEST_PAUSE_NS = 2 * SECOND


def _image(message: Message) -> Bytes | None:
    if message["format"] == video.PACKED:
        return video.unpacked(message)
    image = decode_jpeg(message["data"])
    return None if image is None else apply_view(image, View(**message["view"]), "the recording")


class RecordedVideo:
    """One eye's frames, with the tracker's state wherever it was stored."""

    fps: float | None = None
    claimed_frames: int | None = None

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
        start_ns = None
        for _, message, _ in self._file:
            start_ns = start_ns or message["capture_ns"]
            time_s = (message["capture_ns"] - start_ns) / SECOND
            yield Picture(_image(message), time_s, message["state"])


def _first_samples(path: Path) -> list[Message]:
    ours = (
        e.message for e in RecordingFile(path, ("pupil.",)) if e.message.get("method") == METHOD
    )
    if not (samples := list(itertools.islice(ours, 400))):
        raise InputError(f"{path} is empty or damaged: it holds no samples")
    return samples


def recorded_eyes(path: Path) -> list[int]:
    return sorted({sample["id"] for sample in _first_samples(path)})


def recorded_cameras(path: Path) -> tuple[Camera, ...]:
    """As they were mounted, so that the eye models come out as they did."""
    status = next((entry.message for entry in RecordingFile(path, (STATUS,))), {})
    told = collections.defaultdict(dict, {eye["id"]: eye for eye in status.get("eyes", ())})
    return tuple(
        Camera(
            eye,
            str(path),
            settings=Settings(face=told[eye].get("face", False)),
            roll_deg=told[eye].get("roll_deg", 0.0),
            field_of_view_deg=told[eye].get("field_of_view_deg"),
        )
        for eye in recorded_eyes(path)
    )


class ReplaySource:
    """One eye's stored samples at their stored pace. With no video, its frames are black."""

    timestamp_kind = "the moment the recorded sample fell due again"
    problem = None

    def __init__(self, path: Path, eye: int, loop: bool, timeline: Timeline) -> None:
        self.name, self._timeline, self._closed = str(path), timeline, False
        first = _first_samples(path)
        own = [sample for sample in first if sample["id"] == eye]
        if not own:
            raise InputError(f"{path} holds no samples of the {EYES[eye]} eye")
        gaps = np.diff([sample["capture_ns"] for sample in own])
        self.fps: float | None = SECOND / float(np.median(gaps)) if len(gaps) else None
        self._eye, self._carries_events = eye, eye == min(sample["id"] for sample in first)
        self._frames = ReadAhead(self._laps(path, loop), SAMPLES_AHEAD // 2)

    def _laps(self, path: Path, loop: bool) -> Iterator[Frame]:
        """Frames whose `capture_ns` counts from 0, with the long pauses of a restart cut short."""
        file = RecordingFile(path, ("pupil.", video_topic(self._eye), "annotation", "target"))
        clock_ns, frame_id, blank = 0, -1, np.zeros((480, 640), np.uint8)
        while True:
            last_ns, last_id, events = None, None, []
            for topic, message, picture in _with_pictures(file):
                if not topic.startswith("pupil."):
                    events += [{**message, "topic": topic}] * self._carries_events
                elif message.get("method") == METHOD:
                    # Both eyes' samples move the clock, so that the two replays keep in step.
                    step_ns = message["capture_ns"] - last_ns if last_ns else 10 * MILLISECOND
                    clock_ns += step_ns if abs(step_ns) < LONGEST_PAUSE_NS else LONGEST_PAUSE_NS
                    last_ns = message["capture_ns"]
                    if topic != pupil_topic(self._eye):
                        continue
                    frame_id += max(message["frame_id"] - (last_id or message["frame_id"]), 1)
                    last_id, blank = message["frame_id"], _blank_like(message, blank)
                    image = _image(picture) if picture else None
                    yield Frame(
                        blank if image is None else image,
                        frame_id,
                        clock_ns,
                        pupil=_pupil(message),
                        events=tuple(_relative(event, message) for event in events),
                    )
                    events = []
            if not loop or last_id is None:
                return

    def read(self) -> Frame | None:
        for frame in self._frames:
            due_ns = self._timeline.start_ns + frame.capture_ns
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


def _with_pictures(file: RecordingFile) -> Iterator[tuple[str, Message, Message | None]]:
    waiting: collections.deque[tuple[str, Message]] = collections.deque()
    pictures: dict[int, Message] = {}
    for entry in itertools.chain(file, [None]):
        if entry and entry.topic.startswith("video."):
            pictures[entry.message["capture_ns"]] = entry.message
            if len(pictures) > 2 * SAMPLES_AHEAD:
                del pictures[next(iter(pictures))]
        elif entry:
            waiting.append(entry[:2])
        while len(waiting) > (SAMPLES_AHEAD if entry else 0):
            topic, message = waiting.popleft()
            yield (
                topic,
                message,
                pictures.get(message.get("capture_ns", 0)) if "seq" in message else None,
            )


def _pupil(message: Message) -> Pupil:
    sample = pupil_sample(message, 0, 0)
    return Pupil(*(getattr(sample, name) for name in Pupil._fields))._replace(
        bright=bool(sample.bright)
    )


def _blank_like(message: Message, blank: Bytes) -> Bytes:
    """A black frame of the size that a sample's two kinds of position imply."""
    (x, y), (norm_x, norm_y) = message["ellipse"]["center"], message["norm_pos"]
    if min(x, y) < 1:
        return blank
    shape = round(y / (1 - norm_y)), round(x / norm_x)
    return blank if blank.shape == shape else np.zeros(shape, np.uint8)


def _relative(event: Message, sample: Message) -> Message:
    stamp = event.get("timestamp")
    return {
        **event,
        "timestamp": stamp - sample["timestamp"] if type(stamp) in (int, float) else 0.0,
    }

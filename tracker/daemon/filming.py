"""`video.<id>`: each tracked frame with what it takes to track it again, while someone records."""

import collections
from dataclasses import asdict
from typing import Any

from tracker.core.frames import Frame
from tracker.stream.messages import Message
from tracker.stream.schemas import Sample
from tracker.stream.topics import video_topic

FRAMES_QUEUED = 32
STATE_EVERY = 100  # frames, so that one lost frame spoils little


class Film:
    """One eye's frames, waiting for the preview thread."""

    def __init__(self, eye: int) -> None:
        self.eye, self.watched = eye, False
        self.frames: collections.deque[tuple[Frame, Message]] = collections.deque(
            maxlen=FRAMES_QUEUED
        )
        self._state_due, self._rolling = 0, False

    def break_chain(self) -> None:
        """The next frame must carry the tracker's state."""
        self._state_due = 0

    def needs_state(self) -> bool:
        """Call before each frame is tracked."""
        self._rolling = self.watched  # which another thread may change before `offer`
        self._state_due = self._state_due - 1 if self._rolling else 0
        if self._state_due >= 0:
            return False
        self._state_due = STATE_EVERY - 1
        return True

    def offer(self, frame: Frame, sample: Sample, state: dict[str, Any] | None) -> None:
        if self._rolling:
            shared = ("seq", "stream_id", "frame_id", "capture_ns", "timestamp")
            self.frames.append(
                (frame, {name: getattr(sample, name) for name in shared} | {"state": state})
            )

    def take(self) -> Message:
        frame, header = self.frames.popleft()
        height, width = frame.image.shape
        picture: Message = {"format": "gray", "data": frame.image.tobytes()}
        if frame.jpeg:
            picture = {"format": "jpeg", "data": frame.jpeg, "view": asdict(frame.view)}
        return {
            "topic": video_topic(self.eye),
            "width": width,
            "height": height,
            **header,
            **picture,
        }

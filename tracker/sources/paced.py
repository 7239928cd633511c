"""Stored or rendered frames, handed out on time as a camera would."""

import threading
from collections.abc import Iterable
from typing import Any

from tracker.core.arrays import Bytes
from tracker.core.clock import MILLISECOND, SECOND, now_ns, sleep_until
from tracker.core.errors import InputError
from tracker.core.frames import Frame
from tracker.sources.ahead import ReadAhead

FRAMES_AHEAD = 24
LONGEST_NAP_NS = 100 * MILLISECOND  # between looks at whether the source was closed
QUIET_NS = 2_500_000
SLIP_AFTER_NS = 10 * MILLISECOND


class Timeline:
    """When frame 0 fell due. Two eyes share one, so they stay in step."""

    def __init__(self) -> None:
        self._start_ns: int | None = None
        self._lock = threading.Lock()

    @property
    def start_ns(self) -> int:
        with self._lock:
            self._start_ns = self._start_ns or now_ns()
            return self._start_ns

    def postpone(self, start_ns: int) -> None:
        with self._lock:
            self._start_ns = max(self._start_ns or 0, start_ns)


class PacedSource:
    """If the reader is slow, frames are dropped. If `images` is slow, the timeline slips."""

    timestamp_kind = "the moment the frame fell due"
    problem = None

    def __init__(
        self,
        name: str,
        images: Iterable[Bytes | None],
        fps: float,
        timeline: Timeline,
        ahead: int = FRAMES_AHEAD,
    ) -> None:
        self.name, self._rate, self._timeline = name, fps, timeline
        self.fps: float | None = fps
        self._images = ReadAhead(enumerate(images), ahead)
        self._closed = False
        self._quiet_until_ns = 0

    def details(self) -> dict[str, Any]:
        return {}

    def adjust(self, **changes: float) -> dict[str, float | None]:
        raise InputError(f"{self.name} is not a camera, so it has no exposure or gain")

    def wait_until_ready(self) -> None:
        self._images.wait_until_full()

    def _offset_ns(self, frame_id: int) -> int:
        return round(frame_id * SECOND / self._rate)

    def _due_ns(self, frame_id: int) -> int:
        return self._timeline.start_ns + self._offset_ns(frame_id)

    def read(self) -> Frame | None:
        # Taking an image sets the next one decoding. Let the last sample reach subscribers first.
        sleep_until(self._quiet_until_ns)
        for frame_id, image in self._images:
            while (due_ns := self._due_ns(frame_id)) > now_ns() and not self._closed:
                sleep_until(min(due_ns, now_ns() + LONGEST_NAP_NS))
            next_overdue_ns = now_ns() - self._due_ns(frame_id + 1)
            if image is None or self._closed or (next_overdue_ns >= 0 and len(self._images)):
                continue
            if next_overdue_ns > SLIP_AFTER_NS:
                self._timeline.postpone(now_ns() - self._offset_ns(frame_id + 1))
            self._quiet_until_ns = due_ns + min(self._offset_ns(1) // 3, QUIET_NS)
            return Frame(image, frame_id, due_ns)
        return None

    def close(self) -> None:
        self._closed = True
        self._images.close()

"""Stored or rendered frames, handed out on time as a camera would."""

import math
import threading
from collections.abc import Iterable
from typing import Any

from tracker.core.arrays import Bytes
from tracker.core.children import CONTEXT
from tracker.core.clock import MILLISECOND, SECOND, now_ns, sleep_until
from tracker.core.errors import InputError
from tracker.core.frames import OLDEST_NS, Frame
from tracker.sources.ahead import ReadAhead

FRAMES_AHEAD = 24
LONGEST_NAP_NS = 100 * MILLISECOND  # between looks at whether the source was closed
REFILLS_HZ = 125  # at most, since waking a thread costs as much as tracking a frame
QUIET_NS = 2_500_000
SLIP_AFTER_NS = 10 * MILLISECOND


Timed = tuple[Bytes | None, float]  # an image, and the seconds until the next


class Timeline:
    """When frame 0 fell due. All cameras share one, so they stay in step, in any process."""

    def __init__(self) -> None:
        self._start_ns, self._lock = CONTEXT.RawValue("q", 0), threading.Lock()

    def __getstate__(self) -> Any:
        return self._start_ns

    def __setstate__(self, start_ns: Any) -> None:
        self._start_ns, self._lock = start_ns, threading.Lock()

    @property
    def begun(self) -> bool:
        return bool(self._start_ns.value)

    @property
    def start_ns(self) -> int:
        with self._lock:
            self._start_ns.value = self._start_ns.value or now_ns()
            return self._start_ns.value

    def postpone(self, start_ns: int) -> None:
        with self._lock:
            self._start_ns.value = max(self._start_ns.value, start_ns)


class PacedSource:
    """A slow reader loses the frames that grow too old. If `images` is slow, the timeline slips."""

    timestamp_kind = "the moment the frame fell due"
    problem = None

    def __init__(
        self,
        name: str,
        images: Iterable[Timed],
        fps: float,
        timeline: Timeline,
        ahead: int = FRAMES_AHEAD,
        oldest_ns: int = OLDEST_NS,
    ) -> None:
        self.name, self._timeline, self._next_s = name, timeline, 0.0
        self.fps: float | None = fps
        self._images = ReadAhead(
            enumerate(images), ahead, min(math.ceil(fps / REFILLS_HZ), (ahead + 1) // 2)
        )
        self._closed, self._oldest_ns = False, oldest_ns
        self._quiet_until_ns = 0

    def details(self) -> dict[str, Any]:
        return {}

    def adjust(self, **changes: float) -> dict[str, float | None]:
        raise InputError(f"{self.name} is not a camera, so it has no exposure or gain")

    def wait_until_ready(self) -> None:
        self._images.wait_until_full()

    def _due_ns(self, offset_s: float) -> int:
        return self._timeline.start_ns + round(offset_s * SECOND)

    def read(self) -> Frame | None:
        # Taking an image sets the next one decoding. Let the last sample reach subscribers first.
        sleep_until(self._quiet_until_ns)
        for frame_id, (image, lasts_s) in self._images:
            offset_s, self._next_s = self._next_s, self._next_s + lasts_s
            while (due_ns := self._due_ns(offset_s)) > now_ns() and not self._closed:
                sleep_until(min(due_ns, now_ns() + LONGEST_NAP_NS))
            next_overdue_ns = now_ns() - self._due_ns(self._next_s)
            too_old = next_overdue_ns >= 0 and now_ns() - due_ns > self._oldest_ns
            if image is None or self._closed or (too_old and len(self._images)):
                continue
            if next_overdue_ns > SLIP_AFTER_NS and not len(self._images):
                self._timeline.postpone(now_ns() - round(self._next_s * SECOND))
            self._quiet_until_ns = due_ns + min(round(lasts_s * SECOND / 3), QUIET_NS)
            return Frame(image, frame_id, due_ns)
        return None

    def close(self) -> None:
        self._closed = True
        self._images.close()

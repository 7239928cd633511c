"""The `status` message: rates, drops and latency."""

import os
from collections.abc import Callable

from firmware_config.illuminator import Illuminator
from firmware_config.rig import Role
from tracker.core.clock import SECOND, now_ns, percentiles_ms
from tracker.core.version import VERSION
from tracker.daemon.eye import Counts, EyeLoop
from tracker.daemon.previews import Previews
from tracker.daemon.subject import Subject
from tracker.stream.messages import Message
from tracker.stream.pupil_time import PupilTime
from tracker.stream.topics import STATUS


class Health:
    def __init__(
        self,
        eyes: list[EyeLoop],
        previews: Previews,
        time: PupilTime,
        illuminator: Illuminator | None,
        rig: str,
        subject: Subject,
        more: Callable[[], Message],
    ) -> None:
        """`more` gives the fields that other parts of the daemon add."""
        self._illuminator, self._rig, self._subject = illuminator, rig, subject
        self._eyes, self._previews, self._time = eyes, previews, time
        self._more = more
        self._started_ns = self._measured_ns = now_ns()
        self._before = {eye.id: Counts() for eye in eyes}
        unmeasured = {"fps": None, "valid_share": None, "latency_ms": None}
        self._rates: dict[int, Message] = {eye.id: unmeasured for eye in eyes}

    def measure(self) -> None:
        """Take the rates and latencies since the last call."""
        elapsed_s, self._measured_ns = (now_ns() - self._measured_ns) / SECOND, now_ns()
        for eye in self._eyes:
            before, counts = self._before[eye.id], eye.counts
            self._before[eye.id] = counts
            published = counts.published - before.published
            latencies = [eye.latencies_ns.popleft() for _ in range(len(eye.latencies_ns))]
            self._rates[eye.id] = {
                "fps": published / elapsed_s,
                "valid_share": (counts.valid - before.valid) / published if published else None,
                "latency_ms": percentiles_ms(latencies),
            }

    def status(self) -> Message:
        light, screen = self._illuminator, self._subject.gaze.screen
        return {
            "topic": STATUS,
            "timestamp": self._time.now(),
            "version": VERSION,
            "rig": self._rig,
            "speed": self._time.speed,
            "subject": self._subject.id,
            "subject_since_ns": self._subject.since_ns,
            "screen": screen and screen._asdict(),
            **self._more(),
            "pid": os.getpid(),
            "uptime_s": (now_ns() - self._started_ns) / SECOND,
            "preview_queued_bytes": self._previews.budget.queued_bytes,
            "illuminator": light and {**light.levels, "problem": light.problem},
            "eyes": [self._eye_status(eye) for eye in self._eyes],
        }

    def _eye_status(self, eye: EyeLoop) -> Message:
        counts = eye.counts
        height, width = eye.frame.image.shape if eye.frame else (None, None)
        return {
            "id": eye.id,
            "source": eye.source.name,
            "timestamp_kind": eye.source.timestamp_kind,
            "width": width,
            "height": height,
            "roll_deg": eye.camera.roll_deg,
            "field_of_view_deg": eye.camera.field_of_view_deg,
            "face": eye.camera.settings.role is Role.FACE,
            "backend": eye.tracker.backend.name,
            "backend_note": eye.tracker.backend.note,
            "fps_asked": eye.source.fps,
            "problem": eye.source.problem,
            "ended": eye.ended,
            **eye.source.details(),
            **self._subject.status(eye.id),
            **self._rates[eye.id],
            "frames_in": counts.frames_in,
            "published": counts.published,
            "dropped": counts.frames_in - counts.published,
            "previews_sent": self._previews.sent[eye.id],
            "previews_dropped": self._previews.dropped(eye.id),
        }

"""Pupil time: seconds on the host clock, from an epoch that clients may set."""

from tracker.core.clock import SECOND, now_ns


class PupilTime:
    def __init__(self, speed: float = 1.0) -> None:
        self.speed = speed  # of a replay, whose seconds these are
        self._anchor = (0, 0.0)  # a host time and its Pupil time, swapped as one

    def at(self, host_ns: int) -> float:
        anchor_ns, anchor_s = self._anchor
        return anchor_s + self.speed * (host_ns - anchor_ns) / SECOND

    def now(self) -> float:
        return self.at(now_ns())

    def set(self, seconds: float) -> None:
        self._anchor = (now_ns(), seconds)

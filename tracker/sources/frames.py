"""What every source gives the daemon."""

from typing import NamedTuple, Protocol

from tracker.arrays import Bytes


class Frame(NamedTuple):
    image: Bytes  # grey, and the receiver's to keep
    frame_id: int  # counts the source's frames from 0, so a gap is a drop
    capture_ns: int


class Source(Protocol):
    name: str
    fps: float  # the rate asked for
    timestamp_kind: str  # what `capture_ns` marks, in words

    def read(self) -> Frame | None:
        """Wait for a frame and return the newest; None once the source has ended or is closed."""

    def close(self) -> None:
        """Stop. May be called from another thread than the reader's."""

"""What every source gives the daemon."""

from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from firmware_config.rig import View
from tracker.core.arrays import Bytes
from tracker.core.pupil import Pupil

if TYPE_CHECKING:
    from calibration.slippage import Slip


OLDEST_NS = 100_000_000  # an eye's loop that has fallen behind catches up on frames up to this old


class Frame(NamedTuple):
    image: Bytes  # grey, or BGR if its camera's role is in colour; the receiver's to keep
    frame_id: int  # counts the source's frames from 0, so a gap is a drop
    capture_ns: int
    jpeg: bytes | None = None  # as the camera sent it
    view: View = View()  # how `image` was made from `jpeg`
    # A replay's frames come tracked, and with the events stamped relative to them.
    pupil: Pupil | None = None
    slip: "Slip | None" = None
    events: tuple[dict[str, Any], ...] = ()


def unfilmed(width: int, height: int) -> Bytes:
    """A black picture that takes no memory, for a stored sample that has none."""
    return np.broadcast_to(np.uint8(0), (height, width))


def is_filmed(image: Bytes) -> bool:
    return any(image.strides)


class Source(Protocol):
    name: str

    @property
    def fps(self) -> float | None:
        """The rate asked for, if any."""

    @property
    def timestamp_kind(self) -> str:
        """What `capture_ns` marks, in words."""

    @property
    def problem(self) -> str | None:
        """Why no frames are coming, while none are."""

    def details(self) -> dict[str, Any]:
        """A camera's mode and controls, for `status`."""

    def adjust(self, **changes: float) -> dict[str, float | None]:
        """Change exposure or gain, and return both as the camera reports them."""

    def wait_until_ready(self) -> None: ...

    def read(self) -> Frame | None:
        """The next frame that is not too old; None once the source has ended or is closed."""

    def close(self) -> None:
        """Stop. May be called from another thread than the reader's."""

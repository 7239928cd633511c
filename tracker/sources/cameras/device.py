"""What every kind of camera has in common."""

import math
from typing import NamedTuple, Protocol

from firmware_config.rig import Role, Settings
from tracker.core.arrays import Bytes
from tracker.core.errors import InputError

WANTED = {  # the rate and size that each role aims for
    Role.EYE: (100.0, (640, 480)),
    Role.FACE: (30.0, (1280, 720)),
    Role.SCENE: (30.0, (1280, 720)),
}
USUAL_EXPOSURE_MS = 5.0  # short enough to freeze a saccade
FORMATS = ("GREY", "Y16", "YUYV", "MJPG")  # quickest to turn grey first
NO_CONTROLS: dict[str, float | None] = {"exposure_ms": None, "gain": None}
STALL_S = 1.0  # without a frame, after which a camera is opened afresh


class Mode(NamedTuple):
    format: str
    width: int
    height: int
    fps: float

    def __str__(self) -> str:
        return f"{self.format} {self.width}x{self.height} at {self.fps:g} fps"


class UsbCamera(NamedTuple):
    """A camera that is plugged in."""

    node: str  # may change when it is plugged in again
    name: str
    port: str
    serial: str | None
    modes: tuple[Mode, ...] = ()
    problem: str | None = None


class Shot(NamedTuple):
    picture: Bytes | bytes | None  # grey or BGR pixels, a JPEG, or None if it arrived damaged
    capture_ns: int
    sequence: int | None = None  # the driver's count, which may wrap or start again


class Device(Protocol):
    """An open, streaming camera. Any call raises OSError once it is gone."""

    mode: Mode | None
    timestamp_kind: str

    def grab(self) -> Shot:
        """The next frame. Raises TimeoutError after about STALL_S."""

    def adjust(self, settings: Settings) -> dict[str, float | None]:
        """Set exposure and gain, and return them as the camera then reports them."""

    def close(self) -> None: ...


class Scheme(Protocol):
    """A kind of camera. It is made once for a source, such as `basler:123`."""

    def __init__(self, source: str) -> None: ...

    def open(self, settings: Settings) -> Device:
        """Called again whenever the camera is lost. Raises OSError while it is not there."""


def wanted(settings: Settings) -> tuple[float, tuple[int, int]]:
    """The rate and the size to aim for."""
    fps, size = WANTED[settings.role]
    return settings.fps or fps, settings.size or size


def is_automatic(settings: Settings) -> bool:
    """A room's light changes, which an illuminator's does not."""
    return settings.role is not Role.EYE and not settings.exposure_ms


def exposure_ms(settings: Settings, fps: float) -> float:
    return settings.exposure_ms or min(USUAL_EXPOSURE_MS, 500 / fps)


def ranked_modes(camera: UsbCamera, settings: Settings) -> list[Mode]:
    """The usable modes, best first: fast enough, then near the wanted size, then cheap."""
    fps, size = wanted(settings)
    usable = [mode for mode in camera.modes if mode.format in FORMATS]
    usable = [
        mode
        for mode in usable
        if settings.size in (None, (mode.width, mode.height))
        and mode.fps >= 0.99 * (settings.fps or 0)
    ]
    if not usable:
        raise InputError(
            f"{camera.node} has no {', '.join(FORMATS)} mode of that size and rate; "
            "`gazed cameras` lists the ones it has"
        )
    return sorted(
        usable,
        key=lambda mode: (
            max(fps - mode.fps, 0) // 1,
            abs(math.log(mode.width * mode.height / math.prod(size))),
            FORMATS.index(mode.format),
            mode.fps,
        ),
    )

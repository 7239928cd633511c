"""USB cameras on Linux, with the kernel's timestamps, sequence numbers and error flags."""

import contextlib
import errno
import itertools
import logging
import mmap
import os
import select
import time
from collections.abc import Iterator
from fcntl import ioctl
from pathlib import Path
from typing import Any

import numpy as np

from firmware_config.rig import Settings
from tracker.core.arrays import Bytes
from tracker.core.clock import SECOND, now_ns
from tracker.sources.cameras import videodev as v
from tracker.sources.cameras.device import (
    NO_CONTROLS,
    STALL_S,
    Mode,
    Shot,
    UsbCamera,
    exposure_ms,
    is_automatic,
    ranked_modes,
)

log = logging.getLogger(__name__)

NODES, SYSFS = Path("/dev"), Path("/sys/class/video4linux")
BUFFERS = 32  # the most that V4L2 gives; they hold the frames of a pause
EXPOSURE_STEPS_PER_MS = 10
FIRST_FRAME_S = 3.0  # a sensor takes a while to start

REMEDIES = {
    errno.EACCES: "no permission; add yourself to the video group, and log in again",
    errno.EBUSY: "another program is using it; close that program",
    errno.ENOSPC: "no USB bandwidth is left; give each camera a smaller `size`, or its own bus",
}


def _ask(fd: int, request: int, argument: Any) -> Any:
    ioctl(fd, request, argument)
    return argument


def _listed(fd: int, request: int, kind: type, **fields: int) -> Iterator[Any]:
    with contextlib.suppress(OSError):  # which is how a list ends
        for index in itertools.count():
            yield _ask(fd, request, kind(index=index, **fields))


def _modes(fd: int) -> Iterator[Mode]:
    for entry in _listed(fd, v.ENUM_FMT, v.FormatDescription, type=v.VIDEO_CAPTURE):
        code = entry.pixelformat
        name = code.to_bytes(4, "little").decode(errors="replace").strip()
        for size in _listed(fd, v.ENUM_FRAMESIZES, v.FrameSize, pixel_format=code):
            if size.type != v.DISCRETE:
                continue
            which = {"pixel_format": code, "width": size.width, "height": size.height}
            for period in _listed(fd, v.ENUM_FRAMEINTERVALS, v.FrameInterval, **which):
                if period.numerator and period.denominator:
                    yield Mode(name, size.width, size.height, period.denominator / period.numerator)


def _describe(node: Path) -> UsbCamera | None:
    try:
        fd = os.open(node, os.O_RDWR | os.O_NONBLOCK)
    except OSError as error:
        return UsbCamera(str(node), "", "", None, problem=_explained(error).strerror)
    try:
        about = _ask(fd, v.QUERYCAP, v.Capability())
        if not about.device_caps & v.CAP_VIDEO_CAPTURE:
            return None  # most cameras have a second node, for metadata
        serial_file = (SYSFS / node.name / "device").resolve().parent / "serial"
        serial = serial_file.read_text(errors="replace").strip() if serial_file.exists() else None
        name, port = (text.decode(errors="replace") for text in (about.card, about.bus_info))
        if not (modes := tuple(_modes(fd))) and port.startswith("platform:"):
            return None  # a stage of an image processor, as a Raspberry Pi has many of
        return UsbCamera(str(node), name, port, serial, modes)
    except OSError:
        return None
    finally:
        os.close(fd)


def plugged_in() -> list[UsbCamera]:
    nodes = sorted(NODES.glob("video[0-9]*"), key=lambda node: (len(node.name), node.name))
    cameras = [camera for camera in map(_describe, nodes) if camera]
    # One device may hold several sensors. Their interfaces keep an order, which nodes may not.
    in_order = sorted(cameras, key=lambda c: (SYSFS / Path(c.node).name / "device").resolve().name)
    return [_numbered(c, [each for each in in_order if each.port == c.port]) for c in cameras]


def _numbered(camera: UsbCamera, on_its_port: list[UsbCamera]) -> UsbCamera:
    if not (camera.port and (before := on_its_port.index(camera))):
        return camera
    suffix = f"#{before + 1}"
    return camera._replace(
        port=camera.port + suffix, serial=camera.serial and camera.serial + suffix
    )


def _explained(error: OSError) -> OSError:
    return OSError(error.errno, REMEDIES.get(error.errno or 0, error.strerror))


def open_camera(camera: UsbCamera, settings: Settings) -> "V4l2Device":
    best, *others = ranked_modes(camera, settings)
    # On a bus that another camera shares, the same mode as JPEG may fit, or else a smaller one.
    alike = [mode for mode in others if mode[1:] == best[1:]]
    smaller = [mode for mode in others if mode.width * mode.height < best.width * best.height]
    for mode in (best, *alike, *smaller):
        try:
            device = V4l2Device(camera.node, mode)
            if mode in smaller:
                log.warning("%s: USB has no room for %s, so it is %s", camera.node, best, mode)
            return device
        except OSError as error:
            failure = _explained(error)
            if error.errno != errno.ENOSPC:
                break
    raise failure


class V4l2Device:
    timestamp_kind = "the kernel's stamp, about when the frame's first USB packet arrived"

    def __init__(self, node: str, mode: Mode) -> None:
        with contextlib.ExitStack() as stack:
            self._fd = os.open(node, os.O_RDWR | os.O_NONBLOCK)
            stack.callback(os.close, self._fd)
            self._mode = self._select(mode)
            self.mode: Mode | None = self._mode
            request = v.BufferRequest(BUFFERS, v.VIDEO_CAPTURE, v.MEMORY_MMAP)
            self._memory = []
            for index in range(_ask(self._fd, v.REQBUFS, request).count):
                buffer = _ask(self._fd, v.QUERYBUF, _buffer(index))
                shared = mmap.mmap(self._fd, buffer.length, offset=buffer.offset)
                self._memory.append(stack.enter_context(shared))
                _ask(self._fd, v.QBUF, buffer)
            _ask(self._fd, v.STREAMON, v.c_int32(v.VIDEO_CAPTURE))
            self._resources = stack.pop_all()
        self._patience_s, self._deepest = FIRST_FRAME_S, 0

    def _select(self, mode: Mode) -> Mode:
        """The mode that the driver granted."""
        code = int.from_bytes(mode.format.ljust(4).encode(), "little")
        asked = v.Format(v.VIDEO_CAPTURE, width=mode.width, height=mode.height, pixelformat=code)
        granted = _ask(self._fd, v.S_FMT, asked)
        if granted.pixelformat != code:
            raise OSError(errno.EINVAL, f"it lists {mode}, but refuses it; choose another size")
        self._pitch = granted.bytesperline
        period = v.StreamParameters(
            v.VIDEO_CAPTURE, numerator=1000, denominator=round(1000 * mode.fps)
        )
        _ask(self._fd, v.S_PARM, period)
        fps = period.denominator / period.numerator if period.numerator else mode.fps
        return Mode(mode.format, granted.width, granted.height, fps)

    def _control(self, control: int, value: float | None) -> int | None:
        """Set a control, if given a value, and read it back. None if the camera lacks it."""
        if value is not None:
            with contextlib.suppress(OSError):  # a refusal shows in what is read back
                _ask(self._fd, v.S_CTRL, v.Control(control, round(value)))
        try:
            return _ask(self._fd, v.G_CTRL, v.Control(control)).value
        except OSError:
            return None

    def adjust(self, settings: Settings) -> dict[str, float | None]:
        self._control(v.CID_EXPOSURE_AUTO_PRIORITY, 0)  # or it may lower the frame rate
        self._control(v.CID_GAMMA, settings.gamma)
        if is_automatic(settings):
            self._control(v.CID_EXPOSURE_AUTO, v.EXPOSURE_APERTURE_PRIORITY)
            return NO_CONTROLS
        self._control(v.CID_EXPOSURE_AUTO, v.EXPOSURE_MANUAL)
        self._control(v.CID_AUTOGAIN, 0)
        wanted = exposure_ms(settings, self._mode.fps) * EXPOSURE_STEPS_PER_MS
        steps = self._control(v.CID_EXPOSURE_ABSOLUTE, wanted)
        return {
            "exposure_ms": None if steps is None else steps / EXPOSURE_STEPS_PER_MS,
            "gain": self._control(v.CID_GAIN, settings.gain),
        }

    def grab(self) -> Shot:
        if not select.select([self._fd], [], [], self._patience_s + 2 / self._mode.fps)[0]:
            raise TimeoutError(errno.ETIMEDOUT, "it sends no frames")
        self._patience_s = STALL_S
        buffer = _ask(self._fd, v.DQBUF, _buffer())
        age_ns = time.monotonic_ns() - buffer.seconds * SECOND - buffer.microseconds * 1000
        capture_ns = now_ns()
        if buffer.flags & v.BUF_FLAG_TIMESTAMP_MONOTONIC and 0 <= age_ns < SECOND:
            capture_ns -= age_ns
        data = self._memory[buffer.index][: buffer.bytesused]
        damaged, sequence = buffer.flags & v.BUF_FLAG_ERROR, buffer.sequence
        _ask(self._fd, v.QBUF, buffer)
        return Shot(None if damaged else self._picture(data), capture_ns, sequence)

    def _picture(self, data: bytes) -> Bytes | bytes | None:
        form, width, height, _ = self._mode
        if form == "MJPG":
            return data
        if len(data) < self._pitch * height:
            return None
        rows = np.frombuffer(data, np.uint8, self._pitch * height).reshape(height, self._pitch)
        if form == "Y16":
            # Sensors fill 10, 12 or all 16 bits, and do not say which.
            deep = rows[:, : 2 * width].view("<u2")
            self._deepest = max(self._deepest, int(deep.max()))
            return (deep >> max(self._deepest.bit_length() - 8, 0)).astype(np.uint8)
        return (rows[:, : 2 * width : 2] if form == "YUYV" else rows[:, :width]).copy()

    def close(self) -> None:
        self._resources.close()


def _buffer(index: int = 0) -> v.Buffer:
    return v.Buffer(index, v.VIDEO_CAPTURE, memory=v.MEMORY_MMAP)

"""USB cameras on Windows and macOS, through OpenCV. It gives no timestamps and no frame counts."""

import contextlib
import errno
import math
import sys

import cv2

from firmware_config.rig import Settings
from tracker.core.clock import SECOND, now_ns
from tracker.core.errors import InputError
from tracker.sources.cameras.device import (
    NO_CONTROLS,
    Mode,
    Shot,
    UsbCamera,
    exposure_ms,
    is_automatic,
    wanted,
)

# Media Foundation cannot be made to choose MJPG, which 100 fps over USB 2 needs.
BACKEND = cv2.CAP_AVFOUNDATION if sys.platform == "darwin" else cv2.CAP_DSHOW
QUEUED_FRAMES, MEASURED_NS = 5, SECOND // 2  # the first few come in a burst
SAME_RATE = 0.1


def plugged_in() -> list[UsbCamera]:
    from cv2_enumerate_cameras import enumerate_cameras

    return [UsbCamera(str(c.index), c.name, c.path or "", None) for c in enumerate_cameras(BACKEND)]


class OpenCvDevice:
    timestamp_kind = "when OpenCV handed the frame over, after decoding it"

    def __init__(self, camera: UsbCamera, settings: Settings) -> None:
        self._capture = capture = cv2.VideoCapture(int(camera.node), BACKEND)
        if not capture.isOpened():
            raise OSError(
                errno.EBUSY, "it does not open; close other programs, and allow camera access"
            )
        self._fps, (width, height) = wanted(settings)
        size = [(cv2.CAP_PROP_FRAME_WIDTH, width), (cv2.CAP_PROP_FRAME_HEIGHT, height)]
        rate = cv2.CAP_PROP_FPS, self._fps
        jpeg = cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG")
        # AVFoundation has only the rates of its present size, and no choice of format.
        # DirectShow forgets the format when the rate or the size is set.
        for setting in [*size, rate] if BACKEND == cv2.CAP_AVFOUNDATION else [rate, *size, jpeg]:
            capture.set(*setting)
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self.close)
            self.adjust(settings)  # a long exposure would lower the rate
            self.mode: Mode | None = self._measured(camera, settings)
            on_failure.pop_all()

    def _measured(self, camera: UsbCamera, settings: Settings) -> Mode:
        """DirectShow reports the rate that was asked for, whatever the camera does."""
        times_ns = [self.grab().capture_ns for _ in range(QUEUED_FRAMES)][-1:]
        while len(times_ns) < 3 or times_ns[-1] - times_ns[0] < MEASURED_NS:
            times_ns.append(self.grab().capture_ns)
        fps = (len(times_ns) - 1) * SECOND / (times_ns[-1] - times_ns[0])
        if fps < (1 - SAME_RATE) * (settings.fps or 0):
            raise InputError(
                f"camera {camera.node} gives {fps:.0f} fps, not {settings.fps:g}; ask for less"
            )
        code = int(self._capture.get(cv2.CAP_PROP_FOURCC))
        name = (code % 2**32).to_bytes(4, "little").decode("ascii", "replace")
        height, width = self._shape[:2]
        rate = self._fps if abs(fps / self._fps - 1) < SAME_RATE else round(fps)
        return Mode(
            name if name.strip().isalnum() and name.isascii() else "BGR", width, height, rate or fps
        )

    def adjust(self, settings: Settings) -> dict[str, float | None]:
        capture = self._capture
        if BACKEND == cv2.CAP_AVFOUNDATION or is_automatic(settings):
            return NO_CONTROLS
        if settings.gamma:
            capture.set(cv2.CAP_PROP_GAMMA, settings.gamma)
        capture.set(cv2.CAP_PROP_AUTO_EXPOSURE, 0)
        log2_seconds = math.floor(math.log2(exposure_ms(settings, self._fps) / 1000))
        exposed = capture.set(cv2.CAP_PROP_EXPOSURE, log2_seconds)
        if settings.gain is not None:
            capture.set(cv2.CAP_PROP_GAIN, settings.gain)
        gain = capture.get(cv2.CAP_PROP_GAIN)
        return {
            "exposure_ms": 1000 * 2 ** capture.get(cv2.CAP_PROP_EXPOSURE) if exposed else None,
            "gain": gain if gain >= 0 else None,
        }

    def grab(self) -> Shot:
        delivered, image = self._capture.read()
        capture_ns = now_ns()
        if not delivered:
            raise OSError(errno.ENODEV, "it sends no frames")
        self._shape = image.shape
        return Shot(image, capture_ns)

    def close(self) -> None:
        self._capture.release()


open_camera = OpenCvDevice

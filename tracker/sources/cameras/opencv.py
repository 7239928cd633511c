"""USB cameras on Windows and macOS, through OpenCV. It gives no timestamps and no frame counts."""

import errno
import math
import sys

import cv2

from firmware_config.rig import Settings
from tracker.core.clock import now_ns
from tracker.sources.cameras.device import (
    Mode,
    Shot,
    UsbCamera,
    exposure_ms,
    is_automatic,
    wanted,
)

# Media Foundation cannot be made to choose MJPG, which 100 fps over USB 2 needs.
BACKEND = cv2.CAP_AVFOUNDATION if sys.platform == "darwin" else cv2.CAP_DSHOW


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
        # DirectShow forgets the format when the rate or the size is set, so the format goes last.
        capture.set(cv2.CAP_PROP_FPS, self._fps)
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, width)
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, height)
        capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        code = int(capture.get(cv2.CAP_PROP_FOURCC)) % 2**32
        self.mode: Mode | None = Mode(
            code.to_bytes(4, "little").decode(errors="replace"),
            int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)),
            int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)),
            capture.get(cv2.CAP_PROP_FPS) or self._fps,
        )

    def adjust(self, settings: Settings) -> dict[str, float | None]:
        if is_automatic(settings):
            return {"exposure_ms": None, "gain": None}
        capture = self._capture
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
        return Shot(image, capture_ns)

    def close(self) -> None:
        self._capture.release()


open_camera = OpenCvDevice

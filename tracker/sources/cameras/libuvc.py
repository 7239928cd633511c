"""Cameras through Pupil Labs' libuvc, which reaches their headset where no system driver does."""

import contextlib
import errno
from collections.abc import Iterator
from typing import Any

from firmware_config.rig import Settings
from tracker.core.clock import now_ns
from tracker.core.errors import InputError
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

EXPOSURE_STEPS_PER_MS = 10
MANUAL, APERTURE_PRIORITY = 1, 8  # UVC's modes of exposure
CAM1_BANDWIDTH = 1.3  # as Pupil Capture asks for, so that its older eye cameras share a hub


class Libuvc:
    """`uvc:ID0` is the camera whose name has that in it."""

    def __init__(self, source: str) -> None:
        try:
            import uvc
        except ImportError:
            raise InputError(f"{source} needs libuvc; add it with pip install '.[uvc]'") from None
        self._uvc, self._name = uvc, source.partition(":")[2]

    def open(self, settings: Settings) -> "LibuvcDevice":
        with _as_os_errors(self._uvc):
            names = {device["uid"]: device["name"] for device in self._uvc.device_list()}
            matches = [uid for uid, name in names.items() if self._name.lower() in name.lower()]
            if len(matches) > 1:
                raise InputError(
                    f"several cameras are {self._name}: {', '.join(names[m] for m in matches)}"
                )
            if not matches:
                there = ", ".join(names.values()) or "none"
                raise OSError(errno.ENODEV, f"no such camera is plugged in; libuvc sees {there}")
            return LibuvcDevice(self._uvc, self._uvc.Capture(matches[0]), settings)


@contextlib.contextmanager
def _as_os_errors(uvc: Any) -> Iterator[None]:
    try:
        yield
    except (uvc.InitError, uvc.OpenError, uvc.StreamError) as error:
        raise OSError(errno.EIO, f"libuvc: {error}") from None


class LibuvcDevice:
    timestamp_kind = "when libuvc handed the frame over"

    def __init__(self, uvc: Any, capture: Any, settings: Settings) -> None:
        self._uvc, self._capture = uvc, capture
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(capture.close)
            modes = {
                Mode("MJPG" if m.format_name == "MJPG" else "GREY", m.width, m.height, m.fps): m
                for m in capture.available_modes
            }
            camera = UsbCamera(capture.name, capture.name, "", None, tuple(modes))
            self._mode = ranked_modes(camera, settings)[0]
            if "Pupil Cam1" in capture.name:
                capture.bandwidth_factor = CAM1_BANDWIDTH
            capture.frame_mode = modes[self._mode]
            on_failure.pop_all()
        self.mode: Mode | None = self._mode

    def _control(self, name: str, value: float | None) -> int | None:
        """Set it, if given a value, and read it back. None if the camera lacks it."""
        for control in (each for each in self._capture.controls if each.display_name == name):
            if value is not None:
                with contextlib.suppress(Exception):  # it raises no narrower kind for a refusal
                    control.value = round(value)
            return control.value
        return None

    def adjust(self, settings: Settings) -> dict[str, float | None]:
        self._control("Auto Exposure Priority", 0)  # or it may lower the frame rate
        self._control("Gamma", settings.gamma)
        self._control("Auto Exposure Mode", APERTURE_PRIORITY if is_automatic(settings) else MANUAL)
        if is_automatic(settings):
            return NO_CONTROLS
        wanted = exposure_ms(settings, self._mode.fps) * EXPOSURE_STEPS_PER_MS
        steps = self._control("Absolute Exposure Time", wanted)
        taken_ms = None if steps is None else steps / EXPOSURE_STEPS_PER_MS
        return {"exposure_ms": taken_ms, "gain": self._control("Gain", settings.gain)}

    def grab(self) -> Shot:
        with _as_os_errors(self._uvc):
            try:
                frame = self._capture.get_frame(STALL_S)
            except TimeoutError:
                raise TimeoutError(errno.ETIMEDOUT, "it sends no frames") from None
            except self._uvc.StreamError as error:
                if "JPEG" not in str(error):
                    raise
                return Shot(None, now_ns())
        if self._mode.format == "MJPG":
            return Shot(bytes(frame.jpeg_buffer), now_ns(), frame.index)
        return Shot(frame.gray.copy() if frame.data_fully_received else None, now_ns(), frame.index)

    def close(self) -> None:
        self._capture.close()

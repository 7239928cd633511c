"""A Raspberry Pi's CSI camera modules, such as the OV9281, through Picamera2."""

import contextlib
import errno
import time
from typing import Any

from firmware_config.rig import Settings
from tracker.core.clock import SECOND, now_ns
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
    wanted,
)


class PiCamera:
    """`picamera2:0` is the first module."""

    def __init__(self, source: str) -> None:
        if not (number := source.partition(":")[2]).isdecimal():
            raise InputError(f"{source}: give the module's number, as in picamera2:0")
        try:
            from picamera2 import Picamera2
        except ImportError:
            raise InputError(
                f"{source} needs Picamera2; install python3-picamera2 with apt, and make gazed's "
                "environment with --system-site-packages"
            ) from None
        self._source, self._number, self._open = source, int(number), Picamera2

    def open(self, settings: Settings) -> "PiDevice":
        try:
            return PiDevice(self._source, self._open(self._number), settings)
        except (IndexError, RuntimeError):
            raise OSError(errno.ENODEV, "no such module is there and free") from None


class PiDevice:
    timestamp_kind = "the sensor's stamp, when the frame's readout began"

    def __init__(self, name: str, camera: Any, settings: Settings) -> None:
        self._camera = camera
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(camera.close)
            # Each of a sensor's modes has any rate up to its own.
            modes = {
                Mode(
                    "GREY", each["size"][0], each["size"][1], min(each["fps"], wanted(settings)[0])
                ): each
                for each in camera.sensor_modes
            }
            self._mode = mode = ranked_modes(
                UsbCamera(name, name, "", None, tuple(modes)), settings
            )[0]
            self._colour, size = settings.role.in_colour, (mode.width, mode.height)
            configuration = camera.create_video_configuration(
                main={"format": "RGB888" if self._colour else "YUV420", "size": size},
                sensor={"output_size": size, "bit_depth": modes[mode]["bit_depth"]},
                controls={"FrameRate": mode.fps},
            )
            camera.configure(configuration)
            camera.start()
            on_failure.pop_all()
        self.mode: Mode | None = mode

    def adjust(self, settings: Settings) -> dict[str, float | None]:
        """It takes some frames to obey, so what it will take is worked out from its limits."""
        if is_automatic(settings):
            return NO_CONTROLS
        longest_ms = min(exposure_ms(settings, self._mode.fps), 1000 / self._mode.fps)
        asked = {"ExposureTime": round(1000 * longest_ms), "AnalogueGain": settings.gain or 1.0}
        limits = self._camera.camera_controls
        taken = {name: min(max(v, limits[name][0]), limits[name][1]) for name, v in asked.items()}
        self._camera.set_controls(taken)
        return {"exposure_ms": taken["ExposureTime"] / 1000, "gain": taken["AnalogueGain"]}

    def grab(self) -> Shot:
        try:
            request = self._camera.capture_request(wait=2 * STALL_S)
        except TimeoutError:
            self._camera.cancel_all_and_flush()  # or it would never close
            raise TimeoutError(errno.ETIMEDOUT, "it sends no frames") from None
        try:
            # YUV420 has padded rows, with the colour planes below them. RGB888 is BGR in memory.
            picture = request.make_array("main")[: self._mode.height, : self._mode.width].copy()
            age_ns = time.monotonic_ns() - request.get_metadata()["SensorTimestamp"]
        finally:
            request.release()
        return Shot(picture, now_ns() - age_ns * (0 <= age_ns < SECOND))

    def close(self) -> None:
        self._camera.close()

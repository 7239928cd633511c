"""Finding a USB camera, and finding the same one again."""

import errno
import sys
from pathlib import Path

from firmware_config.rig import BY_PORT, BY_SERIAL, Settings, is_index
from tracker.core.errors import InputError
from tracker.sources.cameras.device import Device, UsbCamera

if sys.platform == "linux":
    from tracker.sources.cameras import v4l2 as system
else:
    from tracker.sources.cameras import opencv as system


def plugged_in() -> list[UsbCamera]:
    return system.plugged_in()


def lasting_names(camera: UsbCamera) -> list[str]:
    """The sources that name a camera however often it is plugged in."""
    names = (BY_SERIAL, camera.serial), (BY_PORT, camera.port)
    return [prefix + name for prefix, name in names if name]


def lasting_source(source: str) -> str:
    """`source`, with a camera's number replaced by its port."""
    cameras = plugged_in() if is_index(source) else []
    return next((BY_PORT + c.port for c in cameras if Binding(source).names(c) and c.port), source)


class Binding:
    """Opens the camera that `source` names. A node or a number stands for the port it is on now."""

    def __init__(self, source: str) -> None:
        self._source = source

    def names(self, camera: UsbCamera) -> bool:
        if self._source.isdigit():
            return Path(camera.node).name.removeprefix("video") == self._source
        return self._source in lasting_names(camera) or Path(self._source).resolve() == Path(
            camera.node
        )

    def open(self, settings: Settings) -> Device:
        cameras = plugged_in()
        matches = [camera for camera in cameras if self.names(camera)]
        if len({camera.port for camera in matches}) > 1:
            raise InputError(f"several cameras are {self._source}; name each by its port instead")
        # A camera that cannot be opened cannot say which one it is, so it may be the one.
        camera = next(iter(matches + [camera for camera in cameras if camera.problem]), None)
        if camera is None:
            raise OSError(errno.ENODEV, "no such camera is plugged in; `gazed cameras` lists them")
        if camera.problem:
            raise OSError(errno.EACCES, f"{camera.node}: {camera.problem}")
        if not self._source.startswith(BY_SERIAL) and camera.port:
            self._source = BY_PORT + camera.port
        return system.open_camera(camera, settings)

"""A camera for gazed that shows one picture for ever: gazed run --source still:eye.png"""

import errno
import time

import cv2

from firmware_config.rig import Settings
from tracker.sources.cameras.device import Mode, Shot, wanted


class Still:
    def __init__(self, source: str) -> None:
        self._path = source.partition(":")[2]

    def open(self, settings: Settings) -> "StillDevice":
        return StillDevice(self._path, wanted(settings)[0])


class StillDevice:
    timestamp_kind = "when the picture was handed over"

    def __init__(self, path: str, fps: float) -> None:
        self._picture, self._period_s = cv2.imread(path), 1 / fps
        if self._picture is None:
            raise OSError(errno.ENODEV, "there is no such picture")
        self.mode = Mode("BGR", self._picture.shape[1], self._picture.shape[0], fps)

    def grab(self) -> Shot:
        time.sleep(self._period_s)
        return Shot(self._picture, time.perf_counter_ns())

    def adjust(self, settings: Settings) -> dict[str, float | None]:
        return {"exposure_ms": None, "gain": None}

    def close(self) -> None:
        pass

"""The daemon's side of `C`: it runs `gazed calibrate`, and sees to it that an outcome is told."""

import subprocess
from collections.abc import Callable

from tracker.core.children import detached
from tracker.stream.messages import Message, notification

NO_SCREEN = "the screen's size and distance are not known; add a [screen] table to the rig file"


class CalibrationLink:
    def __init__(self, port: int, publish: Callable[[Message], None]) -> None:
        self._port, self._publish = port, publish
        self._process: subprocess.Popen[bytes] | None = None
        self._told = self._cancelled = False

    def hear(self, subject: str, has_screen: bool) -> None:
        if subject == "calibration.should_start" and (self._told or not self._process):
            if not has_screen:
                return self._end(NO_SCREEN)
            self._process = detached("tracker", "calibrate", f"--port={self._port}")
            self._told = self._cancelled = False
        elif subject == "calibration.should_stop":
            self._cancelled = True
            self.close()
        elif subject == "calibration.stopped":
            self._told = True
        return None

    def look(self) -> None:
        if self._process and self._process.poll() is not None:
            self._process = None
            if not self._told:
                self._end(None if self._cancelled else "`gazed calibrate` died; run it to see why")

    def close(self) -> None:
        if self._process:
            self._process.terminate()

    def _end(self, reason: str | None) -> None:
        # PsychoPy takes the first of these that it hears as the outcome.
        if reason:
            self._publish(notification("calibration.failed", reason=reason))
        self._publish(notification("calibration.stopped"))

"""A camera that is kept streaming, through pulled cables and hangs."""

import collections
import dataclasses
import logging
import threading
from collections.abc import Callable
from typing import Any

import cv2

from firmware_config.rig import Role, Settings, View
from tracker.core.arrays import Bytes
from tracker.core.clock import MILLISECOND, SECOND, now_ns
from tracker.core.errors import InputError
from tracker.core.frames import OLDEST_NS, Frame
from tracker.sources.cameras.device import NO_CONTROLS, STALL_S, Device, Mode, Shot
from tracker.sources.cameras.jpeg import decode_jpeg
from tracker.sources.views import apply_view

log = logging.getLogger(__name__)

LOST_AFTER_NS = 300 * MILLISECOND
RETRY_S = 0.25
FIRST_FRAME_S = 5.0
ALL_DAMAGED = "all its frames are damaged; try a smaller `size`, or a USB port of its own"
MOST_KEPT = 256
FASTEST_FPS = 2000  # a count that jumps by more than this allows has been reset


class Exposure:
    """One frame, decoded at most once, by the first eye that wants it."""

    def __init__(self, shot: Shot, number: int, colour: bool) -> None:
        self._colour = colour
        self.number, self.capture_ns = number, shot.capture_ns
        self.jpeg = shot.picture if isinstance(shot.picture, bytes) else None
        self._picture, self._lock = shot.picture, threading.Lock()

    def image(self) -> Bytes | None:
        with self._lock:
            if isinstance(self._picture, bytes):
                self._picture = decode_jpeg(self._picture, self._colour)
            elif self._picture is not None and (self._picture.ndim == 3) != self._colour:
                wanted = cv2.COLOR_GRAY2BGR if self._colour else cv2.COLOR_BGR2GRAY
                self._picture = cv2.cvtColor(self._picture, wanted)
            return self._picture


class LiveCamera:
    """Captures on a thread of its own, and keeps the last few frames."""

    def __init__(
        self, name: str, opener: Callable[[Settings], Device], settings: Settings, patient: bool
    ) -> None:
        """If it is `patient`, a camera that is not there yet counts as lost."""
        self.name, self._opener, self._settings = name, opener, settings
        self._arrived, self._closed = threading.Condition(), threading.Event()
        self._device_lock = threading.Lock()  # held to adjust, open or close
        self._recent = collections.deque[Exposure](maxlen=MOST_KEPT)
        # A face or a scene takes too long over each frame to catch up.
        self._oldest_ns = OLDEST_NS if settings.role is Role.EYE else 0
        self._heard_ns, self._failure = now_ns(), ""
        self._device: Device | None = None
        self.mode: Mode | None = None
        self.controls, self.timestamp_kind = NO_CONTROLS, "not known until the camera opens"
        self._warned, device = False, None
        try:
            device = self._open()
        except OSError as error:
            self._failure = error.strerror or str(error)
            if not patient or isinstance(error, PermissionError):
                raise InputError(f"cannot open {name}: {self._failure}") from None
        self.awaited = not device
        self._thread = threading.Thread(target=self._keep_capturing, args=(device,), daemon=True)
        self._thread.start()

    def _open(self) -> Device:
        device = self._opener(self._settings)
        with self._device_lock:
            self.controls = device.adjust(self._settings)
            self._device, self.mode, self.timestamp_kind = (
                device,
                device.mode,
                device.timestamp_kind,
            )
        if not self._warned:
            self._warn_of_refusals()
        return device

    def _warn_of_refusals(self) -> None:
        self._warned = True
        for name, actual in self.controls.items():
            asked = getattr(self._settings, name)
            if asked is not None and (actual is None or abs(actual - asked) > 0.05 * asked):
                reported = "has no such control" if actual is None else f"took {actual:g}"
                log.warning("%s: %s was set to %g, but it %s", self.name, name, asked, reported)

    def adjust(self, **changes: float) -> dict[str, float | None]:
        """Change exposure or gain, now and after any reconnection."""
        with self._device_lock:
            if self._device is None:
                raise InputError(f"{self.name} is lost; try again when it is back")
            if lacking := [name for name in changes if self.controls[name] is None]:
                raise InputError(f"{self.name} has no control for {' or '.join(lacking)}")
            self._settings = dataclasses.replace(self._settings, **changes)  # type: ignore[arg-type]
            self.controls = self._device.adjust(self._settings)
            return self.controls

    def _keep_capturing(self, device: Device | None) -> None:
        while not self._closed.is_set():
            try:
                self._capture(device or self._open())
            except (OSError, InputError) as error:
                self._failure = getattr(error, "strerror", None) or str(error)
            with self._device_lock:
                if self._device:
                    self._device.close()
                device = self._device = None
            self._closed.wait(RETRY_S)

    def _capture(self, device: Device) -> None:
        last_sequence = None
        while not self._closed.is_set():
            shot, last, number = device.grab(), self._recent[-1] if self._recent else None, 0
            if last:
                shot = shot._replace(capture_ns=max(shot.capture_ns, last.capture_ns + 1))
                step = 1
                if shot.sequence is not None and last_sequence is not None:
                    step = (shot.sequence - last_sequence) % 2**32
                possible = 1 + FASTEST_FPS * (shot.capture_ns - last.capture_ns) / SECOND
                number = last.number + (step if 1 <= step <= possible else 1)
            last_sequence = shot.sequence
            with self._arrived:
                self._recent.append(Exposure(shot, number, self._settings.role.in_colour))
                while shot.capture_ns - self._recent[0].capture_ns > self._oldest_ns:
                    self._recent.popleft()
                self._heard_ns, self._failure = now_ns(), ""
                self._arrived.notify_all()

    @property
    def problem(self) -> str | None:
        patience_ns = max(LOST_AFTER_NS, 3 * SECOND / self.mode.fps if self.mode else 0)
        silent = now_ns() - self._heard_ns > patience_ns
        return self._failure or ("it sends no frames" if silent else None)

    def after(self, number: int, timeout_s: float | None = None) -> Exposure | None:
        """The first frame past `number` that is not too old. None when closed or out of time."""

        def ready() -> bool:
            return self._closed.is_set() or bool(self._recent and self._recent[-1].number > number)

        with self._arrived:
            if not self._arrived.wait_for(ready, timeout_s) or self._closed.is_set():
                return None
            found, since_ns = self._recent[-1], now_ns() - self._oldest_ns
            for each in reversed(self._recent):
                if each.number <= number or each.capture_ns < since_ns:
                    break
                found = each
            return found

    @property
    def newest_number(self) -> int:
        with self._arrived:
            return self._recent[-1].number

    def close(self) -> None:
        with self._arrived:
            self._closed.set()
            self._arrived.notify_all()
        self._thread.join(2 * STALL_S)


class CameraSource:
    """One eye's part of a live camera's picture."""

    def __init__(self, camera: LiveCamera, view: View, fps: float | None) -> None:
        self._camera, self._view = camera, view
        self.name, self._fps = camera.name, fps
        self._first: int | None = None
        self._last, self._damaged = -1, 0
        self._damaged_since_ns: int | None = None  # with no whole frame in between

    @property
    def fps(self) -> float | None:
        return self._fps or (mode.fps if (mode := self._camera.mode) else None)

    @property
    def timestamp_kind(self) -> str:
        return self._camera.timestamp_kind

    def wait_until_ready(self) -> None:
        if not (self._camera.awaited or self._camera.after(-1, FIRST_FRAME_S)):
            raise InputError(f"{self.name} opens, but {self._camera.problem}; check its cable")

    def read(self) -> Frame | None:
        if self._first is None and self._camera.after(-1):
            self._last = self._camera.newest_number
            self._first = self._last + 1
        while exposure := self._camera.after(self._last):
            self._last = exposure.number
            if (image := exposure.image()) is None:
                self._damaged += 1
                self._damaged_since_ns = self._damaged_since_ns or now_ns()
                continue
            self._damaged_since_ns = None
            seen = apply_view(image, self._view, self.name)
            return Frame(
                seen,
                exposure.number - (self._first or 0),
                exposure.capture_ns,
                exposure.jpeg,
                self._view,
            )
        return None

    @property
    def problem(self) -> str | None:
        since_ns, patience_ns = (
            self._damaged_since_ns,
            max(LOST_AFTER_NS, 3 * SECOND / (self.fps or 30)),
        )
        spoiled = since_ns and now_ns() - since_ns > patience_ns
        return self._camera.problem or (ALL_DAMAGED if spoiled else None)

    def details(self) -> dict[str, Any]:
        mode = self._camera.mode
        return {"mode": mode and str(mode), **self._camera.controls, "damaged": self._damaged}

    def adjust(self, **changes: float) -> dict[str, float | None]:
        return self._camera.adjust(**changes)

    def close(self) -> None:
        self._camera.close()

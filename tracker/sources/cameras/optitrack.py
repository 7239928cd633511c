"""OptiTrack cameras, through the bridge in firmware_config/native."""

import contextlib
import errno
import logging
import os
import queue
import struct
import subprocess
import sys
import threading
from typing import IO, NamedTuple

import numpy as np

from firmware_config.building import BRIDGE_VARIABLE, bridge_path
from firmware_config.rig import Settings
from tracker.core.clock import SECOND, now_ns
from tracker.core.errors import InputError
from tracker.sources.cameras.device import NO_CONTROLS, STALL_S, Mode, Shot, exposure_ms

log = logging.getLogger(__name__)

HEADER, MAGIC = struct.Struct("<4sIIHHqQ"), b"GZB1"
FRAME, DAMAGED, EXPOSURE, NAME, ERROR, UNSUITABLE = range(6)
FULL, HALF = (640, 480), (320, 240)
DECIMATIONS = {FULL: 0, HALF: 2}
START_S = 15.0  # the SDK looks for cameras for a while
TRIAL_FRAMES = 50
RATES = {"V100": 100.0, "Flex 3": 100.0, "V120": 120.0, "Slim 3U": 120.0}  # by a part of the name
ENOUGH = 0.95  # of that


class Packet(NamedTuple):
    kind: int
    number: int = 0
    steady_ns: int = 0
    data: bytes = b""


def missing_bridge() -> str | None:
    """Why there is no bridge to run, if there is none."""
    if sys.platform != "win32" and BRIDGE_VARIABLE not in os.environ:
        return "OptiTrack's USB cameras need Windows; on this system, use a UVC camera"
    if not bridge_path().is_file():
        return "no bridge is built; install the Camera SDK, then run `gazed build optitrack`"
    return None


class OptiTrack:
    """Opens one camera: at 640x480 if that holds its rate, and otherwise at 320x240."""

    def __init__(self, source: str) -> None:
        self._serial = source.partition(":")[2]
        if self._serial and not self._serial.isdecimal():
            raise InputError(f"{source}: give the camera's serial number, in digits")
        self._size: tuple[int, int] | None = None

    def open(self, settings: Settings) -> "BridgeDevice":
        if cause := missing_bridge():
            raise InputError(cause)
        if settings.size not in (None, *DECIMATIONS):
            raise InputError("an OptiTrack camera's `size` is [640, 480] or [320, 240]")
        self._size = self._size or settings.size or self._best_size()
        return BridgeDevice(self._serial, self._size, settings.ring)

    def _best_size(self) -> tuple[int, int]:
        with contextlib.closing(BridgeDevice(self._serial, FULL, ring=0)) as trial:
            trial.adjust(Settings())
            times = [trial.grab().capture_ns for _ in range(TRIAL_FRAMES)]
        fps = SECOND / float(np.mean(np.diff(times[10:])))
        if slow := fps < ENOUGH * trial.fps:
            log.warning("optitrack: 640x480 gives only %.0f fps, so using 320x240", fps)
        return HALF if slow else FULL


class BridgeDevice:
    timestamp_kind = "when the Camera SDK handed the frame to the bridge"

    def __init__(self, serial: str, size: tuple[int, int], ring: int) -> None:
        command = [str(bridge_path()), str(DECIMATIONS[size]), str(ring), *filter(None, [serial])]
        # In a group of its own, so that Ctrl-C cannot end it before it has turned the ring off.
        self._bridge = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        assert self._bridge.stdin and self._bridge.stdout
        self._settings, self._size = self._bridge.stdin, size
        self._packets: queue.Queue[Packet] = queue.Queue(4)
        self._exposures: queue.Queue[int] = queue.Queue()
        threading.Thread(target=self._read, args=(self._bridge.stdout,), daemon=True).start()
        try:
            first = self._next(START_S)
        except OSError:
            self.close()
            raise
        model = first.data.decode(errors="replace")
        self.fps = next((fps for part, fps in RATES.items() if part in model), 0.0)
        if first.kind == UNSUITABLE or not self.fps:
            self.close()
            raise InputError(
                f"it is a {model}; gazed drives only these, at 640x480: {', '.join(RATES)}"
            )
        self.mode: Mode | None = Mode(model, *size, self.fps)

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe:
            while len(header := pipe.read(HEADER.size)) == HEADER.size:
                magic, kind, number, width, height, steady_ns, length = HEADER.unpack(header)
                fits = (width, height, length) == (*self._size, self._size[0] * self._size[1])
                if magic != MAGIC or not (fits if kind == FRAME else length < 1024):
                    return self._offer(
                        Packet(ERROR, data=b"the bridge is of another version; rebuild it")
                    )
                if len(data := pipe.read(length)) < length:
                    break
                if kind == EXPOSURE:
                    self._exposures.put(number)
                else:
                    self._offer(Packet(kind, number, steady_ns, data))
        return self._offer(Packet(ERROR, data=b"the bridge has stopped"))

    def _offer(self, packet: Packet) -> None:
        if self._packets.full():
            with contextlib.suppress(queue.Empty):
                self._packets.get_nowait()
        self._packets.put(packet)

    def _next(self, timeout_s: float) -> Packet:
        try:
            packet = self._packets.get(timeout=timeout_s)
        except queue.Empty:
            raise TimeoutError(errno.ETIMEDOUT, "it sends no frames") from None
        if packet.kind == ERROR:
            raise OSError(errno.ENODEV, packet.data.decode(errors="replace"))
        return packet

    def grab(self) -> Shot:
        packet, arrival_ns = self._next(STALL_S), now_ns()
        # The bridge's steady clock is the same as ours, on Windows and on Linux.
        capture_ns = packet.steady_ns if 0 <= arrival_ns - packet.steady_ns < SECOND else arrival_ns
        if packet.kind != FRAME:
            return Shot(None, capture_ns, packet.number)
        pixels = np.frombuffer(packet.data, np.uint8).reshape(self._size[::-1])
        return Shot(pixels.copy(), capture_ns, packet.number)

    def adjust(self, settings: Settings) -> dict[str, float | None]:
        per_ms = FULL[1] * self.fps / 1000  # a frame's lines take its whole period
        scanlines = max(round(exposure_ms(settings, self.fps) * per_ms), 1)
        with contextlib.suppress(OSError, queue.Empty):  # `grab` reports a dead bridge
            self._settings.write(b"%d\n" % scanlines)
            self._settings.flush()
            taken = self._exposures.get(timeout=STALL_S)
            return {"exposure_ms": taken / per_ms, "gain": None}
        return NO_CONTROLS

    def close(self) -> None:
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            self._settings.close()
            self._bridge.wait(STALL_S / 2)
        self._bridge.kill()
        self._bridge.wait()

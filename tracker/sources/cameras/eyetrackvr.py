"""EyeTrackVR's wired cameras, which send JPEGs over a serial port."""

import errno
import sys

import serial

from firmware_config.rig import Settings
from tracker.core.clock import SECOND, now_ns
from tracker.sources.cameras.device import NO_CONTROLS, STALL_S, Mode, Shot

START = b"\xff\xa0\xff\xa1"  # then two bytes of length, low one first, and then the JPEG
HEADER_BYTES = len(START) + 2
BAUD = 115_200 if sys.platform == "darwin" else 3_000_000  # USB ignores it; macOS refuses more


class EyeTrackVr:
    def __init__(self, source: str) -> None:
        self._port = source.partition(":")[2]

    def open(self, settings: Settings) -> "SerialDevice":
        return SerialDevice(self._port)


class SerialDevice:
    mode: Mode | None = None
    timestamp_kind = "when the frame's first bytes arrived on the serial port"

    def __init__(self, port: str) -> None:
        try:
            self._serial = serial.Serial(port, BAUD, timeout=STALL_S, exclusive=True)
        except serial.SerialException as error:
            if error.errno == errno.EACCES:
                raise OSError(errno.EACCES, "no permission; join the dialout group") from None
            raise OSError(errno.ENODEV, "no such serial port is there and free") from None
        self._received = bytearray()

    def _receive(self, deadline_ns: int) -> None:
        data = self._serial.read(self._serial.in_waiting or 1)
        if not data or now_ns() > deadline_ns:
            raise TimeoutError(errno.ETIMEDOUT, "it sends no frames")
        self._received += data

    def grab(self) -> Shot:
        received, deadline_ns = self._received, now_ns() + round(2 * STALL_S * SECOND)
        # The firmware's log comes between frames.
        while (start := received.find(START)) < 0 or len(received) < start + HEADER_BYTES:
            del received[:-HEADER_BYTES]
            self._receive(deadline_ns)
        capture_ns, first = now_ns(), start + HEADER_BYTES
        end = first + int.from_bytes(received[first - 2 : first], "little")
        # Lost bytes bring the next frame's start early.
        while (early := received.find(START, first, end + len(START) - 1)) < 0 and len(
            received
        ) < end:
            self._receive(deadline_ns)
        jpeg = bytes(received[first:end]) if early < 0 else None
        del received[: end if early < 0 else early]
        return Shot(jpeg, capture_ns)

    def adjust(self, settings: Settings) -> dict[str, float | None]:
        return NO_CONTROLS

    def close(self) -> None:
        self._serial.close()

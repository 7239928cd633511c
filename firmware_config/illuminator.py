"""The driver for native/illuminator.c."""

import contextlib
import threading
import time

import serial

from firmware_config.rig import BY_SERIAL, Lighting, RigError

BAUD = 115_200
GREETING = b"gazed-illuminator 1\n"
HEARTBEAT_S = 0.1
REPLY_S = 0.25
BOOT_S = 3.0  # opening the port resets an Arduino into its boot loader


class Illuminator:
    """Keeps the banks at their levels while it lives, and finds the board again if it is lost."""

    def __init__(self, lighting: Lighting) -> None:
        self._name, self.levels = lighting.port, {"dark": lighting.dark, "bright": lighting.bright}
        self.problem: str | None = None
        self._lock, self._closed = threading.Lock(), threading.Event()
        try:
            self._port = self._connect()
        except OSError as error:
            raise RigError(
                f"cannot use the illuminator on {self._name}: {error}. Check the cable, the "
                "firmware, and on Linux that you are in the dialout group"
            ) from None
        self._heart = threading.Thread(target=self._beat, daemon=True)
        self._heart.start()

    def _connect(self) -> serial.Serial:
        from serial.tools.list_ports import comports

        named = (
            port.device for port in comports() if f"{BY_SERIAL}{port.serial_number}" == self._name
        )
        device = next(named, self._name)
        with contextlib.ExitStack() as stack:
            port = stack.enter_context(
                serial.Serial(device, BAUD, timeout=REPLY_S, write_timeout=REPLY_S, exclusive=True)
            )
            deadline = time.monotonic() + BOOT_S
            while time.monotonic() < deadline and not self._closed.is_set():
                port.write(b"\nID\n")  # the first newline ends whatever came before
                if port.read_until(GREETING, 256).endswith(GREETING):
                    stack.pop_all()
                    return port
        raise TimeoutError("it does not answer as gazed's firmware")

    def _send(self, dark: int, bright: int) -> None:
        self._port.write(b"SET %d %d\n" % (dark, bright))
        reply = b"OK %d %d\n" % (dark, bright)
        if not self._port.read_until(reply, 256).endswith(reply):
            raise TimeoutError("it has stopped answering")

    def _beat(self) -> None:
        while not self._closed.is_set():
            try:
                if not self._port.is_open:
                    self._port = self._connect()
                with self._lock:
                    self._send(**self.levels)
                self.problem = None
            except OSError as error:
                with self._lock:
                    self.problem = str(error)
                    self._port.close()
            self._closed.wait(HEARTBEAT_S)

    def set(self, **levels: int) -> int:
        """Change `dark` or `bright`. Returns `time.perf_counter_ns()` as the command left."""
        for name, level in levels.items():
            if not 0 <= level <= 100:
                raise RigError(f"`{name}` must be from 0 to 100")
        with self._lock:
            # Kept even if the board is away, so that it never comes back brighter than was asked.
            self.levels, sent_ns = self.levels | levels, time.perf_counter_ns()
            try:
                if self.problem:
                    raise OSError(self.problem)
                self._send(**self.levels)
            except OSError as error:
                raise RigError(f"the illuminator is lost ({error}); check its cable") from None
        return sent_ns

    def close(self) -> None:
        self._closed.set()
        self._heart.join()
        with contextlib.suppress(OSError):
            self._send(0, 0)
        self._port.close()

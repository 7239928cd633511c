"""A stand-in for the kernel's side of V4L2. test_vivid.py runs the same code on a real driver."""

import errno
import os
import time
from dataclasses import dataclass, field

import cv2
import numpy as np

from tracker.sources.cameras import videodev as v

WIDTH, HEIGHT, BUFFER_BYTES = 64, 48, 2**16
BUFFERS = 4  # a driver may give fewer than it is asked for
PICTURE = np.add.outer(2 * np.arange(HEIGHT), 2 * np.arange(WIDTH)).astype(np.uint8)
PITCHES = {"GREY": WIDTH + 8, "Y16 ": 2 * WIDTH + 8, "YUYV": 2 * WIDTH + 8, "MJPG": 0}


def payload(form):
    if form == "MJPG":
        return cv2.imencode(".jpg", PICTURE)[1].tobytes()
    rows = {
        "GREY": PICTURE,
        "Y16 ": (PICTURE.astype("<u2") << 2).view(np.uint8),
        "YUYV": np.dstack([PICTURE, np.full_like(PICTURE, 128)]).reshape(HEIGHT, -1),
    }[form]
    return np.pad(rows, ((0, 0), (0, 8))).tobytes()


def fail(number):
    raise OSError(number, os.strerror(number))


@dataclass
class FakeCamera:
    port: str = "usb-1"
    formats: tuple = ("GREY",)
    errors: dict = field(default_factory=dict)  # (request, format) to errno
    controls: dict = field(default_factory=lambda: {v.CID_EXPOSURE_ABSOLUTE: 1, v.CID_GAIN: 1})
    script: list = field(default_factory=list)  # fields of the next buffers
    sequence: int = 0
    form: str = ""
    sizes: tuple = ((WIDTH, HEIGHT),)
    widest: int = WIDTH  # that the bus has room for
    width: int = 0

    def ioctl(self, fd, request, it):
        if number := self.errors.get((request, self.form)):
            fail(number)
        match request:
            case v.QUERYCAP:
                it.card, it.bus_info, it.device_caps = b"Fake", self.port.encode(), 1
            case v.ENUM_FMT if it.index < len(self.formats):
                it.pixelformat = int.from_bytes(self.formats[it.index].encode(), "little")
            case v.ENUM_FRAMESIZES if it.index < len(self.sizes):
                it.type, (it.width, it.height) = v.DISCRETE, self.sizes[it.index]
            case v.ENUM_FRAMEINTERVALS if it.index < 2:
                it.numerator, it.denominator = 1, (120, 30)[it.index]
            case v.S_FMT:
                self.form = it.pixelformat.to_bytes(4, "little").decode()
                it.bytesperline, self.width = PITCHES[self.form], it.width
            case v.STREAMON if self.width > self.widest:
                fail(errno.ENOSPC)
            case v.QUERYBUF:
                it.length, it.offset = BUFFER_BYTES, it.index * BUFFER_BYTES
            case v.DQBUF:
                self.deliver(fd, it)
            case v.S_CTRL if it.id in self.controls:
                self.controls[it.id] = min(it.value, 100)
            case v.G_CTRL if it.id in self.controls:
                it.value = self.controls[it.id]
            case v.REQBUFS:
                it.count = min(it.count, BUFFERS)
            case v.S_PARM | v.QBUF | v.STREAMON:
                pass
            case _:
                fail(errno.EINVAL)

    def deliver(self, fd, buffer):
        time.sleep(1 / 120)
        buffer.index, buffer.flags = self.sequence % BUFFERS, v.BUF_FLAG_TIMESTAMP_MONOTONIC
        buffer.bytesused = os.pwrite(fd, payload(self.form), buffer.index * BUFFER_BYTES)
        buffer.seconds, buffer.microseconds = divmod(time.monotonic_ns() // 1000 - 4000, 10**6)
        buffer.sequence = (self.sequence + 1) % 2**32
        for name, value in (self.script.pop(0) if self.script else {}).items():
            setattr(buffer, name, value)
        self.sequence = buffer.sequence


class FakeKernel:
    """Device nodes are plain files in `folder`, which can be mapped like the real ones."""

    def __init__(self, folder):
        self.folder, self._cameras = folder, {}

    def plug(self, number, camera, serial=None, interface=0):
        node = self.folder / f"video{number}"
        node.write_bytes(bytes(BUFFERS * BUFFER_BYTES))
        self._cameras[node.stat().st_ino] = camera
        interface = self.folder / "usb" / camera.port / f"1.{interface}"
        interface.mkdir(parents=True, exist_ok=True)
        if serial:
            interface.with_name("serial").write_text(serial + "\n")
        (self.folder / "sys" / node.name).mkdir(parents=True)
        (self.folder / "sys" / node.name / "device").symlink_to(interface)
        return camera

    def unplug(self, number):
        node = self.folder / f"video{number}"
        del self._cameras[node.stat().st_ino]
        node.unlink()
        (self.folder / "sys" / node.name / "device").unlink()
        (self.folder / "sys" / node.name).rmdir()

    def ioctl(self, fd, request, argument):
        camera = self._cameras.get(os.fstat(fd).st_ino) or fail(errno.ENODEV)
        camera.ioctl(fd, request, argument)

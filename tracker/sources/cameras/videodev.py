"""The parts of Linux's videodev2.h that are used. The tests hold them against the real header."""

import ctypes
from ctypes import Structure, c_char, c_int32, c_long, c_uint8, c_uint32, c_ulong

VIDEO_CAPTURE = MEMORY_MMAP = DISCRETE = EXPOSURE_MANUAL = 1
EXPOSURE_APERTURE_PRIORITY = 3  # a webcam's automatic exposure
CAP_VIDEO_CAPTURE = 0x1
BUF_FLAG_ERROR, BUF_FLAG_TIMESTAMP_MONOTONIC = 0x40, 0x2000
CID_GAMMA, CID_AUTOGAIN, CID_GAIN = 0x980910, 0x980912, 0x980913
CID_EXPOSURE_AUTO, CID_EXPOSURE_ABSOLUTE, CID_EXPOSURE_AUTO_PRIORITY = 0x9A0901, 0x9A0902, 0x9A0903


def _words(names: str) -> list[tuple[str, type]]:
    return [(name, c_uint32) for name in names.split()]


class Capability(Structure):
    _fields_ = (
        ("driver", c_char * 16),
        ("card", c_char * 32),
        ("bus_info", c_char * 32),
        *_words("version capabilities device_caps"),
        ("reserved", c_uint32 * 3),
    )


class FormatDescription(Structure):
    _fields_ = (
        *_words("index type flags"),
        ("description", c_char * 32),
        *_words("pixelformat"),
        ("reserved", c_uint32 * 4),
    )


class FrameSize(Structure):
    # A range of sizes has its least and greatest width where a discrete one has width and height.
    _fields_ = (*_words("index pixel_format type width height"), ("rest", c_uint32 * 6))


class FrameInterval(Structure):
    _fields_ = (
        *_words("index pixel_format width height type numerator denominator"),
        ("rest", c_uint32 * 6),
    )


class Format(Structure):
    _fields_ = (
        *_words("type"),
        ("alignment", ctypes.c_void_p * 0),  # the header's union holds pointers
        *_words("width height pixelformat field bytesperline sizeimage"),
        ("rest", c_uint8 * 176),
    )


class StreamParameters(Structure):
    _fields_ = (
        *_words("type capability capturemode numerator denominator"),
        ("rest", c_uint8 * 184),
    )


class BufferRequest(Structure):
    _fields_ = tuple(_words("count type memory capabilities reserved"))


class Buffer(Structure):
    _fields_ = (
        *_words("index type bytesused flags field"),
        ("seconds", c_long),
        ("microseconds", c_long),
        ("timecode", c_uint32 * 4),
        *_words("sequence memory"),
        ("offset", c_ulong),
        *_words("length reserved request_fd"),
    )


class Control(Structure):
    _fields_ = (("id", c_uint32), ("value", c_int32))


def _request(number: int, argument: type, direction: int = 3) -> int:
    """`direction` is 1 to write, 2 to read, and 3 for both."""
    return direction << 30 | ctypes.sizeof(argument) << 16 | ord("V") << 8 | number


QUERYCAP = _request(0, Capability, 2)
ENUM_FMT = _request(2, FormatDescription)
S_FMT = _request(5, Format)
REQBUFS = _request(8, BufferRequest)
QUERYBUF, QBUF, DQBUF = (_request(number, Buffer) for number in (9, 15, 17))
STREAMON = _request(18, c_int32, 1)
S_PARM = _request(22, StreamParameters)
G_CTRL, S_CTRL = _request(27, Control), _request(28, Control)
ENUM_FRAMESIZES = _request(74, FrameSize)
ENUM_FRAMEINTERVALS = _request(75, FrameInterval)

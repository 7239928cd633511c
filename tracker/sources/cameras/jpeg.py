"""JPEG to pixels. OpenCV would return a torn frame as if it were whole."""

import math
import re

import numpy as np
import simplejpeg

from tracker.core.arrays import Bytes

MOST_PIXELS = 4096 * 4096
END = b"\xff\xd9"
FRAME_HEADERS, RESTART_INTERVAL, SCAN = (0xC0, 0xC1), 0xDD, 0xDA
UNFILLED = 128  # the grey that libjpeg gives the blocks whose data never came
_SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
_RESTART = re.compile(rb"\xff[\xd0-\xd7]")
_BEFORE_A_MARKER = re.compile(rb"(?<!\xff)(?=\xff+[\xd0-\xd7\xd9])")
_FILLER = b"\x5a\xc3\x96\x3c" * 8


def _decoded(data: bytes, colour: bool, strict: bool) -> Bytes | None:
    try:
        height, width, *_ = simplejpeg.decode_jpeg_header(data, strict=strict)
        if height * width > MOST_PIXELS:
            return None
        pixels = simplejpeg.decode_jpeg(data, "BGR" if colour else "GRAY", strict=strict)
    except ValueError:
        return None
    return pixels if colour else pixels[..., 0]


def _parted(data: bytes) -> tuple[bytes, bytes, int] | None:
    """Its header with no stray bytes, its scan, and how many restart markers that should have."""
    header, at, blocks, interval = data[:2], 2, 0, 0
    while segment := _SEGMENT.search(data, at):
        kind, at = segment[1][0], segment.start(2) + max(int.from_bytes(segment[2]), 2)
        body = data[segment.end() : at]
        header += data[segment.start() : at] * (kind != 0xE0)  # JFIF's says nothing that we need
        if kind in FRAME_HEADERS and len(body) >= 9:
            across, down = divmod(body[7], 16) if body[5] > 1 else (1, 1)
            height, width = int.from_bytes(body[1:3]), int.from_bytes(body[3:5])
            blocks = math.ceil(width / 8 / (across or 1)) * math.ceil(height / 8 / (down or 1))
        elif kind == RESTART_INTERVAL:
            interval = int.from_bytes(body)
        elif kind == SCAN and blocks:
            return header, data[at:].partition(END)[0] + END, interval and (blocks - 1) // interval
    return None


def decode_jpeg(data: bytes, colour: bool = False) -> Bytes | None:
    """Grey, or BGR. None for a torn or absurd frame.

    Many cameras pad a whole picture. libjpeg tells only its first complaint, so that cannot show
    whether one is torn as well.
    """
    if (image := _decoded(data, colour, strict=True)) is not None:
        return image
    if not (parts := _parted(data)):
        return None
    header, scan, restarts = parts
    if _RESTART.findall(scan) != [bytes([0xFF, 0xD0 + count % 8]) for count in range(restarts)]:
        return None
    if (image := _decoded(header + scan, colour, strict=False)) is None:
        return None
    if not (image[:-7:8, :-7:8] == UNFILLED)[image[7::8, 7::8] == UNFILLED].any():
        return image
    # More padding changes the picture only if some of its own data is missing.
    padded = _decoded(header + _BEFORE_A_MARKER.sub(lambda _: _FILLER, scan), colour, strict=False)
    return image if padded is not None and np.array_equal(image, padded) else None

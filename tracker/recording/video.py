"""The lossless codec for frames that did not come as JPEG."""

from typing import Any

import numpy as np
import zstandard

from tracker.core.arrays import Bytes
from tracker.stream.messages import Message

RAW, PACKED = "gray", "delta-zstd"


def packed(message: Message) -> Message:
    """`message` with raw pixels compressed: each less its left neighbour, then zstd."""
    if message.get("format") != RAW:
        return message
    pixels = np.frombuffer(message["data"], np.uint8)
    steps = np.diff(pixels, prepend=np.uint8(0))
    return {**message, "format": PACKED, "data": zstandard.compress(steps.data, 1)}


def unpacked(message: Message) -> Bytes:
    shape: Any = message["height"], message["width"]
    with zstandard.ZstdDecompressor().stream_reader(message["data"]) as stream:
        steps = np.frombuffer(stream.read(shape[0] * shape[1]), np.uint8)
    return steps.cumsum(dtype=np.uint8).reshape(shape)

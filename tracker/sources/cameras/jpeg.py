"""JPEG to grey. OpenCV would return a torn frame as if it were whole."""

import simplejpeg

from tracker.core.arrays import Bytes

MOST_PIXELS = 4096 * 4096


def decode_jpeg(data: bytes) -> Bytes | None:
    """None for a torn or absurd frame."""
    for strict in (True, False):
        try:
            height, width, *_ = simplejpeg.decode_jpeg_header(data, strict=strict)
            if height * width > MOST_PIXELS:
                return None
            return simplejpeg.decode_jpeg(data, "GRAY", strict=strict).reshape(height, width)
        except ValueError as error:
            # Many cameras pad a good picture.
            if "extraneous bytes before marker 0xd9" not in str(error):
                return None
    return None

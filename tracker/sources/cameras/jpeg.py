"""JPEG to pixels. OpenCV would return a torn frame as if it were whole."""

import simplejpeg

from tracker.core.arrays import Bytes

MOST_PIXELS = 4096 * 4096


def decode_jpeg(data: bytes, colour: bool = False) -> Bytes | None:
    """Grey, or BGR. None for a torn or absurd frame."""
    for strict in (True, False):
        try:
            height, width, *_ = simplejpeg.decode_jpeg_header(data, strict=strict)
            if height * width > MOST_PIXELS:
                return None
            pixels = simplejpeg.decode_jpeg(data, "BGR" if colour else "GRAY", strict=strict)
            return pixels if colour else pixels[..., 0]
        except ValueError as error:
            # Many cameras pad a good picture.
            if "extraneous bytes before marker 0xd9" not in str(error):
                return None
    return None

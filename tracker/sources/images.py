"""Image files, as the right way up as their tags say."""

import contextlib
import re
import warnings
from pathlib import Path

import cv2
import numpy as np
import PIL.Image

from tracker.core.arrays import Bytes
from tracker.core.errors import InputError

HEIF_SUFFIXES = (".heic", ".heif")
IMAGE_SUFFIXES = (
    ".bmp",
    ".jpeg",
    ".jpg",
    ".pgm",
    ".png",
    ".ppm",
    ".tif",
    ".tiff",
    ".webp",
    *HEIF_SUFFIXES,
)
MOST_PIXELS = 120 * 10**6


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def image_files(folder: Path) -> list[Path]:
    files = [file for file in folder.iterdir() if is_image(file) and not file.name.startswith(".")]
    if not files:
        raise InputError(f"{folder} holds no images; give a folder of {', '.join(IMAGE_SUFFIXES)}")
    return sorted(files, key=_counting_order)


def _counting_order(file: Path) -> tuple[list[int | str], str]:
    """Puts frame2 before frame10."""
    parts = re.split(r"(\d+)", file.name.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], file.name


def _decoded(file: Path, colour: bool) -> Bytes | None:
    if heif := file.suffix.lower() in HEIF_SUFFIXES:
        import pi_heif

        pi_heif.register_heif_opener()
    with warnings.catch_warnings(action="ignore"), PIL.Image.open(file) as opened:
        if opened.width * opened.height > MOST_PIXELS:
            raise PIL.Image.DecompressionBombError
        if heif:
            return np.array(opened.convert("RGB" if colour else "L"))
    flags = cv2.IMREAD_COLOR_RGB if colour else cv2.IMREAD_ANYDEPTH
    return cv2.imdecode(np.fromfile(file, np.uint8), flags)


def read_image(file: Path, colour: bool = False) -> Bytes | None:
    """Grey, or RGB. None if it is damaged."""
    image = None
    try:
        with contextlib.suppress(
            OSError, ValueError, SyntaxError, EOFError, RuntimeError, cv2.error
        ):
            image = _decoded(file, colour)
    except PIL.Image.DecompressionBombError:
        raise InputError(f"{file} has over {MOST_PIXELS // 10**6} megapixels; shrink it") from None
    if image is None or image.dtype == np.uint8:
        return image
    # A 10- or 12-bit sensor fills only the bottom of a 16-bit file.
    return cv2.convertScaleAbs(image, alpha=255 / (float(image.max()) or 1))

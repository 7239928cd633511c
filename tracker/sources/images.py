"""Image files, as the right way up as their tags say."""

import contextlib
import logging
import re
import warnings
from collections.abc import Generator, Iterator
from decimal import Decimal
from pathlib import Path

import cv2
import numpy as np
import PIL.Image

from tracker.core.arrays import Matrix
from tracker.core.errors import InputError
from tracker.sources.footage import MOST_PIXELS, Depth, Picture

log = logging.getLogger(__name__)
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # its complaints name no file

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
STACK_SUFFIXES = (".tif", ".tiff")
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, cv2.error)


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def image_files(folder: Path) -> list[Path]:
    files = [file for file in folder.iterdir() if is_image(file) and not file.name.startswith(".")]
    if not files:
        raise InputError(f"{folder} holds no images; give a folder of {', '.join(IMAGE_SUFFIXES)}")
    # Names may be times, where 12.04 comes before 12.2; unless they are counts, with 1.1 and 1.10.
    numbers = {file: _numbered(file, r"\d+\.\d+|\d+") for file in files}
    if len(set(numbers.values())) < len({file.stem for file in files}):
        numbers = {file: _numbered(file, r"\d+") for file in files}
    return sorted(files, key=lambda file: (numbers[file], file.name))


def _numbered(file: Path, number: str) -> tuple[Decimal | str, ...]:
    """Puts frame2 before frame10."""
    parts = re.split(f"({number})", file.stem.lower(), flags=re.ASCII)
    return tuple(Decimal(part) if index % 2 else part for index, part in enumerate(parts))


def _pages(file: Path) -> int:
    if file.suffix.lower() in STACK_SUFFIXES:
        with (
            contextlib.suppress(*_DAMAGE, PIL.Image.DecompressionBombError),
            _opened(file) as stack,
        ):
            return getattr(stack, "n_frames", 1)
    return 1


def _opened(file: Path) -> PIL.Image.Image:
    if file.suffix.lower() in HEIF_SUFFIXES:
        import pillow_heif

        pillow_heif.register_heif_opener()
    with warnings.catch_warnings(action="ignore"):
        return PIL.Image.open(file)


def _decoded(file: Path, pages: int, colour: bool) -> Generator[Matrix | None, None, None]:
    with _opened(file) as opened:
        for page in range(pages):
            opened.seek(page)
            if opened.width * opened.height > MOST_PIXELS:
                raise PIL.Image.DecompressionBombError
            if pages > 1 and opened.mode[0] in "IF":
                yield np.array(opened, float)
            elif pages > 1 or file.suffix.lower() in HEIF_SUFFIXES:
                yield np.array(opened.convert("RGB" if colour else "L"))
            else:
                flags = cv2.IMREAD_COLOR_RGB if colour else cv2.IMREAD_ANYDEPTH
                yield cv2.imdecode(np.fromfile(file, np.uint8), flags)


class Images:
    """A grey TIFF may be a stack of many."""

    def __init__(self, path: Path, files: list[Path], colour: bool) -> None:
        self.path, self.files, self._colour = path, files, colour
        self._pages = [1 if colour else _pages(file) for file in files]
        self.fps: float | None = None
        self.start_s: float | None = None
        self.claimed_frames: int | None = sum(self._pages)
        self._reported = set(files)  # nothing is said of damage until it is gone through
        if all(picture.image is None for picture in self):
            raise InputError(f"{path} is damaged: no image decodes; check it in a viewer")
        self._reported.clear()

    def __iter__(self) -> Iterator[Picture]:
        depth = Depth()
        for file, pages in zip(self.files, self._pages, strict=True):
            images = _decoded(file, pages, self._colour)
            for _ in range(pages):
                try:
                    image = next(images, None)
                except PIL.Image.DecompressionBombError:
                    most = MOST_PIXELS // 10**6
                    raise InputError(f"{file} has over {most} megapixels; shrink it") from None
                except _DAMAGE:
                    image = None
                if image is None and file not in self._reported:
                    self._reported.add(file)
                    log.warning("%s is damaged or unreadable; its frame is left empty", file)
                yield Picture(None if image is None else depth(image), None)
            images.close()

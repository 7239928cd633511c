"""Videos and images on disk, as grey frames."""

import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import cv2
import numpy as np

from tracker.arrays import Bytes
from tracker.errors import InputError

log = logging.getLogger(__name__)

IMAGE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
FAILED_READS_AT_END = 100  # fewer in a row are damage, with more to decode behind it
HEADER_SLACK_FRAMES = 2  # a count worked out from the duration is often this far off
# FFmpeg will draw any text file as a video.
_TEXT_CODEC = cv2.VideoWriter.fourcc(*"ansi")

# Their complaints name no file. Ours do.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


class Picture(NamedTuple):
    image: Bytes | None  # None for a damaged image, which keeps its place in the count
    time_s: float | None
    state: dict[str, Any] | None = None  # a recording's tracker, as it was before this frame


class Footage(Protocol):
    """Can be gone through any number of times."""

    path: Path
    fps: float | None
    claimed_frames: int | None  # a header can be wrong

    def __iter__(self) -> Iterator[Picture]: ...


def open_footage(path: Path) -> Footage:
    """A video, an image or a folder of images, known to hold at least one frame."""
    try:
        if path.is_dir():
            return Images(path, _image_files(path))
        if not path.stat().st_size:
            raise InputError(f"{path} is empty; give a video or a folder of images")
        path.open("rb").close()
    except OSError as error:
        raise InputError(f"cannot open {path}: {error.strerror}; check the path") from None
    return Images(path, [path]) if path.suffix.lower() in IMAGE_SUFFIXES else Video(path)


class Video:
    def __init__(self, path: Path) -> None:
        self.path = path
        capture = self._open()
        fps, frames = capture.get(cv2.CAP_PROP_FPS), capture.get(cv2.CAP_PROP_FRAME_COUNT)
        self.fps = fps if fps > 0 else None
        self.claimed_frames = int(frames) if frames > 0 else None
        if capture.get(cv2.CAP_PROP_FOURCC) == _TEXT_CODEC or _next_image(capture) is None:
            raise InputError(
                f"{path} is damaged or is not a video: no frame decodes; check it in a player"
            )

    def _open(self) -> cv2.VideoCapture:
        # An absolute path cannot be taken for one of FFmpeg's protocols.
        options = [cv2.CAP_PROP_N_THREADS, 1]
        return cv2.VideoCapture(str(self.path.absolute()), cv2.CAP_FFMPEG, options)

    def __iter__(self) -> Iterator[Picture]:
        capture, count = self._open(), 0
        while (image := _next_image(capture)) is not None:
            yield Picture(image, capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
            count += 1
        if self.claimed_frames and count < self.claimed_frames - HEADER_SLACK_FRAMES:
            log.warning(
                "%s: %d frames decode, though its header claims %d; it may be cut short or damaged",
                *(self.path, count, self.claimed_frames),
            )
        self.claimed_frames = count


def _next_image(capture: cv2.VideoCapture) -> Bytes | None:
    for _ in range(FAILED_READS_AT_END):
        decoded, image = capture.read()
        if decoded:
            return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    return None


class Images:
    def __init__(self, path: Path, files: list[Path]) -> None:
        self.path, self._files = path, files
        self.fps: float | None = None
        self.claimed_frames: int | None = len(files)
        self._reported: set[Path] = set()
        if all(_read_image(file) is None for file in files):
            raise InputError(f"{path} is damaged: no image decodes; check it in a viewer")

    def __iter__(self) -> Iterator[Picture]:
        for file in self._files:
            image = _read_image(file)
            if image is None and file not in self._reported:
                self._reported.add(file)
                log.warning("%s is damaged or unreadable; its frame has no pupil", file)
            yield Picture(image, None)


def _image_files(folder: Path) -> list[Path]:
    files = [
        file
        for file in folder.iterdir()
        if file.suffix.lower() in IMAGE_SUFFIXES and not file.name.startswith(".")
    ]
    if not files:
        raise InputError(f"{folder} holds no images; give a folder of {', '.join(IMAGE_SUFFIXES)}")
    return sorted(files, key=_counting_order)


def _counting_order(file: Path) -> tuple[list[int | str], str]:
    """Puts frame2 before frame10."""
    parts = re.split(r"(\d+)", file.name.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], file.name


def _read_image(file: Path) -> Bytes | None:
    try:
        image = cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_ANYDEPTH)
    except (OSError, cv2.error):
        return None
    if image is None or image.dtype == np.uint8:
        return image
    # A 10- or 12-bit sensor fills only the bottom of a 16-bit file.
    return cv2.convertScaleAbs(image, alpha=255 / (float(image.max()) or 1))

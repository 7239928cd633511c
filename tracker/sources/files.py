"""Videos and images on disk, as grey or RGB frames."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import cv2

from tracker.core.arrays import Bytes
from tracker.core.errors import InputError
from tracker.sources.images import MOST_PIXELS, image_files, is_image, read_image

log = logging.getLogger(__name__)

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


def open_footage(path: Path, colour: bool = False) -> Footage:
    """A video, an image or a folder of images, known to hold at least one frame."""
    try:
        if path.is_dir():
            return Images(path, image_files(path), colour)
        if not path.stat().st_size:
            raise InputError(f"{path} is empty; give a video or a folder of images")
        path.open("rb").close()
    except OSError as error:
        raise InputError(f"cannot open {path}: {error.strerror}; check the path") from None
    return Images(path, [path], colour) if is_image(path) else Video(path, colour)


class Video:
    def __init__(self, path: Path, colour: bool) -> None:
        self.path, self._conversion = path, cv2.COLOR_BGR2RGB if colour else cv2.COLOR_BGR2GRAY
        capture = self._open()
        fps, frames = capture.get(cv2.CAP_PROP_FPS), capture.get(cv2.CAP_PROP_FRAME_COUNT)
        self.fps = fps if fps > 0 else None
        self.claimed_frames = int(frames) if frames > 0 else None
        if (
            capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
            > MOST_PIXELS
        ):
            raise InputError(f"{path} has over {MOST_PIXELS // 10**6} megapixels; shrink it")
        if capture.get(cv2.CAP_PROP_FOURCC) == _TEXT_CODEC or _next_image(capture) is None:
            raise InputError(
                f"{path} is damaged or is not a video: no frame decodes; check it in a player"
            )

    def _open(self) -> cv2.VideoCapture:
        # An absolute path cannot be taken for one of FFmpeg's protocols.
        options = [cv2.CAP_PROP_N_THREADS, 1]
        capture = cv2.VideoCapture(str(self.path.absolute()), cv2.CAP_FFMPEG, options)
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # its default differs between releases
        return capture

    def __iter__(self) -> Iterator[Picture]:
        capture, count = self._open(), 0
        while (image := _next_image(capture)) is not None:
            yield Picture(
                cv2.cvtColor(image, self._conversion), capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            )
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
            return image
    return None


class Images:
    def __init__(self, path: Path, files: list[Path], colour: bool) -> None:
        self.path, self.files, self._colour = path, files, colour
        self.fps: float | None = None
        self.claimed_frames: int | None = len(files)
        self._reported: set[Path] = set()
        if all(read_image(file) is None for file in files):
            raise InputError(f"{path} is damaged: no image decodes; check it in a viewer")

    def __iter__(self) -> Iterator[Picture]:
        for file in self.files:
            image = read_image(file, self._colour)
            if image is None and file not in self._reported:
                self._reported.add(file)
                log.warning("%s is damaged or unreadable; its frame is left empty", file)
            yield Picture(image, None)

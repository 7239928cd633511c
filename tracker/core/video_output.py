"""Writing an overlay video."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2

from tracker.core.arrays import Bytes
from tracker.core.errors import InputError
from tracker.core.outputs import atomic_write, refuse_existing

OVERLAY_FPS = 25.0  # for footage with no rate
CODECS = {".mp4": "mp4v", ".avi": "MJPG"}


def refuse_as_video(path: Path) -> None:
    refuse_existing(path)
    if path.suffix.lower() not in CODECS:
        raise InputError(f"{path}: give the overlay its own {' or '.join(CODECS)} file")


@contextlib.contextmanager
def video_writer(path: Path, fps: float) -> Iterator[Callable[[Bytes], None]]:
    """A function that adds a picture, resized to match the first."""
    writer, size = cv2.VideoWriter(), (0, 0)

    def write(picture: Bytes) -> None:
        nonlocal size
        if not writer.isOpened():
            size = picture.shape[1], picture.shape[0]
            codec = cv2.VideoWriter.fourcc(*CODECS[path.suffix.lower()])
            if not writer.open(str(draft.absolute()), codec, round(fps, 2), size):
                raise InputError(f"cannot write a video to {path}; try another name or --fps")
        writer.write(cv2.resize(picture, size))

    with atomic_write(path) as draft:
        try:
            yield write
        finally:
            writer.release()

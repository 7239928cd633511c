"""Videos and images on disk, as grey or RGB frames."""

from pathlib import Path

from tracker.core.errors import InputError
from tracker.sources.footage import Footage
from tracker.sources.images import Images, image_files, is_image


def open_footage(path: Path, colour: bool = False, all_cores: bool = False) -> Footage:
    """A video, an image or a folder of images, known to hold at least one frame."""
    try:
        if path.is_dir():
            return Images(path, image_files(path), colour)
        if not path.stat().st_size:
            raise InputError(f"{path} is empty; give a video or a folder of images")
        path.open("rb").close()
    except OSError as error:
        raise InputError(f"cannot open {path}: {error.strerror}; check the path") from None
    if is_image(path):
        return Images(path, [path], colour)
    from tracker.sources.video import Video  # slow to load, and a photo has no need of it

    return Video(path, colour, all_cores)

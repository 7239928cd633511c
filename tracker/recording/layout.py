"""What a recording holds. docs/recording.md describes the format."""

import re
from pathlib import Path

FORMAT_VERSION = 1
LIBRARY = "gazed"
ENCODING = "msgpack"
SUFFIX = ".mcap"
DEFAULT_FOLDER = "~/recordings"
GAP = "recording.gap"
OTHER = "other"  # the channel that topics share once there are too many


def is_recording(source: object) -> bool:
    return str(source).lower().endswith(SUFFIX)


def pupil_videos(folder: Path, camera: str = "eye[01]") -> list[Path]:
    """The parts of a video in a Pupil Core recording, in order."""
    named = rf"{camera}(_\d+)?\.(mp4|mjpeg|mkv|avi|h264)"
    return sorted(path for path in folder.iterdir() if re.fullmatch(named, path.name))


def is_pupil_core(path: Path) -> bool:
    """Whether it is the folder of a recording by Pupil Capture or Pupil Mobile."""
    return path.is_dir() and bool((path / "pupil.pldata").is_file() or pupil_videos(path))

"""From any input to Traces. Each kind loads only its own libraries."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tracker.core.errors import InputError
from tracker.recording.layout import is_recording

if TYPE_CHECKING:
    from tracker.traces.traces import Traces

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat")
SNIFFED_BYTES = 4096


class Reading(NamedTuple):
    """How to take an input: the options of `read_traces`."""

    sides_checked: bool = False  # the rig's left, right and up can be trusted
    mirrored: bool = False  # a face's picture is
    overlay: Path | None = None  # a video to draw a face's eyes on
    units: str | None = None  # "deg" or "rad", for a table; by default degrees, if they can be


def is_footage(path: Path) -> bool:
    """Text, of whatever name, has no zero bytes. Photos and videos all do."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name the files in it")
    if is_recording(path) or path.suffix.lower() in TEXT_SUFFIXES:
        return False
    try:
        with path.open("rb") as file:
            start = file.read(SNIFFED_BYTES)
            return not start or b"\0" in start or path.suffix.lower() in (".pgm", ".ppm")
    except OSError as error:
        raise InputError(f"cannot open {path}: {error.strerror}; check the path") from None


def read_traces(path: str | Path, **options: object) -> "Traces":
    """Read a recording, a CSV table or a video of a face. The options are those of `Reading`."""
    path, how = Path(path), Reading(**options)  # type: ignore[arg-type]
    if is_footage(path):
        from tracker.faces import files
        from tracker.traces.face_video import from_face_frames

        seen = files.face_frames(files.opened(path), overlay=how.overlay)
        return from_face_frames(str(path), seen, how.mirrored)
    if how.mirrored or how.overlay:
        raise InputError(f"{path} is not a video or a photo, so it cannot be mirrored or overlaid")
    if is_recording(path):
        from tracker.recording.collecting import read_recording
        from tracker.traces.recordings import from_recording

        return from_recording(read_recording(path), how.sides_checked)
    from tracker.traces.csv_traces import from_csv

    return from_csv(path, how.units)

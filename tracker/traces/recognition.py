"""Telling what a file that cannot be read seems to be, and what to do."""

import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path

from tracker.core.errors import GazedError, InputError

AS_CSV = "save its samples as CSV"
_STARTS = {
    b"SR_RESEARCH": "an EyeLink EDF file; convert it with SR Research's edf2asc, and give the .asc",
    b"PK\x03\x04": f"a workbook or a zip archive; unpack it, or {AS_CSV}",
    b"\xd0\xcf\x11\xe0": f"an Excel workbook; {AS_CSV}",
    b"MATLAB": f"a MATLAB file; {AS_CSV}",
    b"\x89HDF": f"an HDF5 file; {AS_CSV}",
    b"XDF:": f"a Lab Streaming Layer recording; {AS_CSV}",
    b"PAR1": f"a Parquet table; {AS_CSV}",
    b"\x93NUMPY": "a NumPy array; if it is of a Pupil Core recording, give the whole folder",
    b"\xff\xfe": "UTF-16 text; save it as UTF-8 CSV",
    b"\x89MCAP": "a recording; give it a name that ends in .mcap",
}
_SUFFIXES = {
    ".edf": _STARTS[b"SR_RESEARCH"],
    ".pldata": "a part of a Pupil Core recording; give the whole folder",
}
EVENT_LIST = "a list of events, with no samples; give the file of samples that goes with it"
TABLES = {
    ("start_timestamp", "duration"): EVENT_LIST,
    ("label", "duration_s", "amplitude_deg"): EVENT_LIST,
    (
        "file",
        "frame",
        "left_x",
    ): "a table of `gazed faces`, which lacks the eyes' corners; give the video",
}


def refuse_other_formats(path: Path, start: bytes) -> None:
    known = (seems for magic, seems in _STARTS.items() if start.startswith(magic))
    if seems := next(known, _SUFFIXES.get(path.suffix.lower())):
        raise InputError(f"{path} seems to be {seems}")


def _shows_a_pupil(path: Path) -> bool:
    from tracker.detection.tracker import PupilTracker
    from tracker.sources.files import open_footage

    with contextlib.suppress(InputError):
        pictures = itertools.islice(open_footage(path), 0, 40, 4)
        images = [image for image, *_ in pictures if image is not None]
        close = [PupilTracker().detect(image).major > image.shape[1] / 40 for image in images]
        return len(close) > 1 and 2 * sum(close) > len(close)
    return False


@contextlib.contextmanager
def taken_for_a_face(path: Path) -> Iterator[None]:
    """If that fails because it is a headset's video, say so."""
    try:
        yield
    except GazedError:
        if not _shows_a_pupil(path):
            raise
        raise InputError(
            f"{path} seems to be an eye camera's video, not a face; make a recording of it with "
            "`gazed process --source RIGHT --source LEFT --out FILE.mcap`, and give that"
        ) from None

"""Telling what a file that cannot be read seems to be, and what to do."""

import contextlib
import itertools
from pathlib import Path

import numpy as np

from tracker.core.arrays import Bytes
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


def _shows_a_face(images: list[Bytes]) -> bool:
    from tracker.faces.following import in_still

    with contextlib.suppress(GazedError):  # without the models, only a pupil can be told
        return any(in_still(image).face for image in images)
    return False


def _shows_a_pupil(images: list[Bytes]) -> bool:
    from tracker.detection.tracker import PupilTracker

    greys = (np.ascontiguousarray(image[..., 1]) for image in images)
    close = [PupilTracker().detect(grey).major > grey.shape[1] / 40 for grey in greys]
    return 2 * sum(close) > len(close)


def refuse_eye_video(path: Path) -> None:
    """By its first frames, since searching all of a headset's video for a face would take hours."""
    from tracker.sources.files import open_footage

    if (footage := open_footage(path, colour=True)).claimed_frames == 1:
        return
    images = [image for image, *_ in itertools.islice(footage, 0, 40, 4) if image is not None]
    if len(images) > 1 and not _shows_a_face(images) and _shows_a_pupil(images):
        raise InputError(
            f"{path} seems to be an eye camera's video, not a face; make a recording of it with "
            "`gazed process --source RIGHT --source LEFT --out FILE.mcap`, and give that"
        )

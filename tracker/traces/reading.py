"""From any input to Traces, or to a Recording. Each kind loads only its own libraries."""

import functools
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tracker.core.errors import InputError
from tracker.recording.layout import is_pupil_core, is_recording
from tracker.traces import recognition
from tracker.traces.options import ORIGINS, TIME_UNITS_S, UNITS, Reading

if TYPE_CHECKING:
    from tracker.processing.material import Material
    from tracker.recording.tables import Recording
    from tracker.traces.traces import Traces

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".asc", ".gz")
SNIFFED_BYTES = 4096


def is_footage(path: Path) -> bool:
    """Text, of whatever name, has no zero bytes. Photos and videos all do."""
    if path.is_dir() or is_recording(path):
        return False
    try:
        with path.open("rb") as file:
            recognition.refuse_other_formats(path, start := file.read(SNIFFED_BYTES))
    except OSError as error:
        raise InputError(f"cannot open {path}: {error.strerror}; check the path") from None
    suffix = path.suffix.lower()
    return suffix not in TEXT_SUFFIXES and (
        not start or b"\0" in start or suffix in (".pgm", ".ppm")
    )


def _processed(path: Path, material: "Material") -> "Recording":
    from tracker.processing.process import Processor
    from tracker.recording.collecting import collect

    return collect(Processor(material), path)


def _in_folder(folder: Path) -> Path:
    """The one file of samples in an export's folder."""
    for name in ("gaze_positions.csv", "pupil_positions.csv"):
        if (path := folder / name).is_file():
            with path.open("rb") as file:
                if file.readline() and file.readline():
                    return path
    raise InputError(
        f"{folder} is a folder, but no Pupil Core recording or export; name the files in it"
    )


def _from_text(path: Path, how: Reading) -> "Traces | Recording":
    from tracker.traces import bids, csv_traces, eyelink, gazepoint, pupil_player
    from tracker.traces.tables import first_lines, header_with

    if re.search(r"_physio\.tsv(\.gz)?$", path.name):
        return bids.from_bids(path, how)
    lines = first_lines(path)
    if how.columns or header_with(lines, [csv_traces.TIME]):
        return csv_traces.from_csv(path, lines, how)
    if eyelink.is_eyelink(lines):
        return eyelink.from_eyelink(path, how)
    for names, read in (
        (pupil_player.SIGNATURE, pupil_player.from_pupil_player),
        (pupil_player.ON_SURFACE, pupil_player.from_pupil_player),
        (gazepoint.SIGNATURE, gazepoint.from_gazepoint),
    ):
        if header := header_with(lines, names):
            return read(path, header, how)
    for names in (("pupil_timestamp", "ellipse_axis_a"), ("frame", "major", "minor")):
        if header := header_with(lines, names):
            from tracker.traces.ellipse_tables import material_of_table

            return _processed(path, material_of_table(path, header))
    for columns, seems in recognition.TABLES.items():
        if header_with(lines, columns):
            raise InputError(f"{path} seems to be {seems}")
    return csv_traces.from_csv(path, lines, how)


def _read(path: Path, how: Reading) -> "Traces | Recording":
    for value, choices in (
        (how.units, UNITS),
        (how.time_unit, TIME_UNITS_S),
        (how.origin, ORIGINS),
    ):
        if value is not None and value not in choices:
            raise InputError(f"{value!r} is not one of {', '.join(choices)}")
    if is_footage(path):
        from tracker.faces import files
        from tracker.traces.face_video import from_face_frames

        recognition.refuse_eye_video(path)
        seen = files.face_frames(files.opened(path), overlay=how.overlay)
        return from_face_frames(str(path), seen, how.mirrored)
    if how.mirrored or how.overlay:
        raise InputError(f"{path} is not a video or a photo, so it cannot be mirrored or overlaid")
    if is_recording(path):
        from tracker.recording.collecting import read_recording

        return read_recording(path)
    if is_pupil_core(path):
        from tracker.processing.pupil_core import from_pupil_core

        return _processed(path, from_pupil_core(path, {0, 1}))
    return _from_text(_in_folder(path) if path.is_dir() else path, how)


def read_traces(path: str | Path, **options: Any) -> "Traces":
    """Read a recording, another tracker's file, a table or a video of a face.

    The options are those of `Reading`.
    """
    from tracker.traces.recordings import from_recording
    from tracker.traces.traces import Traces

    found = _read(Path(path), how := Reading(**options))
    return found if isinstance(found, Traces) else from_recording(found, how.sides_checked)


def read_in_pieces(
    path: Path, how: Reading, calibration: Path | None = None
) -> Iterable["Recording"]:
    """Any input, in the tables that reports and exports are made from."""
    from tracker.recording.pieces import pieces_of
    from tracker.recording.tables import Recording

    amend = None
    if calibration:
        from tracker.recording.calibrations import load
        from tracker.recording.recalibration import recalibrated

        amend = functools.partial(recalibrated, calibration=load(calibration))
    if is_recording(path):
        return pieces_of(path, amend)
    if not isinstance(found := _read(path, how), Recording):
        from tracker.traces.as_recording import as_recording

        found.require_gaze()
        found = as_recording(found)
    return [amend(found) if amend else found]

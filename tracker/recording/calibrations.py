"""Saved calibrations, and applying one to a recording afterwards."""

import json
import time
import urllib.parse
from pathlib import Path

import platformdirs

from calibration.stored import Calibration, CalibrationError
from tracker.core.errors import InputError
from tracker.core.outputs import atomic_write, unused_name
from tracker.recording.collecting import read_recording
from tracker.recording.layout import is_recording

LARGEST_FILE_BYTES = 2**17


def folder_of(subject: str) -> Path:
    name = urllib.parse.quote(subject, safe="").replace(".", "%2E")
    return platformdirs.user_data_path("gazed") / "calibrations" / f"sub-{name}"


def save(calibration: Calibration) -> Path:
    """As a new file, so that every earlier one is kept."""
    stamp = time.strftime("%Y-%m-%dT%H%M%SZ", time.gmtime())
    path = unused_name(folder_of(calibration.subject), stamp, ".json")
    with atomic_write(path) as draft:
        draft.write_text(json.dumps(calibration.to_dict(), indent=1))
    return path


def newest(subject: str) -> Path:
    if not subject:
        raise InputError("no subject is named; run `gazed subject ID`, or name the file")
    if not (saved := sorted(folder_of(subject).glob("[0-9]*.json"))):
        raise InputError(f"{folder_of(subject)} holds no calibration; run `gazed calibrate`")
    return saved[-1]


def load(path: Path) -> Calibration:
    """From its own file, or from a recording made with it."""
    try:
        if is_recording(path):
            if (stored := read_recording(path).calibration()).eyes:
                return stored
            raise CalibrationError("it was recorded with no calibration")
        if path.stat().st_size > LARGEST_FILE_BYTES:
            raise CalibrationError(f"a calibration is at most {LARGEST_FILE_BYTES} bytes")
        return Calibration.from_dict(json.loads(path.read_bytes()))
    except InputError:
        raise
    except CalibrationError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"cannot open {path}: {error.strerror}; check the path") from None
    except (ValueError, RecursionError):
        raise InputError(f"{path} is not a calibration from `gazed calibrate`") from None

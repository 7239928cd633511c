"""Saved calibrations, and applying one to a recording afterwards."""

import json
import time
import urllib.parse
from dataclasses import replace
from pathlib import Path

import numpy as np
import platformdirs

from calibration.modeller import follow
from calibration.stored import Calibration, CalibrationError
from firmware_config.screen import Screen
from tracker.core.errors import InputError
from tracker.core.eyes import EYES
from tracker.core.outputs import atomic_write, unused_name
from tracker.recording.collecting import read_recording
from tracker.recording.layout import is_recording
from tracker.recording.reader import Entry
from tracker.recording.tables import GAZE_COLUMNS, Recording
from tracker.stream.gaze_messages import NO_SCREEN
from tracker.stream.messages import CALIBRATION_CHANGED, EVENT_TOPICS, notification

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


def recalibrated(recording: Recording, calibration: Calibration) -> Recording:
    """With each calibrated eye's gaze worked out again from its pupils."""
    if calibration.subject and recording.subject and calibration.subject != recording.subject:
        raise InputError(
            f"{recording.path} is of {recording.subject}, but the calibration is of "
            f"{calibration.subject}; choose that subject's own"
        )
    screen = Screen(**told) if (told := recording.status.get("screen")) else NO_SCREEN
    parts = []
    for eye in sorted(calibration.eyes.keys() & set(recording.eyes)):
        model, (intrinsics, _) = calibration.eyes[eye], recording.camera(eye)
        if intrinsics.width > 1 and model.eyeball.picture != intrinsics[:2]:
            raise InputError(
                f"{recording.path}: the {EYES[eye]} eye was calibrated at another size"
            )
        degrees = follow(model, recording.observations(eye), intrinsics)
        pupils = recording.pupils[recording.pupils["eye"] == eye]
        gaze = np.zeros(len(pupils), GAZE_COLUMNS)
        for name in ("eye", "seq", "frame_id", "capture_ns", "timestamp"):
            gaze[name] = pupils[name]
        gaze["valid"], gaze["calibrated"] = np.isfinite(degrees[:, 0]), True
        gaze["confidence"] = pupils["confidence"] * gaze["valid"]
        gaze["x_deg"], gaze["y_deg"] = degrees.T
        gaze["norm_x"], gaze["norm_y"] = np.array(
            [screen.place(*each) for each in degrees.tolist()]
        ).T
        point = screen.point_mm(gaze["norm_x"], gaze["norm_y"])
        gaze["point_x"], gaze["point_y"], gaze["point_z"] = point
        parts.append(gaze)
    if not parts:
        raise InputError(f"{recording.path} holds none of the eyes that were calibrated")
    note = notification(CALIBRATION_CHANGED, calibration=calibration.to_dict())
    # Events were found in the old gaze, so all but the blinks go with it.
    stale = set(EVENT_TOPICS.values()) - {EVENT_TOPICS["blink"]}
    events = [entry for entry in recording.events if entry.topic not in stale]
    events.append(Entry(note["topic"], note, 0))
    return replace(recording, gaze=np.concatenate(parts), events=events)

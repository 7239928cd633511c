"""BIDS eye tracking: calibrated gaze where there is any, and otherwise pupils."""

import csv
import gzip
import hashlib
import io
import json
import re
import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from tracker.core.arrays import Floats, Integers
from tracker.core.clock import MILLISECOND
from tracker.core.errors import InputError
from tracker.core.eyes import EYES
from tracker.core.outputs import as_text
from tracker.recording.tables import Recording, number

DESCRIPTION = {"Name": "gazed recordings", "BIDSVersion": "1.11.0", "DatasetType": "raw"}
MOST_MISSING_ROWS = 10**7
SUBJECT_KEY, HASH_DIGITS = "SubjectId", 8
COLUMNS = {
    "timestamp": {"Description": "Time since the first sample, on a regular grid", "Units": "ms"},
    "x_coordinate": {"Description": "Pupil centre, from the picture's left", "Units": "pixel"},
    "y_coordinate": {"Description": "Pupil centre, from the picture's top", "Units": "pixel"},
    "pupil_size": {"Description": "Pupil diameter: the ellipse's major axis", "Units": "pixel"},
    "confidence": {"Description": "The detector's confidence, from 0.6 to 1"},
    "capture_time": {"Description": "When the frame was really captured", "Units": "ms"},
}
GAZE_COLUMNS = {
    "x_coordinate": {"Description": "Gaze, to the subject's right", "Units": "deg"},
    "y_coordinate": {"Description": "Gaze, upwards", "Units": "deg"},
    "pupil_x": COLUMNS["x_coordinate"],
    "pupil_y": COLUMNS["y_coordinate"],
}
EVENT_SIDECAR = {
    "Columns": ["onset", "duration", "message"],
    "Description": "Annotations sent during the recording",
    "OnsetSource": "timestamp",
}

Write = Callable[[Path], object]


def label(text: str) -> str:
    return re.sub("[^A-Za-z0-9]", "", unicodedata.normalize("NFKD", text))


def subject_label(subject: str, data_set: Path) -> str:
    """The id's letters and digits; and a hash of it, if those could be someone else's."""
    plain = label(subject) or ("" if subject else "unknown")
    hashed = f"{plain}x{hashlib.sha256(subject.encode()).hexdigest()[:HASH_DIGITS]}"
    folders = {folder.name.lower(): folder for folder in data_set.glob("sub-*")}
    if not plain or f"sub-{hashed}".lower() in folders:
        return hashed
    if not (taken := folders.get(f"sub-{plain}".lower())):
        return plain
    sidecars = [json.loads(path.read_bytes()) for path in taken.glob("beh/*_physio.json")]
    # A folder that does not say whose it is belongs to the id that is its very name.
    owners = {sidecar[SUBJECT_KEY] for sidecar in sidecars if SUBJECT_KEY in sidecar}
    return plain if (owners or {taken.name.removeprefix("sub-")}) <= {subject or plain} else hashed


def files(recording: Recording, name: str, data_set: Path) -> dict[str, Write]:
    """Each file's path within the data set, and what writes it."""
    if len(recording.subjects) > 1:
        raise InputError(
            f"{recording.path} holds several subjects ({recording.subject}); export it as csv"
        )
    subject, task = subject_label(recording.subject, data_set), label(name) or "eyes"
    eyes = [eye for eye in (0, 1) if (recording.pupils["eye"] == eye).sum() > 1]
    if not eyes:
        raise InputError(f"{recording.path} holds too few samples for BIDS; export it as csv")
    start_ns = recording.start_ns
    planned: dict[str, Write] = {}
    for place, eye in enumerate(eyes, 1):
        stem = f"sub-{subject}/beh/sub-{subject}_task-{task}_recording-eye{place}_physio"
        planned |= _eye_files(recording, eye, start_ns, stem, task)
    return planned


def _eye_files(
    recording: Recording, eye: int, start_ns: int, stem: str, task: str
) -> dict[str, Write]:
    samples = recording.pupils[recording.pupils["eye"] == eye]
    times_ms = (samples["capture_ns"] - start_ns) / MILLISECOND
    slots, period_ms = _grid(times_ms, samples["frame_id"])
    if not period_ms > 0 or slots[-1] > len(slots) + MOST_MISSING_ROWS:
        raise InputError(f"{recording.path} has too long a gap for BIDS; export it as csv")
    gaze = recording.gaze[(recording.gaze["eye"] == eye) & recording.gaze["calibrated"]]
    columns = COLUMNS | GAZE_COLUMNS if len(gaze) else COLUMNS
    table = np.full((slots[-1] + 1, len(columns)), np.nan)
    table[:, 0] = times_ms[0] + period_ms * np.arange(len(table))
    confidence = np.where(samples["valid"], samples["confidence"], np.nan)
    table[slots, 1 : len(COLUMNS)] = np.column_stack(
        [samples["x"], samples["y"], samples["major"], confidence, times_ms]
    )
    if len(gaze):
        table[:, -2:], table[:, 1:3] = table[:, 1:3], np.nan
        _, ours, its = np.intersect1d(
            samples["capture_ns"], gaze["capture_ns"], return_indices=True
        )
        table[slots[ours], 1], table[slots[ours], 2] = gaze["x_deg"][its], gaze["y_deg"][its]
    sidecar = {
        "TaskName": task,
        SUBJECT_KEY: recording.subject or "unknown",
        "SamplingFrequency": 1000 / period_ms,
        "StartTime": times_ms[0] / 1000,
        "Columns": list(columns),
        "PhysioType": "eyetrack",
        "RecordedEye": EYES[eye],
        "SampleCoordinateSystem": "eye-in-head" if len(gaze) else "custom",
        "PupilFitMethod": "ellipse",
        "SoftwareVersions": f"gazed {recording.about.get('gazed_version')}",
        **columns,
    }
    row = "\t".join(["%.3f"] * len(columns)) + "\n"
    lines = ((row % tuple(values.tolist())).replace("nan", "n/a") for values in table)
    planned = {f"{stem}.tsv.gz": _gzip(lines), f"{stem}.json": json_file(sidecar)}
    if recording.annotations:
        # Events are put on the grid too, so that each stays beside the sample that it came with.
        onsets_ms = (recording.host_times_ns(recording.annotations) - start_ns) / MILLISECOND
        onsets_ms += np.interp(onsets_ms, times_ms, table[slots, 0] - times_ms)
        planned[f"{stem}events.tsv.gz"] = _gzip([_events(recording, onsets_ms)])
        planned[f"{stem}events.json"] = json_file(EVENT_SIDECAR | {"TaskName": task})
    return planned


def _grid(times_ms: Floats, frame_ids: Integers) -> tuple[Integers, float]:
    """Each sample's row, and the period. BIDS wants regular rows, so drops become empty ones."""
    gaps, steps = np.diff(times_ms), np.diff(frame_ids)
    period_ms = float(np.median(gaps / np.maximum(steps, 1)))
    # Frame ids say how many were dropped, except across a lost camera or a restart.
    counted = (steps > 0) & (abs(gaps - steps * period_ms) < 10 * period_ms)
    if not counted.any():
        return frame_ids, 0.0
    period_ms = float(gaps[counted].sum() / steps[counted].sum())
    steps = np.where(counted, steps, np.maximum(np.rint(gaps / period_ms), 1))
    return np.concatenate([[0], np.cumsum(steps)]).astype(np.int64), period_ms


def _events(recording: Recording, onsets_ms: Floats) -> str:
    text = io.StringIO()
    table = csv.writer(text, "excel-tab", lineterminator="\n")
    for index in np.argsort(onsets_ms, kind="stable"):
        message = recording.annotations[index].message
        words = " ".join(str(message.get("label", "")).split())
        duration = number(message.get("duration"))
        table.writerow(
            [
                f"{onsets_ms[index]:.3f}",
                "n/a" if duration is None else duration,
                as_text(words) or "n/a",
            ]
        )
    return text.getvalue()


def _gzip(lines: Iterable[str]) -> Write:
    def write(path: Path) -> None:
        # With no name or time in its header, which the validator warns of.
        with path.open("wb") as raw, gzip.GzipFile("", "wb", 1, raw, mtime=0) as packed:
            with io.TextIOWrapper(packed, "utf-8", newline="") as file:
                file.writelines(lines)

    return write


def json_file(content: dict[str, Any]) -> Write:
    return lambda path: path.write_text(json.dumps(content, indent=2) + "\n")

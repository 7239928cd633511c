"""BIDS eye tracking: calibrated gaze where there is any, and otherwise pupils."""

import csv
import gzip
import hashlib
import io
import json
import re
import tempfile
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from tracker.core.arrays import Floats, Integers
from tracker.core.clock import MILLISECOND
from tracker.core.errors import InputError
from tracker.core.eyes import EYES
from tracker.core.outputs import as_text
from tracker.core.version import VERSION
from tracker.recording.tables import Recording, number
from tracker.stream.messages import Message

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
MODEL_COLUMNS = {
    "x_deg": {"Description": "Gaze, to the subject's right, calibrated or not", "Units": "deg"},
    "y_deg": {"Description": "Gaze, upwards, calibrated or not", "Units": "deg"},
    "pupil_mm": {"Description": "Pupil diameter", "Units": "mm"},
}
EVENT_SIDECAR = {
    "Columns": ["onset", "duration", "message"],
    "Description": "Annotations sent during the recording",
    "OnsetSource": "timestamp",
}

BLOCK = 100_000
_SPOOLED = np.dtype(
    [
        (name, float)
        for name in (
            "pupil_x",
            "pupil_y",
            "pupil_size",
            "confidence",
            "capture_time",
            "x_deg",
            "y_deg",
            "calibrated",
            "diameter_mm",
        )
    ]
)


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


def _events(messages: list[Message], onsets_ms: Floats) -> str:
    text = io.StringIO()
    table = csv.writer(text, "excel-tab", lineterminator="\n")
    for index in np.argsort(onsets_ms, kind="stable"):
        message = messages[index]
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


class _Eye:
    """One eye's samples, which wait on disk until their grid is known."""

    def __init__(self, spool: IO[bytes]) -> None:
        self.spool, self.calibrated, self.has_gaze = spool, False, False
        self.times_ms, self.frame_ids = list[Floats](), list[Integers]()

    def add(self, piece: Recording, eye: int) -> None:
        samples, gaze, sized = (
            t[t["eye"] == eye] for t in (piece.pupils, piece.gaze, piece.pupils_3d)
        )
        rows = np.full(len(samples), np.nan, _SPOOLED)
        rows["pupil_x"], rows["pupil_y"], rows["pupil_size"] = (
            samples["x"],
            samples["y"],
            samples["major"],
        )
        rows["confidence"] = np.where(samples["valid"], samples["confidence"], np.nan)
        rows["capture_time"] = (samples["capture_ns"] - piece.start_ns) / MILLISECOND
        for table, names in ((gaze, ("x_deg", "y_deg", "calibrated")), (sized, ("diameter_mm",))):
            _, ours, its = np.intersect1d(samples["capture_ns"], table["capture_ns"], True, True)
            for name in names:
                rows[name][ours] = table[name][its]
        self.spool.write(rows.tobytes())
        self.calibrated |= bool(gaze["calibrated"].any())
        self.has_gaze |= bool(len(gaze))
        self.times_ms.append(rows["capture_time"].copy())
        self.frame_ids.append(samples["frame_id"].copy())

    @property
    def columns(self) -> dict[str, Any]:
        return (
            COLUMNS
            | (GAZE_COLUMNS if self.calibrated else {})
            | (MODEL_COLUMNS if self.has_gaze else {})
        )

    def lines(self, slots: Integers, first_ms: float, period_ms: float) -> Iterator[bytes]:
        self.spool.seek(0)
        for start in range(0, slots[-1] + 1, BLOCK):
            own = slots[slice(*np.searchsorted(slots, [start, start + BLOCK]))] - start
            rows = np.full(min(BLOCK, slots[-1] + 1 - start), np.nan, _SPOOLED)
            rows[own] = np.frombuffer(self.spool.read(len(own) * rows.itemsize), _SPOOLED)
            places = (
                pl.when(pl.col("calibrated") == 1).then(f"{axis}_deg")
                if self.calibrated
                else pl.col(f"pupil_{axis}")
                for axis in "xy"
            )
            table = pl.DataFrame(rows).with_columns(
                **dict(zip(("x_coordinate", "y_coordinate"), places, strict=True)),
                timestamp=first_ms + period_ms * (start + np.arange(len(rows))),
                pupil_mm="diameter_mm",
            )
            text = table.select(*self.columns).fill_nan(None)
            yield text.write_csv(
                separator="\t", include_header=False, null_value="n/a", float_precision=3
            ).encode()


class BidsExport:
    """`draft_of` gives the path at which to write a file of some name within the data set."""

    def __init__(
        self, draft_of: Callable[[str], Path], data_set: Path, name: str, closing: ExitStack
    ) -> None:
        self._draft_of, self._data_set, self._closing = draft_of, data_set, closing
        self._task, self._eyes, self._subjects = (
            label(name) or "eyes",
            dict[int, _Eye](),
            set[str](),
        )
        self._marks = list[tuple[float, Message]]()

    def add(self, piece: Recording) -> None:
        self._path, self._version = piece.path, piece.about.get("gazed_version", VERSION)
        self._subjects.update(piece.subjects)
        if len(self._subjects) > 1:
            named = ", ".join(sorted(self._subjects))
            raise InputError(f"{piece.path} holds several subjects ({named}); export it as csv")
        for eye in piece.eyes:
            if eye not in self._eyes:
                spool = tempfile.TemporaryFile()  # noqa: SIM115
                self._eyes[eye] = _Eye(self._closing.enter_context(spool))
            self._eyes[eye].add(piece, eye)
        onsets_ms = (piece.host_times_ns(piece.annotations) - piece.start_ns) / MILLISECOND
        self._marks += zip(onsets_ms.tolist(), (e.message for e in piece.annotations), strict=True)

    def finish(self) -> None:
        eyes = [eye for eye, own in sorted(self._eyes.items()) if sum(map(len, own.times_ms)) > 1]
        if not eyes:
            raise InputError(f"{self._path} holds too few samples for BIDS; export it as csv")
        subject = subject_label("".join(self._subjects), self._data_set)
        for place, eye in enumerate(eyes, 1):
            self._write(
                eye,
                f"sub-{subject}/beh/sub-{subject}_task-{self._task}_recording-eye{place}_physio",
            )
        if not (self._data_set / "dataset_description.json").exists():
            self._json("dataset_description.json", DESCRIPTION)

    def _write(self, eye: int, stem: str) -> None:
        own = self._eyes[eye]
        times_ms = np.concatenate(own.times_ms)
        slots, period_ms = _grid(times_ms, np.concatenate(own.frame_ids))
        if not period_ms > 0 or slots[-1] > len(slots) + MOST_MISSING_ROWS:
            raise InputError(f"{self._path} has too long a gap for BIDS; export it as csv")
        sidecar = {
            "TaskName": self._task,
            SUBJECT_KEY: "".join(self._subjects) or "unknown",
            "SamplingFrequency": 1000 / period_ms,
            "StartTime": times_ms[0] / 1000,
            "Columns": list(own.columns),
            "PhysioType": "eyetrack",
            "RecordedEye": (*EYES, "cyclopean")[eye],
            "SampleCoordinateSystem": "eye-in-head" if own.calibrated else "custom",
            "PupilFitMethod": "ellipse",
            "SoftwareVersions": f"gazed {self._version}",
            **own.columns,
        }
        self._gzip(f"{stem}.tsv.gz", own.lines(slots, times_ms[0], period_ms))
        self._json(f"{stem}.json", sidecar)
        if self._marks:
            # Events go on the grid too, so that each stays beside the sample that it came with.
            onsets_ms = np.array([onset_ms for onset_ms, _ in self._marks])
            onsets_ms += np.interp(onsets_ms, times_ms, times_ms[0] + period_ms * slots - times_ms)
            events = _events([message for _, message in self._marks], onsets_ms)
            self._gzip(f"{stem}events.tsv.gz", [events.encode(errors="replace")])
            self._json(f"{stem}events.json", EVENT_SIDECAR | {"TaskName": self._task})

    def _gzip(self, name: str, blocks: Iterable[bytes]) -> None:
        # With no name or time in its header, which the validator warns of.
        with self._draft_of(name).open("wb") as raw, gzip.GzipFile("", "wb", 1, raw, 0) as packed:
            packed.writelines(blocks)

    def _json(self, name: str, content: dict[str, Any]) -> None:
        self._draft_of(name).write_text(json.dumps(content, indent=2) + "\n")

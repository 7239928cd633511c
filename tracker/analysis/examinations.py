"""From any input to a finding and its files.

Each kind of input loads only its own libraries, so that a photo does not wait for Numba.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tracker.analysis.verdicts import PALSY, STRABISMUS, WORDS, Result
from tracker.core.errors import InputError
from tracker.core.outputs import atomic_write, file_stem, unused_name
from tracker.core.targets import ALIGNMENT, STEP, SWEEP
from tracker.recording.layout import is_recording

if TYPE_CHECKING:
    from tracker.analysis.eye_traces import EyeTraces

PURPOSES = {PALSY: (STEP, SWEEP), STRABISMUS: (ALIGNMENT,)}  # of the targets that mark each
TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat")
SNIFFED_BYTES = 4096


class Reading(NamedTuple):
    """How to take an input."""

    from_s: float | None = None
    to_s: float | None = None
    sides_checked: bool = False
    mirrored: bool = False
    overlay: Path | None = None


@dataclass
class Finding:
    kind: str
    result: Result
    traces: list["EyeTraces"]
    photo: bytes | None = None  # a JPEG with the measured points

    @property
    def words(self) -> str:
        return WORDS[self.kind][self.result["finding"]]

    def save(self, folder: Path, name: str) -> Path:
        """As new HTML and JSON files. The result gains the page's path."""
        from tracker.analysis import findings

        if self.photo:
            page = findings.photo_page(self.result, self.photo)
        else:
            make = findings.palsy_page if self.kind == PALSY else findings.strabismus_page
            page = make(self.result, self.traces)
        report = unused_name(
            folder, f"{self.kind}-{file_stem(name) or 'unnamed'}", ".html", ".json"
        )
        self.result["report"] = str(report)
        texts = {report: page, report.with_suffix(".json"): json.dumps(self.result, indent=1)}
        for path, text in texts.items():
            with atomic_write(path) as draft:
                draft.write_text(text, encoding="utf-8", errors="replace")
        return report


def of_traces(kind: str, traces: "EyeTraces") -> Finding:
    from tracker.analysis import palsy, strabismus

    return Finding(kind, (palsy if kind == PALSY else strabismus).analyse(traces), [traces])


def _is_footage(path: Path) -> bool:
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


def read(kind: str, path: Path, how: Reading) -> "EyeTraces":
    if _is_footage(path):
        from tracker.analysis.face_traces import from_sightings
        from tracker.faces import files

        seen = files.sightings(files.opened(path), overlay=how.overlay)
        traces = from_sightings(str(path), seen, how.mirrored)
    elif how.mirrored or how.overlay:
        raise InputError(f"{path} is not a video or a photo, so it cannot be mirrored or overlaid")
    elif is_recording(path):
        from tracker.analysis.headset import from_recording
        from tracker.recording.collecting import read_recording

        traces = from_recording(read_recording(path), PURPOSES[kind], how.sides_checked)
    else:
        from tracker.analysis.eye_traces import from_csv

        traces = from_csv(path)
    return traces.between(how.from_s, how.to_s)


def of_file(kind: str, path: Path, how: Reading) -> Finding:
    if kind == STRABISMUS and _is_footage(path):
        from tracker.analysis import hirschberg
        from tracker.faces import files

        seen = files.sightings(files.opened(path), overlay=how.overlay)
        measured = hirschberg.typical(seen, how.from_s, how.to_s)
        if not measured:
            raise InputError(f"{path} shows no face in that stretch; choose another")
        return Finding(
            kind, hirschberg.analyse(str(path), measured, how.mirrored), [], measured.jpeg
        )
    return of_traces(kind, read(kind, path, how))


def combined(traces: list["EyeTraces"]) -> Finding:
    from tracker.analysis import palsy

    if sorted(list(each.eyes) for each in traces) != [[0], [1]]:
        raise InputError("--combine takes two inputs: one of the right eye and one of the left")
    if traces[0].subject != traces[1].subject:
        raise InputError(f"{traces[0].name} and {traces[1].name} are of different subjects")
    return Finding(PALSY, palsy.combined(*map(palsy.analyse, traces)), traces)

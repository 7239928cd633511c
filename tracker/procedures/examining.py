"""The palsy and strabismus examinations, live or from a file, and their files."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from tracker.analysis import palsy, strabismus
from tracker.analysis.eye_traces import EyeTraces, from_csv
from tracker.analysis.headset import from_recording
from tracker.analysis.palsy import Result
from tracker.errors import InputError
from tracker.outputs import file_stem, unused_name, whole_or_not_at_all
from tracker.procedures import layouts
from tracker.procedures.session import Display, Session, Step
from tracker.recording.layout import is_recording
from tracker.recording.tables import read_recording
from tracker.targets import ALIGNMENT, STEP, SWEEP

PALSY, STRABISMUS = "palsy", "strabismus"


class Examination(NamedTuple):
    purposes: tuple[str, ...]  # of the targets that mark it in a recording
    analyse: Callable[[EyeTraces], Result]
    words: dict[str, str]


EXAMINATIONS = {
    PALSY: Examination((STEP, SWEEP), palsy.analyse, palsy.WORDS),
    STRABISMUS: Examination((ALIGNMENT,), strabismus.analyse, strabismus.WORDS),
}


def examine(kind: str, session: Session, display: Display, repeats: int = 5) -> EyeTraces:
    """On the screen if there is one, and otherwise with a pen."""
    field = layouts.field_of(session.screen) if session.screen else layouts.ARMS_LENGTH
    script: Sequence[Step] = layouts.palsy_script(field, repeats)
    if kind == STRABISMUS:
        # A pen cannot be held in the same place three times over, except straight ahead.
        script = layouts.strabismus_script(field, layouts.POSITIONS if session.screen else ())
    recording = session.perform(display, script if session.screen else layouts.with_a_pen(script))
    return from_recording(recording, EXAMINATIONS[kind].purposes)


def read(kind: str, path: Path, sides_checked: bool = False) -> EyeTraces:
    if is_recording(path):
        return from_recording(read_recording(path), EXAMINATIONS[kind].purposes, sides_checked)
    return from_csv(path)


def combine(traces: list[EyeTraces]) -> Result:
    if sorted(list(each.eyes) for each in traces) != [[0], [1]]:
        raise InputError("--combine takes two inputs: one of the right eye and one of the left")
    if traces[0].subject != traces[1].subject:
        raise InputError(f"{traces[0].name} and {traces[1].name} are of different subjects")
    return palsy.combined(*map(palsy.analyse, traces))


def page_of(kind: str, result: Result, traces: list[EyeTraces]) -> str:
    from tracker.analysis import findings  # Matplotlib takes a while to load

    return (findings.palsy_page if kind == PALSY else findings.strabismus_page)(result, traces)


def save(kind: str, result: Result, page: str, folder: Path, name: str) -> Result:
    """As new HTML and JSON files. Returns the result with the page's path."""
    report = unused_name(folder, f"{kind}-{file_stem(name) or 'unnamed'}", ".html", ".json")
    result = {**result, "report": str(report)}
    for path, text in {
        report: page,
        report.with_suffix(".json"): json.dumps(result, indent=1),
    }.items():
        with whole_or_not_at_all(path) as draft:
            draft.write_text(text, encoding="utf-8")
    return result

"""From any input to its findings and their files.

Each kind of input loads only its own libraries, so that a photo does not wait for Numba.
"""

import json
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec

from tracker.core.errors import InputError
from tracker.core.eyes import BOTH_EYES
from tracker.core.outputs import atomic_write, file_stem, unused_name
from tracker.core.targets import IDENTIFY, LOOK_AROUND, Presentation
from tracker.exams import report
from tracker.exams.registry import Examination, Stretch, examination
from tracker.exams.results import INCONCLUSIVE, Result
from tracker.stream.messages import Message, plain
from tracker.traces.options import Reading
from tracker.traces.reading import is_footage, read_traces
from tracker.traces.recognition import refuse_eye_video
from tracker.traces.traces import Annotation, Traces

WHOLE: Stretch = None, None
DECIMALS = 3  # a millisecond, a micrometre
CUT_SHORT_S = 0.2  # a last target that went this early was stopped


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(each) for each in value]
    return round(value, DECIMALS) + 0.0 if isinstance(value, float) else value  # never -0.0


@dataclass
class Finding:
    """One examination's result, with what its report is drawn from."""

    exam: Examination
    result: Result
    traces: list[Traces] = field(default_factory=list)
    photo: bytes | None = None  # a JPEG with the measured points
    stopped: bool = False  # before its end

    def __post_init__(self) -> None:
        self.result.examination = self.exam.name

    @property
    def words(self) -> str:
        return report.words_for(self.exam, self.result)

    def to_dict(self) -> Message:
        return _rounded(msgspec.to_builtins(self.result, enc_hook=plain))

    def save(self, folder: Path, name: str) -> Path:
        """As new HTML and JSON files. The result gains the page's path."""
        stem = f"{self.exam.name}-{file_stem(name) or 'unnamed'}"
        path = unused_name(folder, stem, ".html", ".json")
        now = datetime.now().astimezone().isoformat(timespec="seconds")
        saved = self.to_dict() | {"report": str(path), "analysed_at": now}
        texts = {
            path: report.page(self.exam, self.result, self.traces, self.photo, now),
            path.with_suffix(".json"): json.dumps(saved, indent=1),
        }
        for file, text in texts.items():
            with atomic_write(file) as draft:
                draft.write_text(text, encoding="utf-8", errors="replace")
        self.result.report = str(path)
        return path


def _runs(presentations: list[Presentation], purposes: tuple[str, ...]) -> list[list[Presentation]]:
    """The targets of each time that an examination was run. Each begins by identifying the eyes."""
    runs: list[list[Presentation]] = [[]]
    for shown in presentations:
        if shown.target.purpose == IDENTIFY and any(p.target.purpose != IDENTIFY for p in runs[-1]):
            runs.append([])
        if shown.target.purpose in (IDENTIFY, LOOK_AROUND, *purposes):
            runs[-1].append(shown)
    return [run for run in runs if any(shown.target.purpose in purposes for shown in run)]


def add_circumstances(result: Result, traces: Traces) -> None:
    if traces.started:
        began = traces.started + timedelta(seconds=traces.span_s[0])
        result.recorded_at = began.isoformat(timespec="seconds")
    shown_mm = [each.target.distance_mm for each in traces.presentations]
    shown_mm += traces.target.distance_mm.tolist() if traces.target else []
    known_mm = [each for each in shown_mm if math.isfinite(each)]
    result.viewing_distance_mm = statistics.median(known_mm) if known_mm else traces.distance_mm
    result.rig = traces.rig


def of_traces(exam: Examination, traces: Traces, stretch: Stretch = WHOLE) -> list[Finding]:
    """Each time that the examination was run within the stretch; if it never was, all of that."""
    from tracker.traces.model_scale import in_model_scale

    if exam.needs_gaze:
        traces.require_gaze()
    if exam.needs_sides and BOTH_EYES in traces.eyes and len(traces.eyes) == 1:
        raise InputError(
            f"{traces.name} does not say which eye it is of; name its columns "
            "t_s,right_x,right_y,left_x,left_y"
        )
    chosen = traces.between(*stretch)
    runs = _runs(traces.presentations, exam.purposes)
    findings = []
    for run in [run for run in runs if set(run) & set(chosen.presentations)] or [[]]:
        own = in_model_scale(traces if run else chosen, run).between(*stretch)
        finding = Finding(exam, exam.analyse(own), [own])
        add_circumstances(finding.result, own)
        if own.portrait:
            from tracker.faces.drawing import named_eyes_jpeg

            named = finding.result.finding if exam.needs_sides else None
            finding.photo = named_eyes_jpeg(*own.portrait, named)
        if run and run[-1].end_s - run[-1].start_s < run[-1].target.seconds - CUT_SHORT_S:
            finding.result.notes.append("This examination was stopped before its end.")
            finding.stopped = True
        findings.append(finding)
    return findings


def of_file(
    exam: Examination,
    path: Path,
    how: Reading = Reading(),
    stretch: Stretch = WHOLE,
    marks_s: Sequence[float] = (),
) -> list[Finding]:
    if exam.from_picture and is_footage(path):
        refuse_eye_video(path)
        result, photo = exam.from_picture(path, how, stretch)
        return [Finding(exam, result, photo=photo)]
    traces = read_traces(path, **how._asdict())
    if how.screen:
        traces = replace(traces, distance_mm=how.screen[2])
    if exam.marker and marks_s:
        first_s, last_s = traces.span_s
        if not first_s <= min(marks_s) <= max(marks_s) <= last_s:
            raise InputError(
                f"{path} runs from {first_s:.1f} to {last_s:.1f} s; "
                f"give the {exam.marker[0]} within that"
            )
        marks = [Annotation(time_s, exam.marker[0], 0.0, {}) for time_s in sorted(marks_s)]
        traces = replace(traces, annotations=marks, presentations=[], target=None)
    return of_traces(exam, traces, stretch)


def foremost(findings: list[Finding]) -> Finding:
    """The one that stands for its input: the last that was whole and conclusive."""
    return max(findings[::-1], key=lambda f: (not f.stopped, f.result.finding != INCONCLUSIVE))


def examine(name: str, traces: Traces) -> list[Result]:
    """The result of each time that the named examination was run in `traces`, or of all of them.

    A recording's degrees are worked out again in the eye model's own scale.
    """
    return [finding.result for finding in of_traces(examination(name), traces)]

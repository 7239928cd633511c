"""The finding that is on show, and the reports that are on disk."""

import base64
import contextlib
import functools
import json
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tracker.core.clock import now_ns
from tracker.core.errors import InputError
from tracker.exams import runner
from tracker.exams.registry import EXAMINATIONS, Examination, examination
from tracker.exams.runner import Finding
from tracker.sources.images import IMAGE_SUFFIXES
from tracker.stream.messages import Message, field_of
from tracker.traces.options import Reading
from tracker.web.console.feed import Feed, Wearing
from tracker.web.console.plots import plotted
from tracker.web.console.recordings import Recordings, named_in, newest_in
from tracker.web.console.wording import for_the_page


class _Shown(NamedTuple):
    wearing: Wearing | None
    whole: Finding
    name: str  # of its reports
    view: Message


def examinations(_: Message) -> list[Message]:
    return [
        {"name": e.name, "title": e.title, "repeats": e.repeats, "marker": e.marker and e.marker[0]}
        for e in map(examination, EXAMINATIONS.names())
    ]


def _suited(exam: Examination, path: Path) -> Examination:
    """A photo goes to the examination that can read one."""
    if exam.from_picture or path.suffix.lower() not in IMAGE_SUFFIXES:
        return exam
    return next(each for each in map(examination, EXAMINATIONS.names()) if each.from_picture)


@functools.lru_cache(1000)
def _summary(report: Path, _modified: float) -> Message:
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        saved = json.loads(report.with_suffix(".json").read_bytes())
        latent = (saved.get("latent") or {}).get("finding", "none")
        finding = saved["finding"] + f", latent {latent}" * (latent != "none")
        return {"subject": saved["subject"], "finding": finding}
    return {}


class Findings:
    def __init__(self, feed: Feed, recordings: Recordings) -> None:
        self._feed, self._recordings = feed, recordings
        self._shown: _Shown | None = None

    @property
    def folder(self) -> Path:
        return self._recordings.folder / "reports"

    def _current(self) -> _Shown | None:
        return shown if (shown := self._shown) and shown.wearing == self._feed.wearing else None

    @property
    def view(self) -> Message | None:
        return shown.view if (shown := self._current()) else None

    def report(self, name: str) -> Path:
        return named_in(self.folder, ".html", name)

    def listed(self, _: Message) -> list[Message]:
        files = ((path, path.stat().st_mtime) for path in newest_in(self.folder, ".html"))
        return [{"file": path.name, "time": time, **_summary(path, time)} for path, time in files]

    def analyse(self, path: Path, fields: Message, name: str, wearing: Wearing | None) -> None:
        """Each examination in it gets its report, and the foremost is shown."""
        exam = _suited(examination(field_of(fields, "kind", str)), path)
        how = Reading(bool(fields.get("sides_checked")), bool(fields.get("mirrored")))
        try:
            marks_s = [float(each) for each in field_of(fields, "marks", str, default="").split()]
        except ValueError:
            raise InputError("give each onset in seconds, with spaces between") from None
        shown = runner.foremost(findings := runner.of_file(exam, path, how, marks_s=marks_s))
        for finding in findings:
            finding.result.input = path.name
            finding.traces = [replace(each, name=path.name) for each in finding.traces]
            if finding is not shown:
                other = f"{finding.words} ({finding.save(self.folder, name).name})"
                shown.result.notes.append(f"Another examination in this file: {other}")
        self._show(shown, _Shown(wearing, shown, name, {}))

    def stretch(self, fields: Message) -> None:
        if not ((shown := self._current()) and shown.whole.traces):
            raise InputError("no trace is open; run an examination, or analyse a recording")
        ends, exam = (field_of(fields, end, float, int) for end in ("from", "to")), shown.whole.exam
        part = shown.whole.traces[0].between(*ends)
        runner.add_circumstances(result := exam.analyse(part), part)
        self._show(Finding(exam, result, [part], shown.whole.photo), shown)

    def _show(self, part: Finding, within: _Shown) -> None:
        whole, result = within.whole, part.result
        details = [f"Because {result.reason}.", *result.figures(), *result.notes]
        view = {
            "report": part.save(self.folder, within.name).name,
            "made_ns": now_ns(),
            "title": part.exam.title,
            "words": part.words,
            "details": [*map(for_the_page, details)],
            "subject": result.subject,
            "input": result.input,
            "recorded_at": result.recorded_at,
            "photo": whole.photo and base64.b64encode(whole.photo).decode(),
        }
        if whole.traces:
            view |= {"traces": plotted(whole.traces[0]), "stretch_s": part.traces[0].span_s}
            view["quantity"] = "x" if part.exam.needs_gaze else "pupil"
        self._shown = within._replace(view=view)

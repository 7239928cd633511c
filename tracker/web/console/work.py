"""What the console's buttons do. Each action takes the page's fields and returns plain values."""

import base64
import contextlib
import io
import math
import tempfile
import threading
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from tracker.core.errors import DaemonUnreachableError, InputError
from tracker.core.outputs import refuse_unwritable
from tracker.core.targets import Target
from tracker.exams import live, runner
from tracker.exams.registry import EXAMINATIONS, examination
from tracker.exams.runner import Finding
from tracker.exports.export import export
from tracker.procedures import calibrating, scene_calibrating
from tracker.procedures.session import Display, Session
from tracker.recording.layout import DEFAULT_FOLDER, SUFFIX
from tracker.recording.pieces import pieces_of
from tracker.stream.client import Connect
from tracker.stream.messages import Message, field_of
from tracker.traces.options import Reading
from tracker.traces.traces import Traces
from tracker.web.display.page import target_page

PLOTTED_SAMPLES, LISTED_FILES = 4000, 200
PASSED_ON = (
    "subject.set",
    "screen.set",
    "camera.set",
    "region.set",
    "illuminator.set",
    "patterns.",
    "surface.",
)


class Cued:
    """With no screen for the subject, the console shows each target for a pen to follow."""

    def __init__(self, session: Session, work: "Work") -> None:
        self._session, self._work = session, work

    def show(self, target: Target | None) -> None:
        """The page draws it from the stream."""

    def ask(self, instruction: str) -> None:
        self._work.instruction = instruction
        while self._work.instruction:
            self._session.pause(0.05)


class Work:
    """One procedure runs at a time. Its outcome is kept here, so a reloaded page loses nothing."""

    def __init__(self, connect: Connect) -> None:
        self._connect, self._turn = connect, threading.Lock()
        self.doing: str | None = None
        self.instruction: str | None = None
        self.outcomes: Message = {"version": 0, "calibration": None, "finding": None}
        self.reports: dict[str, Path] = {}
        self._running: Session | None = None
        self._kept = contextlib.ExitStack()  # the last calibration's session, for redoing a target
        self._calibrating: tuple[Session, calibrating.Calibrating] | None = None
        self._opened: tuple[Finding, str] | None = None

    def close(self) -> None:
        self.cancel({})
        self._kept.close()

    def _tell(self, **outcomes: Any) -> None:
        self.outcomes = {**self.outcomes, **outcomes, "version": self.outcomes["version"] + 1}

    def request(self, fields: Message) -> Any:
        if not (name := field_of(fields, "name", str)).startswith(PASSED_ON):
            raise InputError(f"the console does not pass on {name[:40]!r}")
        with self._connect(timeout=2) as client:
            result = client.request(name, **field_of(fields, "fields", dict, default={}))
        if name == "subject.set":
            self._calibrating = self._opened = None
            self._tell(calibration=None, finding=None)
        return result

    def record(self, fields: Message) -> None:
        with self._connect(timeout=12) as client:
            reply = client.command(
                f"R {field_of(fields, 'name', str)}" if fields.get("on") else "r"
            )
        if reply != "OK":
            raise InputError(reply)

    def annotate(self, fields: Message) -> None:
        with self._connect(timeout=2) as client:
            client.annotate(field_of(fields, "label", str))

    def _folder(self) -> Path:
        with self._connect(timeout=2) as client:
            return Path(client.status()["recordings"])

    def _recording(self, fields: Message) -> Path:
        name = field_of(fields, "file", str)
        if not (found := [path for path in self._folder().glob(f"*{SUFFIX}") if path.name == name]):
            raise InputError(f"there is no recording called {name[:80]}")
        return found[0]

    def recordings(self, _: Message) -> list[Message]:
        files = (
            (path.name, path.stat()) for path in self._folder().glob(f"*{SUFFIX}") if path.is_file()
        )
        newest = sorted(files, key=lambda file: -file[1].st_mtime)[:LISTED_FILES]
        return [
            {"file": name, "bytes": stat.st_size, "time": stat.st_mtime} for name, stat in newest
        ]

    def export(self, fields: Message) -> bytes:
        """A zip file."""
        path, packed = self._recording(fields), io.BytesIO()
        form = "bids" if fields.get("format") == "bids" else "csv"
        with tempfile.TemporaryDirectory() as folder:
            export(pieces_of(path), form, Path(folder), path.stem)
            with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                for file in Path(folder).rglob("*.*"):
                    archive.write(file, file.relative_to(folder))
        return packed.getvalue()

    def cancel(self, _: Message) -> None:
        if running := self._running:
            running.cancelled.set()

    def proceed(self, _: Message) -> None:
        self.instruction = None

    @contextlib.contextmanager
    def _busy(self, doing: str) -> Iterator[None]:
        if not self._turn.acquire(blocking=False):
            raise InputError(f"the console is still {self.doing}; wait, or stop that first")
        self.doing = doing
        try:
            yield
        finally:
            self.doing = self.instruction = self._running = None
            self._turn.release()

    def _display(
        self, session: Session, fields: Message
    ) -> contextlib.AbstractContextManager[Display]:
        self._running = session
        if fields.get("cued") is True:
            return contextlib.nullcontext(Cued(session, self))
        return target_page(session, may_open=False)

    def calibrate(self, fields: Message) -> None:
        redo = field_of(fields, "redo", str, default="")
        with self._busy("calibrating"):
            if not redo:
                self._kept.close()
                self._calibrating, session = None, self._kept.enter_context(Session(self._connect))
                alone = calibrating.ALONE.get(field_of(fields, "alone", str, default="no"), ())
                points = field_of(fields, "points", int, default=9)
                self._calibrating = session, scene_calibrating.procedure(session, points, alone)
            if not self._calibrating:
                raise InputError("there is no calibration to improve; run a whole one first")
            session, procedure = self._calibrating
            with (
                calibrating.announced(session.client) as results,
                self._display(session, fields) as shown,
            ):
                results.append(procedure.redo(shown, redo) if redo else procedure.run(shown))
            self._tell(calibration={**results[0].summary(), "targets": procedure.names})

    def drift(self, fields: Message) -> Message:
        with self._busy("correcting drift"), Session(self._connect) as session:
            with self._display(session, fields) as shown:
                return calibrating.correct_drift(session, shown)

    def load_calibration(self, _: Message) -> None:
        with self._connect(timeout=2) as client:
            calibrating.load_saved(client)

    def examinations(self, _: Message) -> list[Message]:
        return [{"name": name, "title": EXAMINATIONS[name].title} for name in EXAMINATIONS.names()]

    def examine(self, fields: Message) -> None:
        exam = examination(field_of(fields, "kind", str))
        repeats = min(max(field_of(fields, "repeats", int, default=5), 1), 20)
        with self._busy("examining"), Session(self._connect) as session:
            refuse_unwritable(self._reports_folder())
            path = live.recording_path(exam, session, self._folder())
            with self._display(session, fields) as shown:
                live.perform(exam, session, shown, repeats, path)
            self._open(runner.of_file(exam, path), path.name, session.status["subject"])

    def open(self, fields: Message) -> None:
        self.open_file(field_of(fields, "kind", str), self._recording(fields))

    def open_file(self, kind: str, path: Path, mirrored: bool = False) -> None:
        with self._busy("analysing"):
            findings = runner.of_file(examination(kind), path, Reading(mirrored=mirrored))
            self._open(findings, path.name, path.stem)

    def _open(self, findings: list[Finding], input_name: str, name: str) -> None:
        """Each gets its report, and the foremost is shown."""
        shown = runner.foremost(findings)
        for finding in findings:
            finding.result.input = input_name
            finding.traces = [replace(each, name=input_name) for each in finding.traces]
            if finding is not shown:
                other = f"{finding.words} ({finding.save(self._reports_folder(), name).name})"
                shown.result.notes.append(f"Another examination in this file: {other}")
        self._report(shown, shown, name)
        self._opened = shown, name

    def stretch(self, fields: Message) -> None:
        if not (self._opened and self._opened[0].traces):
            raise InputError("no trace is open; run an examination, or analyse a recording")
        whole, name = self._opened
        ends = (field_of(fields, end, float, int) for end in ("from", "to"))
        part = whole.traces[0].between(*ends)
        self._report(Finding(whole.exam, whole.exam.analyse(part), [part]), whole, name)

    def _report(self, part: Finding, whole: Finding, name: str) -> None:
        report = part.save(self._reports_folder(), name)
        self.reports[report.name] = report
        shown = {
            "traces": _plotted(whole.traces[0]) if whole.traces else None,
            "photo": whole.photo and base64.b64encode(whole.photo).decode(),
        }
        self._tell(finding={**part.to_dict(), **shown, "words": part.words, "report": report.name})

    def _reports_folder(self) -> Path:
        try:
            return self._folder() / "reports"
        except DaemonUnreachableError:  # a clinic with no rig runs no daemon
            return Path(DEFAULT_FOLDER).expanduser() / "reports"


def _plotted(traces: Traces) -> Message:
    """Each eye's times and horizontal positions."""
    plotted = {}
    for eye, trace in traces.eyes.items():
        kept = slice(None, None, max(-(-len(trace.times_s) // PLOTTED_SAMPLES), 1))
        x_deg = [None if math.isnan(x) else x for x in trace.degrees[kept, 0].round(3).tolist()]
        plotted[str(eye)] = {"t": trace.times_s[kept].round(3).tolist(), "x": x_deg}
    return plotted


ACTIONS = (
    *("request", "record", "annotate", "recordings", "export", "cancel", "proceed"),
    *("calibrate", "drift", "load_calibration", "examinations", "examine", "open", "stretch"),
)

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

from tracker.analysis import examinations
from tracker.analysis.examinations import Finding
from tracker.analysis.eye_traces import EyeTraces
from tracker.analysis.verdicts import WORDS
from tracker.core.errors import DaemonUnreachableError, InputError
from tracker.core.eyes import EYES
from tracker.core.targets import Target
from tracker.exports.export import export
from tracker.procedures import calibrating, examining
from tracker.procedures.displays import target_page
from tracker.procedures.session import Display, Session
from tracker.recording import calibrations
from tracker.recording.collecting import read_recording
from tracker.recording.layout import DEFAULT_FOLDER, SUFFIX
from tracker.stream.client import Connect
from tracker.stream.messages import Message, field_of

PLOTTED_SAMPLES, LISTED_FILES = 4000, 200
PASSED_ON = (
    "subject.set",
    "screen.set",
    "camera.set",
    "region.set",
    "illuminator.set",
    "patterns.",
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
            export(read_recording(path), form, Path(folder), path.stem)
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
                self._calibrating = session, calibrating.Calibrating(session, points, alone)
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
            saved = calibrations.load(calibrations.newest(client.status()["subject"]))
            client.request("calibration.set", calibration=saved.to_dict())

    def examine(self, fields: Message) -> None:
        kind, repeats = _kind(fields), min(max(field_of(fields, "repeats", int, default=5), 1), 20)
        with self._busy("examining"), Session(self._connect) as session:
            with self._display(session, fields) as shown:
                traces = examining.examine(kind, session, shown, repeats)
            self._open(examinations.of_traces(kind, traces), traces.subject)

    def open(self, fields: Message) -> None:
        self.open_file(_kind(fields), self._recording(fields))

    def open_file(self, kind: str, path: Path, mirrored: bool = False) -> None:
        with self._busy("analysing"):
            how = examinations.Reading(mirrored=mirrored)
            finding = examinations.of_file(_kind({"kind": kind}), path, how)
            finding.result["input"] = path.name
            finding.traces = [replace(each, name=path.name) for each in finding.traces]
            self._open(finding, path.stem)

    def _open(self, finding: Finding, name: str) -> None:
        self._report(finding, finding, name)
        self._opened = finding, name

    def stretch(self, fields: Message) -> None:
        if not (self._opened and self._opened[0].traces):
            raise InputError("no trace is open; run an examination, or analyse a recording")
        whole, name = self._opened
        ends = (field_of(fields, end, float, int) for end in ("from", "to"))
        self._report(
            examinations.of_traces(whole.kind, whole.traces[0].between(*ends)), whole, name
        )

    def _report(self, part: Finding, whole: Finding, name: str) -> None:
        report = part.save(self._reports_folder(), name)
        self.reports[report.name] = report
        shown = {
            "traces": _plotted(whole.traces[0]) if whole.traces else None,
            "photo": whole.photo and base64.b64encode(whole.photo).decode(),
        }
        self._tell(finding={**part.result, **shown, "words": part.words, "report": report.name})

    def _reports_folder(self) -> Path:
        try:
            return self._folder() / "reports"
        except DaemonUnreachableError:  # a clinic with no rig runs no daemon
            return Path(DEFAULT_FOLDER).expanduser() / "reports"


def _kind(fields: Message) -> str:
    if (kind := field_of(fields, "kind", str)) not in WORDS:
        raise InputError(f"`kind` must be {' or '.join(WORDS)}")
    return kind


def _plotted(traces: EyeTraces) -> Message:
    kept = slice(None, None, -(-len(traces.times_s) // PLOTTED_SAMPLES))
    columns = {"t": traces.times_s, **{EYES[eye]: xy[:, 0] for eye, xy in traces.eyes.items()}}
    return {
        name: [None if math.isnan(value) else value for value in column[kept].round(3).tolist()]
        for name, column in columns.items()
    }


ACTIONS = (
    *("request", "record", "annotate", "recordings", "export", "cancel", "proceed"),
    *("calibrate", "drift", "load_calibration", "examine", "open", "stretch"),
)

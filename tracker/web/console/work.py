"""Procedures with the subject, and analyses, one at a time."""

import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tracker.core.errors import InputError
from tracker.core.outputs import refuse_unwritable
from tracker.core.targets import Target
from tracker.exams import live
from tracker.exams.registry import examination
from tracker.procedures import calibrating, scene_calibrating
from tracker.procedures.displays import Spoken, cue_for
from tracker.procedures.session import Display, Session
from tracker.stream.client import Connect
from tracker.stream.messages import Message, field_of
from tracker.web.console.feed import Feed, calibration_state
from tracker.web.console.findings import Findings
from tracker.web.console.recordings import Recordings
from tracker.web.display.page import target_page

LOOK_S = 0.05


class Cued(Spoken):
    """With no screen for the subject, the console names each target for a pen to follow."""

    pen = True

    def __init__(self, session: Session) -> None:
        self._session = session

    def show(self, target: Target | None) -> None:
        """The page takes it from the stream."""

    def ask(self, instruction: str) -> None:
        with self._session.waiting(instruction) as done:
            while not done.is_set():
                self._session.pause(LOOK_S)


class _Attempt(NamedTuple):
    """A calibration that ran to its end, and the daemon's state that it left."""

    session: Session
    procedure: calibrating.Calibrating
    result: calibrating.CalibrationResult
    state: tuple[int | None, ...]


class Work:
    def __init__(
        self, connect: Connect, feed: Feed, recordings: Recordings, findings: Findings
    ) -> None:
        self._connect, self._feed, self._recordings, self._findings = (
            connect,
            feed,
            recordings,
            findings,
        )
        self._turn, self._kept = threading.Lock(), contextlib.ExitStack()
        self._doing: str | None = None
        self._running: Session | None = None
        self._attempt: _Attempt | None = None

    def close(self) -> None:
        self.cancel({})
        self._kept.close()

    def progress(self) -> Message | None:
        if not (doing := self._doing):
            return None
        session, target = self._running, self._feed.target
        return {
            "doing": doing,
            "cue": session and (session.waiting_for or (target and cue_for(target))),
            "may_go_on": bool(session and session.go_on),
            "may_stop": bool(session),
        }

    def _redoable(self) -> _Attempt | None:
        """The last attempt, while it is still this wearer's latest, and on the same screen."""
        status, attempt = self._feed.status, self._attempt
        if status and attempt and attempt.state == calibration_state(status):
            return attempt if attempt.session.status["screen"] == status["screen"] else None
        return None

    def last_attempt(self) -> Message | None:
        if not (attempt := self._redoable()):
            return None
        eyes = [
            {"id": eye, "reason": o.reason, "bad": o.bad}
            for eye, o in attempt.result.outcomes.items()
        ]
        return {"targets": attempt.procedure.names, "eyes": eyes}

    def cancel(self, _: Message) -> None:
        if running := self._running:
            running.cancelled.set()

    def proceed(self, _: Message) -> None:
        if go_on := self._running and self._running.go_on:
            go_on.set()

    @contextlib.contextmanager
    def _busy(self, doing: str) -> Iterator[None]:
        if not self._turn.acquire(blocking=False):
            raise InputError(f"the console is still {self._doing}; wait, or stop that first")
        self._doing = doing
        try:
            self._feed.look()
            yield
        finally:
            self._doing = self._running = None
            self._turn.release()

    def _display(
        self, session: Session, fields: Message
    ) -> contextlib.AbstractContextManager[Display]:
        self._running = session
        if fields.get("cued") is True:
            return contextlib.nullcontext(Cued(session))
        return target_page(session, may_open=False)

    def _keep(
        self,
        session: Session,
        procedure: calibrating.Calibrating,
        result: calibrating.CalibrationResult,
    ) -> None:
        self._attempt = _Attempt(
            session, procedure, result, calibration_state(session.client.status())
        )

    def calibrate(self, fields: Message) -> None:
        alone = calibrating.ALONE.get(field_of(fields, "alone", str, default="no"), ())
        with self._busy("calibrating"), contextlib.ExitStack() as stack:
            session = stack.enter_context(Session(self._connect))
            procedure = scene_calibrating.procedure(
                session, field_of(fields, "points", int, default=9), alone
            )
            with (
                calibrating.announced(session.client) as results,
                self._display(session, fields) as shown,
            ):
                results.append(procedure.run(shown))
            self._keep(session, procedure, results[0])
            self._kept.close()
            self._kept = stack.pop_all()

    def redo(self, fields: Message) -> None:
        with self._busy("calibrating"):
            if not (attempt := self._redoable()):
                raise InputError("the subject, screen or calibration has changed; press Calibrate")
            session, procedure, *_ = attempt
            session.cancelled.clear()
            with (
                calibrating.announced(session.client) as results,
                self._display(session, fields) as shown,
            ):
                results.append(procedure.redo(shown, field_of(fields, "target", str)))
            self._keep(session, procedure, results[0])

    def drift(self, fields: Message) -> Message:
        with self._busy("correcting drift"), Session(self._connect) as session:
            with self._display(session, fields) as shown:
                return calibrating.correct_drift(session, shown)

    def load_calibration(self, _: Message) -> None:
        with self._connect(timeout=2) as client:
            calibrating.load_saved(client)

    def examine(self, fields: Message) -> None:
        exam = examination(field_of(fields, "kind", str))
        repeats = min(max(field_of(fields, "repeats", int, default=exam.repeats or 1), 1), 20)
        with self._busy("examining"), Session(self._connect) as session:
            wearing = self._feed.wearing
            refuse_unwritable(self._findings.folder)
            path = live.recording_path(exam, session, self._recordings.folder)
            with self._display(session, fields) as shown:
                live.perform(exam, session, shown, repeats, path)
            self._doing, self._running = "analysing", None
            self._findings.analyse(path, {"kind": exam.name}, session.status["subject"], wearing)

    def analyse(self, fields: Message, upload: Path | None = None) -> None:
        path = upload or self._recordings.path(fields)
        with self._busy(f"analysing {path.name}"):
            self._findings.analyse(path, fields, path.stem, self._feed.wearing)

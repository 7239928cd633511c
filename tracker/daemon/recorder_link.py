"""The daemon's side of `R`: it starts the recorder's process, and waits for its word."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path

from tracker.core.children import detached
from tracker.core.clock import SECOND, now_ns
from tracker.core.errors import InputError
from tracker.stream.messages import Message, notification
from tracker.stream.topics import ANNOTATION, RECORDER_READY, RECORDER_START, RECORDER_STOP

PATIENCE_NS = 10 * SECOND
SILENT_NS = 3 * SECOND  # after which an earlier daemon's recorder is taken to have died


class RecorderLink:
    def __init__(
        self,
        port: int,
        folder: Path,
        publish: Callable[[Message], None],
        status: Callable[[], Message],
        calibration: Callable[[], Message],
    ) -> None:
        self._arguments = [str(port), str(folder.absolute()), str(os.getpid())]
        self._folder = str(folder.absolute())
        self._path: str | None = None
        self._stopped_path, self._alive_ns = "", 0
        self._publish, self._status, self._calibration = publish, status, calibration
        self._process: subprocess.Popen[bytes] | None = None
        self._ready = self._wanted = self._stopping = False
        self._problem: str | None = None  # why the last one failed, until another starts
        self._held: list[Message] = []  # orders for a recorder that is still starting
        self._waiting: list[tuple[int, Callable[[str], None]]] = []

    def status(self) -> Message:
        return {
            "recordings": self._folder,
            "recording": self._path,
            "recording_problem": self._problem,
        }

    def mark(self, label: str) -> None:
        """An annotation that is refused unless it will be in a file."""
        if not self._path or self._stopping:
            raise InputError("nothing is being recorded, so the mark was not made")
        self._publish({"topic": ANNOTATION, "label": label, "duration": 0.0})

    def alive(self, path: str) -> None:
        """A recorder that an earlier daemon started is still writing `path`."""
        if not self._process and path != self._stopped_path:
            self._path, self._alive_ns = path, now_ns()

    def reply_when_started(self, reply: Callable[[str], None]) -> None:
        self._waiting.append((now_ns() + PATIENCE_NS, reply))

    def hear(self, subject: str, note: Message) -> None:
        self._stopping |= subject == "recording.should_stop"
        if subject == "recording.should_start":
            self._start(note)
        elif subject == "recording.should_stop" and self._process:
            self._held.append(notification(RECORDER_STOP))
            self._wanted = False
        elif subject == RECORDER_READY:
            self._ready = True
        elif subject == "recording.started":
            self._path, self._alive_ns = str(note.get("rec_path")), now_ns()
            self._problem, self._stopping = None, False
            self._answer("OK")
        elif subject == "recording.stopped":
            self._stopped_path = str(note.get("rec_path"))
            self._path = None if self._path == self._stopped_path else self._path
        elif subject == "recording.failed":
            self._path, self._problem = None, str(note.get("reason"))[:500]
            self._answer(f"Recording failed: {note.get('reason')}")
        while self._ready and self._held:
            state = {"status": self._status(), "calibration": self._calibration()}
            self._publish({**self._held.pop(0), **state})

    def _start(self, note: Message) -> None:
        if self._process is None:
            self._process = detached("tracker.recording.recorder", *self._arguments)
        order = notification(
            RECORDER_START,
            pid=os.getpid(),
            session_name=str(note.get("session_name") or "")[:200],
            record_eye=note.get("record_eye") is True,
            record_world=note.get("record_world") is True,
            start_time_synced=self._status()["timestamp"],
        )
        self._held.append(order)
        self._wanted = True

    def _answer(self, text: str) -> None:
        if self._waiting:
            self._waiting.pop(0)[1](text)

    def look(self) -> None:
        """Notice a recorder that has died, or a request that has waited too long."""
        if self._process and self._process.poll() is not None:
            self._process, self._ready, self._held = None, False, []
            if self._wanted:
                self._publish(notification("recording.failed", reason="the recorder has died"))
        if self._path and not self._process and now_ns() > self._alive_ns + SILENT_NS:
            self._path, self._problem = None, None if self._stopping else "the recorder has died"
        if self._waiting and now_ns() > self._waiting[0][0]:
            self._answer("Recording failed: the recorder has not started; is the disk stalled?")

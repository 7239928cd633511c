"""A thread between the stream and the disk, so that a slow disk holds up nothing."""

import contextlib
import queue
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import BinaryIO

from tracker.core.clock import now_ns
from tracker.core.errors import InputError
from tracker.recording.writer import RecordingWriter
from tracker.stream.messages import Message, notification
from tracker.stream.topics import VIDEO

# Bytes waiting for the disk. Video gives way long before samples do, and is kept short so that
# samples never wait long behind it.
VIDEO_BACKLOG, SAMPLE_BACKLOG = 24 * 2**20, 256 * 2**20
IDLE_S = 0.05


@dataclass
class Spool:
    """Writes one file. `announce` gets a notification when it starts, stops or fails."""

    create: Callable[[], BinaryIO]
    announce: Callable[[Message], None]
    about: Message = field(default_factory=dict)  # more fields for the first notification

    def __post_init__(self) -> None:
        self._queue: queue.SimpleQueue[tuple[str, bytes, int] | None] = queue.SimpleQueue()
        self._backlog, self._lock = 0, threading.Lock()
        self.path: str | None = None
        self.outcome: Message | None = None
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def put(self, topic: str, payload: bytes) -> None:
        """Never waits. What does not fit is dropped, and shows in the file as a gap."""
        with self._lock:
            if self._backlog < (VIDEO_BACKLOG if topic.startswith(VIDEO) else SAMPLE_BACKLOG):
                self._backlog += len(payload)
                self._queue.put((topic, payload, now_ns()))

    def end(self) -> None:
        """Finish the file once all that was put is in it."""
        self._queue.put(None)

    def join(self) -> Message:
        """How it ended, once it has."""
        self._thread.join()
        return self.outcome or notification("recording.failed", reason=f"{self.path} failed")

    def _run(self) -> None:
        writer, where = None, "the recording"
        try:
            file = self.create()
            where = self.path = str(file.name)
            writer = RecordingWriter(file)
            self.announce(notification("recording.started", rec_path=where, **self.about))
            self._drain(writer)
            writer.finish()
            counts = {"messages": writer.messages, "missed": writer.missed}
            self.outcome = notification("recording.stopped", rec_path=where, **counts)
        except InputError as error:
            self.outcome = notification("recording.failed", reason=str(error))
        except OSError as error:
            if writer:
                writer.abandon()
            reason = f"cannot write {where}: {error.strerror}; what came before is still readable"
            self.outcome = notification("recording.failed", reason=reason)
        self.announce(self.outcome)

    def _drain(self, writer: RecordingWriter) -> None:
        while True:
            with contextlib.suppress(queue.Empty):
                if (entry := self._queue.get(timeout=IDLE_S)) is None:
                    return
                writer.write(*entry)
                with self._lock:
                    self._backlog -= len(entry[1])
            writer.sync_if_due()

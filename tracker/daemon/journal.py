"""The daemon's log: on standard error, and as Pupil's `logging.*` topics."""

import collections
import logging
from collections.abc import Callable

from tracker.stream import topics
from tracker.stream.messages import Message

log = logging.getLogger(__name__)

FORMAT, TIME_FORMAT = "%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%S%z"
LONGEST_VALUE, MOST_WAITING = 300, 1000
NOTED = {  # a notification's level, and the field that says most
    topics.SUBJECT_CHANGED: (logging.INFO, "id"),
    "calibration.successful": (logging.INFO, "result"),
    "calibration.failed": (logging.WARNING, "reason"),
    "recording.started": (logging.INFO, "rec_path"),
    "recording.stopped": (logging.INFO, "rec_path"),
    "recording.failed": (logging.ERROR, "reason"),
}


def begin(quiet: bool) -> None:
    """With `quiet`, only what goes wrong is added to the log."""
    logging.basicConfig(format=FORMAT, datefmt=TIME_FORMAT, force=True)
    log.setLevel(logging.WARNING if quiet else logging.INFO)


def note(subject: str, message: Message) -> None:
    """Any client can send these, so what they say is quoted and cut short."""
    if subject in NOTED:
        level, field = NOTED[subject]
        value = message.get(field)
        value = value.get("file") if isinstance(value, dict) else value
        log.log(level, "%s: %s", subject.replace(".", " "), repr(value)[:LONGEST_VALUE])


class Forwarder(logging.Handler):
    """Takes any thread's records, for the main thread to publish."""

    def __init__(self) -> None:
        super().__init__()
        self._waiting = collections.deque[logging.LogRecord](maxlen=MOST_WAITING)
        logging.getLogger("tracker").addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        self._waiting.append(record)

    def pass_on(self, publish: Callable[[Message], None]) -> None:
        for record in [self._waiting.popleft() for _ in range(len(self._waiting))]:
            fields = {name: getattr(record, name) for name in ("name", "levelname", "levelno")}
            text = record.getMessage().encode(errors="replace").decode()
            publish({"topic": f"logging.{record.levelname.lower()}", "msg": text, **fields})

    def close(self) -> None:
        logging.getLogger("tracker").removeHandler(self)
        super().close()

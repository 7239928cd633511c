"""One recording from its start to its stop. It goes on in a new file when the subject changes."""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, NamedTuple

from tracker.recording.spool import Spool
from tracker.recording.writer import create_numbered
from tracker.stream import topics
from tracker.stream.client import Connect
from tracker.stream.listener import Listener
from tracker.stream.messages import Message, decode, notification, pack

_SUBJECT_CHANGED = topics.NOTIFY + topics.SUBJECT_CHANGED


class Plan(NamedTuple):
    """What to record, and what was announced before it began."""

    folder: Path
    name: str  # for any later files
    status: Message
    calibration: Message | None
    video: bool
    scene_video: bool
    about: Message  # more fields for `recording.started`


class Take:
    """Feed it the stream with `hear`. `announce` is told of each file's start and end."""

    def __init__(
        self,
        connect: Connect,
        create: Callable[[], BinaryIO],
        plan: Plan,
        announce: Callable[[Message], None],
    ) -> None:
        self._plan, self._announce, self._spools = plan, announce, list[Spool]()
        self._status, self._subject = plan.status, str(plan.status.get("subject", ""))
        self._begin_file(create, plan.calibration)
        # Video has its own connection, so that samples never queue behind it.
        wanted = [*map(topics.video_topic, (0, 1))] * plan.video + [
            topics.WORLD_VIDEO
        ] * plan.scene_video
        self._film = Listener(connect, wanted, self._put) if wanted else None

    def _begin_file(self, create: Callable[[], BinaryIO], calibration: Message | None) -> None:
        spool = Spool(create, self._announce, self._plan.about)
        note = notification(topics.CALIBRATION_CHANGED, calibration=calibration)
        spool.put(topics.STATUS, pack({**self._status, "subject": self._subject}))
        spool.put(note["topic"], pack(note))
        self._spools.append(spool)

    def _put(self, topic: str, payload: bytes) -> None:
        self._spools[-1].put(topic, payload)

    def hear(self, topic: str, payload: bytes) -> None:
        if topic in (topics.COPY, topics.STATUS, _SUBJECT_CHANGED):
            known = topics.parse(topic, payload)
            if known and topic == topics.COPY:
                topic, payload = known.of, known.payload
            elif known and topic == _SUBJECT_CHANGED:
                self._follow_subject(known.id)
            elif known and known.pid:
                self._status = decode(payload) or {}
                self._follow_subject(known.subject)
        self._put(topic, payload)

    def _follow_subject(self, subject: str) -> None:
        """A restarted daemon names nobody, which is no change of subject."""
        if not subject or subject == self._subject:
            return
        name, last = self._plan.name, self._spools[-1]
        if first := self._plan.status.get("subject"):  # a file must not bear another's id
            name = re.sub(rf"(?i)(?<![^\W_]){re.escape(first)}(?![^\W_])", lambda _: subject, name)
        self._subject = subject
        self._begin_file(functools.partial(create_numbered, self._plan.folder, name), None)
        last.end()

    @property
    def path(self) -> str | None:
        """The file that is being written."""
        return self._spools[-1].path

    @property
    def failed(self) -> bool:
        return bool(self._spools[-1].outcome)

    def end(self) -> None:
        """Finish the file once all that was heard is in it. It does not wait for that."""
        self._spools[-1].end()
        if self._film:
            self._film.close(wait=False)

    def outcomes(self) -> list[Message]:
        """How each file ended, once all have."""
        return [spool.join() for spool in self._spools]

"""Recording the stream: for as long as a block lasts, or from each `R` to its `r`."""

import contextlib
import functools
import logging
import signal
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from tracker.core.errors import GazedError, InputError
from tracker.recording.take import Plan, Take
from tracker.recording.writer import create, create_numbered
from tracker.stream import topics
from tracker.stream.client import Client, Connect
from tracker.stream.listener import Listener
from tracker.stream.messages import Message, decode, notification
from tracker.stream.topics import NOTIFY

log = logging.getLogger(__name__)

RESTART_PATIENCE_S = 30.0  # how long a recording that `R` began waits for its daemon to return
IDLE_PATIENCE_S = 2.5  # a daemon sends its status every second
JOIN_S, LAST_WORDS_S, LOOK_S = 10.0, 1.0, 0.25
# The first reaches us even from a restarted daemon. The second keeps its place among the starts.
STOPS = (NOTIFY + "recording.should_stop", NOTIFY + topics.RECORDER_STOP)


@contextlib.contextmanager
def recording_to(
    connect: Connect,
    path: Path,
    subject: str | None = None,
    video: bool = False,
    scene_video: bool = False,
) -> Iterator[Take]:
    """Record all that is published within the block, through any restarts of the daemon."""
    with connect() as client:
        status, calibration = client.status(), client.request("calibration.get")
    if subject and status["subject"] not in ("", subject):
        raise InputError(f"the subject is {status['subject']}, not {subject}; see `gazed subject`")
    if scene_video and not status.get("scene"):
        raise InputError("the daemon has no scene camera; leave out --scene-video")
    status["subject"] = subject or status["subject"]

    def announce(note: Message) -> None:
        if note["subject"] == "recording.started" and note["rec_path"] != str(path):
            log.info("the subject has changed; recording to %s", note["rec_path"])

    file, plan = (
        create(path),
        Plan(path.parent, path.stem, status, calibration, video, scene_video, {}),
    )
    take = Take(connect, lambda: file, plan, announce)
    listener = Listener(connect, topics.RECORDED, take.hear)
    try:
        listener.catch_up(JOIN_S)
        yield take
    finally:
        if not take.failed:
            listener.catch_up(LAST_WORDS_S)
        listener.close()
        take.end()
        outcomes = take.outcomes()
    for outcome in outcomes:
        if "reason" in outcome:
            raise GazedError(outcome["reason"])


class Recorder:
    """The daemon's own. It stays subscribed, so each recording starts with no gap."""

    def __init__(self, port: int, folder: Path, daemon_pid: int) -> None:
        self._connect, self._folder = functools.partial(Client, port), folder
        self._daemon_pid, self._dismissed = daemon_pid, threading.Event()
        self._take: Take | None = None

    def serve(self) -> None:
        """Until its daemon is gone and no recording is open."""
        listener = Listener(self._connect, topics.RECORDED, self._hear)
        try:
            if listener.catch_up(JOIN_S):
                self._tell(notification(topics.RECORDER_READY))
            while not self._dismissed.wait(LOOK_S):
                take = self._take
                if listener.silent_s > (RESTART_PATIENCE_S if take else IDLE_PATIENCE_S):
                    return
                if take and take.path and not take.failed:
                    # A restarted daemon has no other way to know of it.
                    with contextlib.suppress(GazedError), self._connect(timeout=LOOK_S) as client:
                        client.request("recorder.alive", rec_path=take.path)
        finally:
            listener.close()
            self._stop()

    def _tell(self, note: Message) -> None:
        with contextlib.suppress(GazedError), self._connect(timeout=JOIN_S / 2) as client:
            client.publish(note)

    def _hear(self, topic: str, payload: bytes) -> None:
        if topic == NOTIFY + topics.RECORDER_START and "pid" in (order := decode(payload) or {}):
            self._stop()
            if order["pid"] == self._daemon_pid:
                self._start(order)
            else:
                self._dismissed.set()  # a restarted daemon has a recorder of its own
        elif self._take:
            self._take.hear(topic, payload)
            if topic in STOPS or self._take.failed:
                self._stop()
        elif topic == topics.STATUS:
            status = topics.parse(topic, payload)
            if status and status.pid not in (None, self._daemon_pid):
                self._dismissed.set()

    def _start(self, order: Message) -> None:
        about = {key: order[key] for key in ("session_name", "record_eye", "start_time_synced")}
        name, video = order["session_name"], order["record_eye"]
        plan = Plan(
            self._folder,
            name,
            order["status"],
            order["calibration"],
            video,
            order["record_world"],
            about,
        )
        first_file = functools.partial(create_numbered, self._folder, name)
        self._take = Take(self._connect, first_file, plan, self._tell)

    def _stop(self) -> None:
        if self._take:
            self._take.end()
        self._take = None


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        Recorder(int(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])).serve()

"""Recording the stream: to one file for `gazed record`, or to a file for each `R`."""

import contextlib
import functools
import logging
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

import msgpack

from tracker.core.errors import DaemonUnreachableError, GazedError, InputError
from tracker.recording.layout import TOPICS
from tracker.recording.spool import Spool
from tracker.recording.writer import create, create_numbered
from tracker.stream.client import Client
from tracker.stream.messages import (
    CALIBRATION_CHANGED,
    NOTIFY,
    RECORDER_READY,
    RECORDER_START,
    RECORDER_STOP,
    STATUS,
    VIDEO,
    Message,
    decode,
    notification,
)

log = logging.getLogger(__name__)

RESTART_PATIENCE_S = 30.0  # how long a recording that `R` began waits for its daemon to return

# The first reaches us even from a restarted daemon. The second keeps its place among the starts.
STOPS = (NOTIFY + "recording.should_stop", NOTIFY + RECORDER_STOP)

Connect = Callable[..., Client]


def _messages(client: Client, *prefixes: str) -> Iterator[tuple[str, bytes]]:
    """Topics and payloads. An empty topic comes whenever the stream is quiet."""
    for parts in client.raw(*prefixes, ticks=True):
        yield (parts[0].decode(errors="replace"), parts[1]) if len(parts) > 1 else ("", b"")


def _put_state(spool: Spool, status: object, calibration: object) -> None:
    """What was announced before the recording began."""
    note = notification(CALIBRATION_CHANGED, calibration=calibration)
    spool.put(STATUS, msgpack.packb(status))
    spool.put(note["topic"], msgpack.packb(note))


def _film(connect: Connect, spool: Spool) -> None:
    """Video has its own connection, so that samples never queue behind it."""

    def copy() -> None:
        with connect(timeout=None) as client:
            for topic, payload in _messages(client, VIDEO):
                if spool.outcome:
                    return
                if topic:
                    spool.put(topic, payload)

    threading.Thread(target=copy).start()


def record(
    connect: Connect, path: Path, subject: str | None, video: bool, stop: Callable[[], bool]
) -> Message:
    """Record through any restarts of the daemon until `stop()`. Returns how it ended."""

    def announce(note: Message) -> None:
        if note["subject"] == "recording.started":
            log.info("recording to %s; Ctrl-C stops", path)

    with connect() as client:
        status, calibration = client.status(), client.request("calibration.get")
        if subject and status["subject"] not in ("", subject):
            raise InputError(
                f"the subject is {status['subject']}, not {subject}; see `gazed subject`"
            )
        status["subject"] = subject or status["subject"]
        spool = Spool(functools.partial(create, path), announce)
        try:
            _put_state(spool, status, calibration)
            if video:
                _film(connect, spool)
            client.timeout = float("inf")
            for topic, payload in _messages(client, *TOPICS):
                if topic:
                    spool.put(topic, payload)
                if spool.outcome or stop():
                    break
        finally:
            spool.end()
            spool.join()
    if not spool.outcome or "reason" in spool.outcome:
        raise GazedError(spool.outcome["reason"] if spool.outcome else f"recording {path} failed")
    return spool.outcome


def _tell(connect: Connect, note: Message) -> None:
    with contextlib.suppress(DaemonUnreachableError), connect(timeout=1) as client:
        client.publish(note)


def serve(port: int, folder: Path, daemon_pid: int) -> None:
    """The daemon's own recorder. It stays subscribed, so each recording starts with no gap."""
    connect = functools.partial(Client, port)
    tell, spool, ready = functools.partial(_tell, connect), None, False
    with connect() as client, contextlib.suppress(DaemonUnreachableError, KeyboardInterrupt):
        try:
            for topic, payload in _messages(client, *TOPICS):
                if topic and not ready:
                    ready = True
                    tell(notification(RECORDER_READY))
                if topic == NOTIFY + RECORDER_START and (order := decode(payload)):
                    if spool:
                        spool.end()
                    if order.get("pid") != daemon_pid:
                        return  # a restarted daemon has a recorder of its own
                    spool = _start(connect, folder, order, tell)
                elif spool and topic:
                    spool.put(topic, payload)
                if spool and (spool.outcome or topic in STOPS):
                    spool.end()
                    spool = None
                client.timeout = RESTART_PATIENCE_S if spool else 1.0
                if (
                    not spool
                    and topic == STATUS
                    and (decode(payload) or {}).get("pid") != daemon_pid
                ):
                    return
        finally:
            if spool:
                spool.end()


def _start(
    connect: Connect, folder: Path, order: Message, tell: Callable[[Message], None]
) -> Spool:
    about = {name: order.get(name) for name in ("session_name", "record_eye", "start_time_synced")}
    spool = Spool(
        functools.partial(create_numbered, folder, str(about["session_name"])), tell, about
    )
    _put_state(spool, order.get("status"), order.get("calibration"))
    if about["record_eye"]:
        _film(connect, spool)
    return spool


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    serve(int(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))

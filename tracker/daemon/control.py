"""Pupil Remote, and the notifications that the daemon acts on."""

import functools
import logging
import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import zmq

from firmware_config.illuminator import Illuminator
from firmware_config.rig import Rig
from firmware_config.rig_file import rig_text
from tracker.core.version import VERSION
from tracker.daemon import journal
from tracker.daemon.calibration_link import CalibrationLink
from tracker.daemon.eye import EyeLoop
from tracker.daemon.health import Health
from tracker.daemon.hmd_calibration import HmdCalibration, is_hmd_start
from tracker.daemon.previews import ENCODERS, Previews
from tracker.daemon.pupil_clients import PupilClients
from tracker.daemon.recorder_link import RecorderLink
from tracker.daemon.requests import Requests
from tracker.daemon.subject import Subject
from tracker.sources.simulator import Stage
from tracker.stream import messages, topics
from tracker.stream.backbone import Backbone
from tracker.stream.gaze_stream import GazeStream
from tracker.stream.messages import LARGEST_MAP_BYTES, Message, notification
from tracker.stream.pupil_time import PupilTime
from tracker.stream.relay import Relay
from tracker.stream.schemas import EventMessage

if TYPE_CHECKING:
    from tracker.daemon.scene_link import SceneLink

log = logging.getLogger(__name__)

REFUSAL = f"Refused: send a msgpack map of at most {LARGEST_MAP_BYTES} bytes."
BY_FIRST_LETTER = ("R", "r", "T", "t", "v")  # as in Pupil; the other commands match whole
_rig_text = functools.lru_cache(1)(rig_text)


class Controller:
    def __init__(
        self,
        backbone: Backbone,
        eyes: list[EyeLoop],
        previews: Previews,
        time: PupilTime,
        illuminator: Illuminator | None,
        rig: Rig,
        recordings: Path,
        gaze: GazeStream,
        stage: Stage,
        scene: "SceneLink | None",
    ) -> None:
        self._backbone, self._previews, self._time = backbone, previews, time
        self._eyes, self._lost = eyes, dict.fromkeys((eye.id for eye in eyes), False)
        self._scene, self._rig = scene, rig
        self._subject, self._stage = Subject(eyes, gaze, time, self.publish), stage
        self.health = Health(
            eyes, previews, time, illuminator, rig_text(rig), self._subject, self._status
        )
        self._recorder = RecorderLink(
            backbone.port, recordings, self.publish, self.health.status, self._subject.calibration
        )
        self._calibrator = CalibrationLink(backbone.port, self.publish)
        self._hmd = HmdCalibration(eyes, self._subject, self.publish)
        self._clients, self._log = (
            PupilClients(eyes, self._subject, self.publish),
            journal.Forwarder(),
        )
        self._requests = Requests(
            eyes, self.health, self.publish, illuminator, self._subject, self._recorder
        )
        self._out = backbone.publisher(zmq.XPUB)
        self._relay = Relay(backbone.foreign, self._out)
        self._heard = backbone.subscriber(topics.NOTIFY)
        self._heard.subscribe(topics.TARGET)
        if scene:
            self._heard.subscribe(topics.SIGHTING)
            self._requests.add("surface.define", lambda fields: self.publish(scene.define(fields)))
            self._requests.add("surface.remove", lambda fields: self.publish(scene.remove(fields)))
        self._poller = zmq.Poller()
        for socket in (backbone.remote, backbone.foreign, self._out, self._heard):
            self._poller.register(socket, zmq.POLLIN)

    def _status(self) -> Message:
        status = {**self._recorder.status(), "relay_dropped": self._relay.dropped}
        if not self._scene:
            return status
        rig = replace(self._rig, scene=self._scene.scene, screen=self._subject.gaze.screen)
        return status | self._scene.status() | {"rig": _rig_text(rig)}

    def close(self) -> None:
        self._subject.close()
        self._calibrator.close()
        self._log.close()
        self._out.close()
        self._heard.close()

    def publish(self, message: Message | EventMessage) -> None:
        if isinstance(message, dict):
            message = {"timestamp": self._time.now(), **message}
        self._out.get(zmq.EVENTS)  # takes in new subscriptions, which a send may put off
        self._out.send_multipart(messages.encode(message))

    def announce_lost_sources(self) -> None:
        for eye in self._eyes:
            problem = eye.source.problem
            if bool(problem) != self._lost[eye.id]:
                self._lost[eye.id] = bool(problem)
                log.warning(
                    "eye %d: %s", eye.id, f"lost: {problem}" if problem else "streaming again"
                )
                subject = "source.lost" if problem else "source.back"
                self.publish(notification(subject, eye_id=eye.id, reason=problem))
                if not problem:
                    self.publish(notification("eye_process.started", eye_id=eye.id))

    def serve(self, timeout_ms: int) -> None:
        """Deal with what arrives next, waiting no longer than `timeout_ms` for it."""
        ready, remote = dict(self._poller.poll(timeout_ms)), self._backbone.remote
        self._relay.pump()  # first, so that a marker sent just before `r` is recorded
        if remote in ready:
            self._answer(remote.recv_multipart())
        if self._heard in ready:
            self._react(self._heard.recv_multipart())
        self._recorder.look()
        if (
            self._heard not in ready
        ):  # so that a last word is heard before its speaker's exit is seen
            self._calibrator.look()
        self._hmd.look()
        if scene := self._scene:
            gaze, form = self._subject.gaze, self._previews.format
            scene.look((scene.scene, gaze.screen, form, self._time.at(0)), self.publish)
        self._subject.look(self._scene.sightings if self._scene else ())
        self._log.pass_on(self.publish)

    def _answer(self, frames: list[bytes]) -> None:
        # A REQ socket's return address ends in an empty frame. A bare DEALER's is one frame.
        split = frames.index(b"") + 1 if b"" in frames[:-1] else 1
        address, parts = frames[:split], frames[split:]

        def send(reply: str | bytes) -> None:
            self._backbone.remote.send_multipart(
                [*address, reply.encode() if isinstance(reply, str) else reply]
            )

        if len(parts) == 1 and parts[0].startswith(b"R"):
            self._recorder.reply_when_started(send)
            self._reply(parts)
        else:
            send(self._reply(parts))

    def _reply(self, parts: list[bytes]) -> bytes:
        if len(parts) == 1:
            return self._command(parts[0][:LARGEST_MAP_BYTES].decode(errors="replace")).encode()
        topic, too_large = parts[0].decode(errors="replace"), len(parts[1]) > LARGEST_MAP_BYTES
        if topic.startswith(topics.REQUEST):
            if too_large:
                return messages.pack({"error": REFUSAL})
            name = topic.removeprefix(topics.REQUEST)
            return messages.pack(self._requests.answer(name, messages.decode(parts[1])))
        # Forwarding anything else would crash subscribers that unpack what they get.
        if too_large or messages.decode(parts[1]) is None:
            return REFUSAL.encode()
        self._relay.forward(parts)
        return b"Message forwarded."

    def _command(self, text: str) -> str:
        match text[0] if text.startswith(BY_FIRST_LETTER) else text:
            case "SUB_PORT":
                return str(self._backbone.sub_port)
            case "PUB_PORT":
                return str(self._backbone.pub_port)
            case "t":
                return repr(self._time.now())
            case "T":
                return self._set_time(text[2:])
            case "v":
                return VERSION
            case "R":
                self.publish(notification("recording.should_start", session_name=text[2:]))
            case "r":
                self.publish(notification("recording.should_stop"))
            case "C":
                self.publish(notification("calibration.should_start"))
            case "c":
                self.publish(notification("calibration.should_stop"))
            case _:
                return "Unknown command."
        return "OK"

    def _set_time(self, text: str) -> str:
        try:
            seconds = float(text)
        except ValueError:
            seconds = math.nan
        if not math.isfinite(seconds):
            return f"'{text[:40]}' cannot be converted to float."
        self._time.set(seconds)
        return "Timesync successful."

    def _react(self, parts: list[bytes]) -> None:
        subject = parts[0].decode(errors="replace").removeprefix(topics.NOTIFY)
        if subject == topics.SIGHTING and self._scene:
            if sighting := topics.parse(subject, parts[-1]):
                self._scene.hear(sighting)
                self._subject.gaze.scene = self._scene.view
            return
        small = len(parts) > 1 and len(parts[1]) <= LARGEST_MAP_BYTES
        note = (messages.decode(parts[1]) if small else None) or {}
        self._recorder.hear(subject, note)
        journal.note(subject, note)
        self._clients.hear(subject, note)
        self._hmd.hear(subject, note)
        if not is_hmd_start(subject, note):
            self._calibrator.hear(subject, bool(self._subject.gaze.screen))
        if subject == "frame_publishing.set_format":
            if isinstance(form := note.get("format"), str) and form in ENCODERS:
                self._previews.format = form
            else:
                log.warning("a client asked for frames as %r; use %s", form, list(ENCODERS))
            self.publish(notification("frame_publishing.started", format=self._previews.format))
        elif subject == topics.TARGET:
            shown = topics.parse(subject, parts[-1])
            self._stage.show(target := shown and shown.target())
            self._subject.shown(target)

"""The child process that has the scene camera. To the daemon it is one more client."""

import contextlib
import os
import threading
import time
from multiprocessing.connection import Connection
from typing import NamedTuple

import cv2
import zmq

from firmware_config.rig import Rig, View
from firmware_config.scene import Scene
from firmware_config.screen import Screen
from tracker.core.children import yield_priority
from tracker.core.clock import SECOND
from tracker.core.errors import GazedError
from tracker.core.frames import Frame, Source
from tracker.scene.filming import as_jpeg, video_message
from tracker.scene.mapping import SurfaceMapper
from tracker.scene.sources import open_scene
from tracker.scene.watcher import SceneWatcher
from tracker.sources.paced import PacedSource, Timeline
from tracker.stream import topics
from tracker.stream.messages import LOOPBACK, encode
from tracker.stream.schemas import EventMessage, GazeMessage

LOOK_S, QUEUED_MESSAGES = 0.1, 30


class State(NamedTuple):
    """What the daemon tells it, at the start and whenever it changes."""

    scene: Scene
    screen: Screen | None
    format: str
    pupil_zero_s: float  # Pupil time at 0 on the host's clock


class _Publisher:
    def __init__(self, context: zmq.Context[zmq.Socket[bytes]], port: int) -> None:
        self._socket, self._prefixes = context.socket(zmq.XPUB), set[bytes]()
        self._socket.sndhwm = QUEUED_MESSAGES
        self._socket.connect(f"tcp://{LOOPBACK}:{port}")
        self.send = self._socket.send_multipart

    def _wanted(self, topic: str, least: int) -> bool:
        """By a prefix of at least that many letters. A recorder listens to all, and wants none."""
        while self._socket.poll(0):
            change = self._socket.recv()
            (self._prefixes.add if change.startswith(b"\x01") else self._prefixes.discard)(
                change[1:]
            )
        return any(
            len(each) >= least and topic.encode().startswith(each) for each in self._prefixes
        )

    def pictures(self, frame: Frame, timestamp: float, form: str) -> None:
        if self._wanted(topics.WORLD_VIDEO, len(topics.WORLD_VIDEO)):
            self.send(encode(message := video_message(frame, timestamp)))
            frame = frame._replace(jpeg=message["data"], view=View())
        if self._wanted(topics.WORLD_FRAME, 1):
            height, width, _ = frame.image.shape
            about = {"width": width, "height": height, "index": frame.frame_id, "format": form}
            header = {
                "topic": topics.WORLD_FRAME,
                "timestamp": timestamp,
                "capture_ns": frame.capture_ns,
            }
            grey = cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY) if form == "gray" else frame.image
            self.send([*encode(header | about), as_jpeg(frame) if form == "jpeg" else grey.data])


def _converse(pipe: Connection, source: Source, states: list[State]) -> None:
    """Takes the daemon's states and tells it the camera's, even while no frame comes."""
    told = None
    with contextlib.suppress(EOFError, OSError):
        while True:
            now = {"problem": source.problem, "fps_asked": source.fps, "pid": os.getpid()}
            if now != told:
                pipe.send(told := now)
            if pipe.poll(LOOK_S):
                states[0] = pipe.recv()
    os._exit(0)  # the daemon is gone


def _watch(source: Source, states: list[State], ports: tuple[int, int]) -> None:
    context = zmq.Context[zmq.Socket[bytes]]()
    out, gazes = _Publisher(context, ports[0]), context.socket(zmq.SUB)
    gazes.connect(f"tcp://{LOOPBACK}:{ports[1]}")
    gazes.subscribe("gaze.3d.")
    gazes.subscribe(topics.EVENT_TOPICS["fixation"])
    watcher, mapper = SceneWatcher(*states[0][:2]), SurfaceMapper(*states[0][:2])
    while frame := source.read():
        state = states[0]
        watcher.scene, watcher.screen = mapper.scene, mapper.screen = state[:2]
        timestamp = state.pupil_zero_s + frame.capture_ns / SECOND
        while gazes.poll(0):
            parts = gazes.recv_multipart()
            heard = topics.parse(parts[0].decode(errors="replace"), parts[-1])
            if isinstance(heard, GazeMessage):
                mapper.add_gaze(heard)
            elif isinstance(heard, EventMessage):
                mapper.add_fixation(heard)
        sighting = watcher.look(frame, timestamp)
        for message in mapper.add_sighting(sighting):
            out.send(encode(message))
        out.send(encode(mapper.completed(sighting, watcher.flow)))
        out.pictures(frame, timestamp, state.format)


def serve(
    pipe: Connection,
    rig: Rig,
    first: State,
    timeline: Timeline,
    ports: tuple[int, int],
    patient: bool,
) -> None:
    """Its last word is a problem that opening it again would not mend."""
    yield_priority(4)  # any lower, and a busy machine leaves too few frames to place gaze by
    cv2.setNumThreads(1)
    states, last_word = [first], "its file has ended"
    try:
        source = open_scene(first.scene, timeline, rig.loop, patient)
        source.wait_until_ready()
        threading.Thread(target=_converse, args=(pipe, source, states), daemon=True).start()
        while not timeline.begun and isinstance(source, PacedSource):
            time.sleep(0.002)
        _watch(source, states, ports)
    except GazedError as error:
        last_word = str(error)
    pipe.send({"problem": last_word, "final": True})

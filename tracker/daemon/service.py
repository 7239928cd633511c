"""Starting, running and stopping the daemon."""

import contextlib
import signal
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import cv2
import zmq

from firmware_config.illuminator import Illuminator
from firmware_config.rig import Rig
from tracker.core.clock import MILLISECOND, SECOND, now_ns
from tracker.core.garbage import collect_briefly
from tracker.daemon.control import Controller
from tracker.daemon.eye import EyeLoop
from tracker.daemon.opening import open_sources
from tracker.daemon.previews import Previews
from tracker.detection.backends import choose_backend
from tracker.detection.tracker import PupilTracker
from tracker.detection.warmup import warm_up
from tracker.gaze import estimator
from tracker.sources.paced import Timeline
from tracker.sources.simulator import Stage
from tracker.stream.access import Access
from tracker.stream.backbone import Backbone
from tracker.stream.gaze_stream import GazeStream, sender
from tracker.stream.messages import Message, notification
from tracker.stream.pupil_time import PupilTime
from tracker.stream.topics import STOPPED

LOOK_AROUND_MS = 50  # for a signal, a model, or a source that is lost or has ended
GIL_SLICE_S = 0.0002
DRAIN_S = 0.05  # for the proxy to pass on the last messages


def run(
    rig: Rig,
    port: int,
    access: Access | None,
    backend: str,
    recordings: Path,
    patient: bool,
    on_ready: Callable[[int, Message], None],
) -> Message:
    """Serve until the sources end or a signal comes, and return the last status.

    `on_ready` gets the port and the first status. Call this on the main thread.
    """
    cv2.setNumThreads(1)
    sys.setswitchinterval(GIL_SLICE_S)
    with Backbone(port, access) as backbone, contextlib.ExitStack() as stack:
        backends = {camera.eye: choose_backend(backend) for camera in rig.cameras}
        stage, timeline, scene = Stage(), Timeline(), None
        if rig.scene:
            from tracker.daemon.scene_link import SceneLink

            ports = backbone.pub_port, backbone.sub_port
            scene = stack.enter_context(
                contextlib.closing(SceneLink(rig, rig.scene, timeline, ports, patient))
            )
        sources = stack.enter_context(open_sources(rig, _warm_up, stage, patient, timeline))
        if scene:
            scene.wait_until_ready()
        illuminator = None
        if rig.lighting:
            illuminator = stack.enter_context(contextlib.closing(Illuminator(rig.lighting)))
        cameras = {camera.eye: camera for camera in rig.cameras}
        eyes = [
            EyeLoop(cameras[eye_id], source, PupilTracker(backends[eye_id]))
            for eye_id, source in sources.items()
        ]
        previews, pupil_time = Previews([eye.film for eye in eyes]), PupilTime(rig.speed)
        gaze = GazeStream(rig.screen, sender(stack.enter_context(backbone.publisher())))
        control = Controller(
            backbone, eyes, previews, pupil_time, illuminator, rig, recordings, gaze, stage, scene
        )
        stack.callback(control.close)
        sockets = [stack.enter_context(backbone.publisher()) for _ in eyes]
        preview_socket = stack.enter_context(backbone.publisher(zmq.XPUB))
        signals = _catch_signals(stack)
        collect_briefly()
        with ThreadPoolExecutor(len(eyes) + 1) as threads:
            try:
                encoder = threads.submit(previews.run, preview_socket)
                loops = [
                    threads.submit(eye.run, socket, pupil_time, previews, gaze, bool(illuminator))
                    for eye, socket in zip(eyes, sockets, strict=True)
                ]
                on_ready(backbone.port, control.health.status())
                _serve(control, dict(zip(loops, sources, strict=True)), encoder, signals)
            finally:
                previews.close()
                for source in sources.values():
                    source.close()
        status = control.health.status()
        control.publish(status)
        control.publish(notification(STOPPED, ended=not signals))
        time.sleep(DRAIN_S)
    return status


def _warm_up() -> None:
    warm_up()
    estimator.warm_up()


def _catch_signals(stack: contextlib.ExitStack) -> list[int]:
    caught: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        before = signal.signal(number, lambda number, _: caught.append(number))
        stack.callback(signal.signal, number, before)
    return caught


def _serve(
    control: Controller, loops: dict[Future[None], int], encoder: Future[None], signals: list[int]
) -> None:
    # Half a frame off the second, to keep out of the way of frames paced at round rates.
    status_due_ns = now_ns() + SECOND + 5 * MILLISECOND
    while loops and not signals:
        control.serve(min(max(status_due_ns - now_ns(), 0) // MILLISECOND + 1, LOOK_AROUND_MS))
        if now_ns() >= status_due_ns:
            status_due_ns += SECOND * (1 + (now_ns() - status_due_ns) // SECOND)
            control.health.measure()
            control.publish(control.health.status())
        control.announce_lost_sources()
        if encoder.done():
            encoder.result()
        for loop in [loop for loop in loops if loop.done()]:
            loop.result()
            control.publish(notification("source.ended", eye_id=loops.pop(loop)))

"""From a rig's description to its running sources."""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from firmware_config.rig import Camera, Rig, Role, View, is_simulator
from tracker.core.errors import InputError
from tracker.core.frames import OLDEST_NS, Source
from tracker.recording.layout import is_recording
from tracker.sources import simulator
from tracker.sources.cameras.live import CameraSource, LiveCamera
from tracker.sources.cameras.schemes import is_camera, open_camera
from tracker.sources.files import open_footage
from tracker.sources.footage import DEFAULT_FPS
from tracker.sources.looping import looped
from tracker.sources.paced import FRAMES_AHEAD, PacedSource, Timed, Timeline
from tracker.sources.playback import ReplaySource
from tracker.sources.views import apply_view

if TYPE_CHECKING:
    from tracker.faces.live import FaceCamera


@contextlib.contextmanager
def open_sources(
    rig: Rig,
    meanwhile: Callable[[], None],
    stage: simulator.Stage | None = None,
    patient: bool = False,
    timeline: Timeline | None = None,
) -> Iterator[dict[int, Source]]:
    """Each eye's source, with frames ready. Their time starts at the first read.

    `meanwhile` is called once the sources are known to be good, while they fill up. A simulated
    subject looks at what is on `stage`. If it is `patient`, an absent camera is waited for.
    """
    clock = timeline or Timeline()
    sources: dict[int, Source] = {}
    live: dict[str, LiveCamera] = {}
    faces: dict[str, FaceCamera] = {}

    def paced(camera: Camera, images: Iterable[Timed], fps: float, ahead: int) -> Source:
        name, view = camera.source, camera.view
        views = ((i if i is None else apply_view(i, view, name), s / rig.speed) for i, s in images)
        oldest_ns = OLDEST_NS if camera.settings.role is Role.EYE else 0
        return PacedSource(name, views, fps * rig.speed, clock, ahead, oldest_ns)

    def opened(camera: Camera) -> Source:
        if is_camera(camera.source):
            live[camera.source] = live.get(camera.source) or open_camera(
                camera.source, camera.settings, patient
            )
            return CameraSource(live[camera.source], camera.view, camera.settings.fps)
        if not is_recording(camera.source):
            footage = open_footage(Path(camera.source))
            fps = camera.settings.fps or footage.fps or DEFAULT_FPS
            images = looped(footage, fps, bool(camera.settings.fps), rig.loop)
            return paced(camera, images, fps, FRAMES_AHEAD)
        if camera.settings.fps or camera.view != View():
            raise InputError(f"{camera.source} is replayed as it was; leave out --fps and any view")
        return ReplaySource(Path(camera.source), camera.eye, rig.loop, clock, rig.speed)

    with contextlib.ExitStack() as closing_sources, contextlib.ExitStack() as closing_children:
        if simulated := [camera for camera in rig.cameras if is_simulator(camera.source)]:
            eyes, fps = [c.eye for c in simulated], simulated[0].settings.fps or simulator.FPS
            subject = (
                simulated[0].source,
                stage or simulator.Stage(),
                bool(rig.scene and is_simulator(rig.scene.source)),
            )
            subject[1].keep_time(clock, fps)
            frames = closing_children.enter_context(simulator.simulated_eyes(eyes, fps, *subject))
            rendered = dict(zip(eyes, frames, strict=True))
        for camera in sorted(rig.cameras, key=lambda camera: camera.eye):
            if is_simulator(camera.source):
                timed = zip(rendered[camera.eye], itertools.repeat(1 / fps))
                source = paced(camera, timed, fps, min(simulator.frames_ahead(fps), FRAMES_AHEAD))
            elif camera.settings.role is Role.FACE and not is_recording(camera.source):
                from tracker.faces.live import FaceEye, face_camera

                if camera.source not in faces:
                    whole = closing_sources.enter_context(contextlib.closing(opened(camera)))
                    faces[camera.source] = closing_children.enter_context(face_camera(whole))
                source = FaceEye(faces[camera.source], camera.eye)
            else:
                source = opened(camera)
            closing_sources.callback(source.close)
            sources[camera.eye] = source
        meanwhile()
        for source in sources.values():
            source.wait_until_ready()
        yield sources

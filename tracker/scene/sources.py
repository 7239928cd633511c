"""A scene camera's source, of any kind, with frames in BGR."""

import math
from pathlib import Path

from firmware_config.rig import Role, Settings, View, is_simulator
from firmware_config.scene import Scene
from tracker.core.clock import SECOND, now_ns, sleep_until
from tracker.core.errors import InputError
from tracker.core.frames import Frame, Source
from tracker.recording.layout import is_recording
from tracker.scene.filming import as_filmed
from tracker.sources.cameras.live import CameraSource
from tracker.sources.cameras.schemes import is_camera, open_camera
from tracker.sources.files import open_footage
from tracker.sources.looping import looped
from tracker.sources.paced import PacedSource, Timeline

USUAL_FPS, FRAMES_AHEAD = 30.0, 4


class _Following(Timeline):
    """The eyes' timeline, which a slow scene must not hold back."""

    def __init__(self, timeline: Timeline) -> None:
        self.__setstate__(timeline.__getstate__())

    def postpone(self, start_ns: int) -> None:
        pass


class _Rendered(PacedSource):
    """Each frame is rendered once it is due, as a camera's is read out."""

    def __init__(self, timeline: Timeline) -> None:
        from tracker.simulation import room

        super().__init__("sim", (), room.FPS, timeline)
        self._camera, self._rate, self._last = room.SceneCamera(), room.FPS, -1

    def read(self) -> Frame | None:
        start_ns = self._timeline.start_ns
        self._last = max(self._last + 1, math.floor((now_ns() - start_ns) / SECOND * self._rate))
        sleep_until(due_ns := self._due_ns(self._last / self._rate))
        return Frame(self._camera.frame(self._last / self._rate), self._last, due_ns)


def open_scene(scene: Scene, timeline: Timeline, loop: bool, patient: bool) -> Source:
    view, timeline = View(rotate=scene.rotate), _Following(timeline)
    if is_simulator(scene.source):
        return _Rendered(timeline)
    if is_camera(scene.source):
        settings = Settings(scene.fps, scene.size, scene.exposure_ms, role=Role.SCENE)
        return CameraSource(open_camera(scene.source, settings, patient), view, scene.fps)
    if is_recording(scene.source):
        raise InputError(f"{scene.source} is a recording; give a camera or a video as the scene")
    footage = open_footage(Path(scene.source), colour=True)
    fps = scene.fps or footage.fps or USUAL_FPS
    images = (
        (i if i is None else as_filmed(i, scene), lasts_s)
        for i, lasts_s in looped(footage, fps, bool(scene.fps), loop)
    )
    return PacedSource(scene.source, images, fps, timeline, FRAMES_AHEAD, oldest_ns=0)

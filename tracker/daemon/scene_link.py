"""The daemon's side of the scene camera: its process, its state and its surfaces."""

import collections
import contextlib
import logging
from collections.abc import Callable
from multiprocessing.connection import Connection

import msgspec
import numpy as np

from calibration.surfaces import measured
from firmware_config.rig import Rig
from firmware_config.scene import Corners, Scene
from firmware_config.screen import Screen
from tracker.core.children import CONTEXT, child
from tracker.core.clock import SECOND, now_ns
from tracker.core.errors import InputError
from tracker.daemon.scene_process import State, serve
from tracker.scene.saving import save_in_rig
from tracker.sources.paced import Timeline
from tracker.stream.messages import Message, field_of, notification
from tracker.stream.scene_gaze import SceneView, lens_of
from tracker.stream.schemas import Sighting
from tracker.stream.topics import SCENE_CHANGED

log = logging.getLogger(__name__)

START_S, RESTART_NS = 30.0, SECOND
SIGHTINGS_KEPT = 150


class SceneLink:
    """For the main thread only."""

    def __init__(
        self, rig: Rig, scene: Scene, timeline: Timeline, ports: tuple[int, int], patient: bool
    ) -> None:
        self.scene, self._child = scene, contextlib.ExitStack()
        self._arguments, self._rig = (timeline, ports), rig
        self._state = State(scene, rig.screen, "jpeg", 0.0)
        self.sightings = collections.deque[Sighting](maxlen=SIGHTINGS_KEPT)
        self.view: SceneView | None = None
        self._camera: Message = {"problem": None}
        self._told_problem, self._restart_ns = None, 0
        self._pipe: Connection | None = self._start(patient)

    def _start(self, patient: bool) -> Connection:
        ours, theirs = CONTEXT.Pipe()
        with theirs:
            self._child.enter_context(ours)
            self._child.enter_context(
                child(serve, theirs, self._rig, self._state, *self._arguments, patient)
            )
        return ours

    def wait_until_ready(self) -> None:
        with contextlib.suppress(EOFError):
            if self._pipe and self._pipe.poll(START_S):
                self._camera = self._pipe.recv()
        if self._camera.get("final"):
            raise InputError(f"the scene camera: {self._camera['problem']}")

    def close(self) -> None:
        self._child.close()

    def status(self) -> Message:
        recent = [each for each in self.sightings if now_ns() - each.capture_ns < 2 * SECOND]
        span_ns = recent and recent[-1].capture_ns - recent[0].capture_ns
        camera = {
            "problem": self._camera["problem"],
            "fps_asked": self._camera.get("fps_asked"),
            "pid": self._camera.get("pid"),
            "fps": (len(recent) - 1) * SECOND / span_ns if span_ns else 0.0,
            "size": recent[-1].size if recent else None,
            "rig_file": self._rig.path and str(self._rig.path),
            "markers": sorted(map(int, recent[-1].markers)) if recent else [],
        }
        return {"scene": msgspec.to_builtins(self.scene), "scene_camera": camera}

    def hear(self, sighting: Sighting) -> None:
        if not self.view or self.view.lens.size != sighting.size:
            with contextlib.suppress(InputError):  # it is another program's
                self.view = SceneView(lens_of(self.scene, sighting.size))
        if self.view and (
            not self.sightings or self.sightings[-1].capture_ns < sighting.capture_ns <= now_ns()
        ):
            self.view.depth_mm = sighting.depth_mm
            self.sightings.append(sighting)

    def look(
        self, told: tuple[Scene, Screen | None, str, float], publish: Callable[[Message], None]
    ) -> None:
        state = State(*told)
        try:
            if not self._pipe and not self._camera.get("final") and now_ns() > self._restart_ns:
                self._pipe = self._start(patient=True)
            while self._pipe and self._pipe.poll():
                self._camera = self._pipe.recv()
            if self._pipe and state != self._state:
                self._pipe.send(state)
                self._state = state
        except (EOFError, OSError):
            self.close()
            self._pipe, self._restart_ns = None, now_ns() + RESTART_NS
            self._camera = (
                self._camera if self._camera.get("final") else {"problem": "its process died"}
            )
        if bool(problem := self._camera["problem"]) != bool(self._told_problem):
            self._told_problem = problem
            log.warning(
                "the scene camera: %s", f"lost: {problem}" if problem else "streaming again"
            )
            publish(notification("scene.lost" if problem else "scene.back", reason=problem))

    def define(self, fields: Message) -> Message:
        """A surface from its outline in one frame, with that frame's `markers` or the newest."""
        given = fields.get("markers", self.sightings[-1].markers if self.sightings else None)
        if not (given and self.view):
            raise InputError("no marker is in view; face the surface, with its markers beside it")
        lens = self.view.lens
        try:
            markers = msgspec.convert(given, dict[int, Corners], strict=False)
            outline = lens.rays(np.array(msgspec.convert(fields.get("corners_px"), Corners)))
            rays = np.array([lens.rays(np.array(each)) for each in markers.values()])
            if not (found := measured(outline, rays, field_of(fields, "marker_mm", float, int))):
                raise InputError("those corners are no rectangle's; go round from the bottom left")
            (width_mm, height_mm), places_mm = (each.round(2).tolist() for each in found)
            surface = {
                "name": fields.get("name"),
                "width_mm": width_mm,
                "height_mm": height_mm,
                "markers": [
                    {"id": id_, "corners_mm": at}
                    for id_, at in zip(markers, places_mm, strict=True)
                ],
            }
            return self._change(fields.get("name"), surface)
        except msgspec.ValidationError as error:
            raise InputError(
                f"that is no surface ({error}); a name has letters, digits and spaces"
            ) from None

    def remove(self, fields: Message) -> Message:
        if all(each.name != fields.get("name") for each in self.scene.surfaces):
            raise InputError("there is no surface of that name")
        return self._change(fields.get("name"))

    def _change(self, name: object, *added: Message) -> Message:
        kept = [msgspec.to_builtins(each) for each in self.scene.surfaces if each.name != name]
        fields = msgspec.to_builtins(self.scene) | {"surfaces": [*kept, *added]}
        scene = msgspec.convert(fields, Scene)
        if self._rig.path:
            save_in_rig(self._rig.path, scene, "surfaces")
        self.scene = scene
        return notification(SCENE_CHANGED, scene=msgspec.to_builtins(scene))

"""What the scene camera's process does live, for files."""

from msgspec import structs

from firmware_config.scene import Scene
from firmware_config.screen import Screen
from tracker.processing.material import Filmed
from tracker.scene.flow import Flow
from tracker.scene.mapping import SurfaceMapper
from tracker.scene.watcher import SceneWatcher
from tracker.stream.gaze_stream import GazeStream
from tracker.stream.scene_gaze import SceneView, lens_of
from tracker.stream.schemas import Sighting


class SceneProcessor:
    def __init__(self, scene: Scene, screen: Screen | None, gaze: GazeStream) -> None:
        self._scene, self._gaze = scene, gaze
        self._watcher, self._mapper = SceneWatcher(scene, screen), SurfaceMapper(scene, screen)
        self.add_gaze = self._mapper.add_gaze
        self._flows = dict[int, Flow | None]()  # of frames that wait for their gaze
        if scene.lens:
            gaze.scene = SceneView(lens_of(scene, scene.lens.size))

    def look(self, filmed: Filmed) -> Sighting:
        sighting = self._watcher.look(*filmed)
        self._flows[sighting.capture_ns] = self._watcher.flow
        return sighting

    def with_depth(self, sighting: Sighting) -> Sighting:
        """Of what is looked at, at which the gaze that follows is aimed too."""
        self._mapper.add_sighting(sighting)
        self._gaze.scene = SceneView(lens_of(self._scene, sighting.size), self._mapper.depth_mm)
        if sighting.capture_ns in self._flows:
            return self._mapper.completed(sighting, self._flows.pop(sighting.capture_ns))
        return structs.replace(sighting, depth_mm=self._mapper.depth_mm)

"""A recording's gaze, mapped on to its surfaces again."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import structs

from calibration.surfaces import Pose
from firmware_config.scene import Scene, Surface
from firmware_config.screen import Screen
from tracker.core.errors import InputError
from tracker.recording.reader import RecordingFile
from tracker.scene.mapping import SurfaceMapper
from tracker.scene.watcher import located, stored, surfaces_of
from tracker.stream import topics
from tracker.stream.messages import Message
from tracker.stream.scene_gaze import lens_of
from tracker.stream.schemas import GazeMessage, Sighting


class SceneFrame(NamedTuple):
    sighting: Sighting
    gazes: list[GazeMessage]  # since the last one
    surfaces: list[Message]  # as they are published


class Remapping:
    """Iterate for its frames. A surface that was defined midway holds from the start."""

    def __init__(self, path: Path, more: tuple[Surface, ...], screen: Screen | None) -> None:
        self._path, scene, told_screen = path, None, None
        named = dict[str, Surface]()
        for topic, payload, _ in RecordingFile(path, (topics.STATUS,)).payloads():
            if (status := topics.parse(topic, payload)) and status.scene:
                scene, told_screen = status.scene, status.screen
                named |= {each.name: each for each in status.scene.surfaces}
        if not scene:
            raise InputError(f"{path} was made with no scene camera; export it as csv")
        named |= {each.name: each for each in more}
        self.scene: Scene = structs.replace(scene, surfaces=tuple(named.values()))
        self._screen = screen or (Screen(*structs.astuple(told_screen)) if told_screen else None)
        every = surfaces_of(self.scene, self._screen)
        self.surfaces = {name: each for name, each in every.items() if name == each.name}
        self.file = RecordingFile(path, (topics.SIGHTING, "gaze."))

    def __iter__(self) -> Iterator[SceneFrame]:
        mapper, poses, last_ns = SurfaceMapper(self.scene, self._screen), dict[str, Pose](), 0
        for topic, payload, _ in self.file.payloads():
            message = topics.parse(topic, payload)
            if isinstance(message, GazeMessage):
                mapper.add_gaze(message)
            elif isinstance(message, Sighting) and message.capture_ns > last_ns:
                lens, last_ns = lens_of(self.scene, message.size), message.capture_ns
                rays = {int(id_): lens.rays(np.array(at)) for id_, at in message.markers.items()}
                poses = located(self.surfaces, rays, poses, self.scene)
                told = mapper.add_sighting(message := structs.replace(message, poses=stored(poses)))
                yield SceneFrame(
                    message, mapper.mapped, [each for each in told if each["name"] in self.surfaces]
                )

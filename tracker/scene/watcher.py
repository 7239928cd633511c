"""From a scene camera's frames to sightings."""

from typing import Any

import cv2
import numpy as np

from calibration import surfaces
from calibration.surfaces import Pose
from firmware_config.scene import SCREEN, Scene, Surface, screen_surface
from firmware_config.screen import Screen
from tracker.core.arrays import Floats
from tracker.core.clock import SECOND
from tracker.core.frames import Frame
from tracker.scene.flow import Flow, HeadMotion
from tracker.scene.markers import MarkerFollower
from tracker.stream.scene_gaze import lens_of
from tracker.stream.schemas import Sighting
from tracker.stream.topics import SURFACE, SURFACES

USUAL_READOUT = 0.7  # of a frame's period, for a webcam's rolling shutter
LONGEST_STEP_S = 0.25


def surfaces_of(scene: Scene, screen: Screen | None) -> dict[str, Surface]:
    """Those of the rig, and the screen, which is PsychoPy's too unless another has that name."""
    framed = [screen_surface(screen.width_mm, screen.height_mm)] if screen else []
    named = {each.name: each for each in (*framed, *scene.surfaces)}
    return {SURFACE.removeprefix(SURFACES): named[SCREEN], **named} if SCREEN in named else named


def located(
    named: dict[str, Surface], rays: dict[int, Floats], expected: dict[str, Pose], scene: Scene
) -> dict[str, Pose]:
    """Those with a marker among `rays`."""
    known = dict[Surface, Pose | None]()
    for name, surface in named.items():
        if surface not in known and (seen := [each for each in surface.markers if each.id in rays]):
            places_mm = np.vstack([each.corners_mm for each in seen])
            corners = np.vstack([rays[each.id] for each in seen])
            known[surface] = surfaces.locate(
                places_mm, corners, expected.get(name), rough=not scene.lens
            )
    return {name: pose for name, surface in named.items() if (pose := known.get(surface))}


def stored(poses: dict[str, Pose]) -> dict[str, Any]:
    return {name: pose.numbers() for name, pose in poses.items()}


class SceneWatcher:
    """Set `scene` and `screen` whenever they change."""

    def __init__(self, scene: Scene, screen: Screen | None) -> None:
        self.scene, self.screen = scene, screen
        self._motion, self._follower = HeadMotion(), MarkerFollower()
        self._rays, self._poses = dict[int, Floats](), dict[str, Pose]()
        self._last: tuple[int, int] | None = None  # a frame's id and time
        self.flow: Flow | None = None  # into the last frame

    def look(self, frame: Frame, timestamp: float) -> Sighting:
        """The mapper, which knows the gaze, adds the depth and the head's motion."""
        grey = (
            frame.image if frame.image.ndim == 2 else cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY)
        )
        lens = lens_of(self.scene, size := (grey.shape[1], grey.shape[0]))
        last_id, last_ns = self._last or (frame.frame_id - 1, 0)
        self._last, elapsed_s = (
            (frame.frame_id, frame.capture_ns),
            (frame.capture_ns - last_ns) / SECOND,
        )
        self.flow = self._motion.flow(grey, lens)
        turn = surfaces.turn_between(*self.flow) if self.flow else np.zeros(3)
        turned = surfaces.rotation(turn)
        expected = {id_: lens.pixels(rays @ turned.T) for id_, rays in self._rays.items()}
        found = self._follower.find(grey, expected)
        self._rays = {id_: lens.rays(corners) for id_, corners in found.items()}

        period_s = elapsed_s / max(frame.frame_id - last_id, 1)
        readout_s = (
            USUAL_READOUT * period_s
            if self.scene.readout_ms is None
            else self.scene.readout_ms / 1000
        )
        # The share of the last turn that the camera makes from the picture's top to its bottom.
        rolled = turn * readout_s / elapsed_s if 0 < elapsed_s < LONGEST_STEP_S else 0 * turn
        rolled = rolled * (-1 if self.scene.rotate else 1)
        still = {}
        for id_, rays in self._rays.items():
            moved = rays - (found[id_][:, 1:] / size[1] - 0.5) * np.cross(rolled, rays)
            still[id_] = moved / moved[:, 2:]
        expected_poses = {
            name: Pose(turned @ p.turn, turned @ p.shift_mm) for name, p in self._poses.items()
        }
        self._poses = located(
            surfaces_of(self.scene, self.screen), still, expected_poses, self.scene
        )
        markers = {str(id_): lens.pixels(rays).round(3).tolist() for id_, rays in still.items()}
        when = frame.frame_id, frame.capture_ns, timestamp
        return Sighting(*when, size, markers, stored(self._poses), (0.0, 0.0))

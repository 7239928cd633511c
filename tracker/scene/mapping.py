"""Gaze on surfaces, with the head's motion carried from one scene frame to the next."""

import collections
from collections.abc import Iterator

import cv2
import numpy as np
from msgspec import structs

from calibration.lens import Lens
from calibration.surfaces import Pose
from firmware_config.scene import Scene, Surface
from firmware_config.screen import Screen
from tracker.core.arrays import Floats
from tracker.core.clock import SECOND
from tracker.core.eyes import BOTH_EYES
from tracker.scene.flow import Flow
from tracker.scene.watcher import LONGEST_STEP_S, surfaces_of
from tracker.stream import topics
from tracker.stream.messages import Message
from tracker.stream.sample_messages import on_surface
from tracker.stream.scene_gaze import USUAL_DEPTH_MM, lens_of, line_of_sight
from tracker.stream.schemas import EventMessage, GazeMessage, Sighting

SIGHTINGS_KEPT, GAZES_KEPT, PLACES_KEPT = 40, 4000, 400
PAIRED_FOR_NS = SECOND // 10  # since the last gaze of both, for which one eye's is passed over
DEPTHS_MM, VERGENCE_SHARE = (250.0, 10_000.0), 0.05
_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)
TRANSFORMS = (
    "surf_to_img_trans",
    "img_to_surf_trans",
    "surf_to_dist_img_trans",
    "dist_img_to_surf_trans",
)


def outline_px(surface: Surface, pose: Pose, lens: Lens) -> Floats:
    return lens.pixels(pose.points(_SQUARE * (surface.width_mm, surface.height_mm)))


def _transforms(surface: Surface, pose: Pose, lens: Lens) -> Message:
    plain = lens.matrix @ pose.homography(surface.width_mm, surface.height_mm)
    bent = cv2.getPerspectiveTransform(_SQUARE, outline_px(surface, pose, lens).astype(np.float32))
    matrices = plain, np.linalg.pinv(plain), bent, np.linalg.pinv(bent)
    return {
        name: (each / each[2, 2]).tolist() for name, each in zip(TRANSFORMS, matrices, strict=True)
    }


class SurfaceMapper:
    """Give it gaze as it comes. Each sighting then maps all that it is late enough for."""

    def __init__(self, scene: Scene, screen: Screen | None) -> None:
        self.scene, self.screen, self.depth_mm = scene, screen, USUAL_DEPTH_MM
        self._gazes = collections.deque[GazeMessage](maxlen=GAZES_KEPT)
        self._seen = collections.deque[tuple[int, dict[str, Pose]]](maxlen=SIGHTINGS_KEPT)
        self._paired_ns = -PAIRED_FOR_NS
        self._looking: Floats = np.array([0.0, 0.0, 1.0])
        self._head_deg: Floats = np.zeros(2)
        self.mapped: list[GazeMessage] = []  # by the last sighting
        self._fixations: dict[int, EventMessage] = {}  # those told of since the last sighting
        self._places = collections.defaultdict[str, collections.deque[tuple[float, ...]]](
            lambda: collections.deque(maxlen=PLACES_KEPT)
        )

    def add_fixation(self, fixation: EventMessage) -> None:
        self._fixations[fixation.id] = fixation

    def _fixations_on(self, surface: Surface) -> Iterator[Message]:
        """Each is where its gaze was on the surface, however the head moved meanwhile."""
        for each in self._fixations.values():
            end_ns = each.start_ns + each.duration_s * SECOND
            own = [at for ns, *at in self._places[surface.name] if each.start_ns <= ns <= end_ns]
            if own:
                about = {"id": each.id, "duration": each.duration, "dispersion": each.dispersion}
                yield on_surface(each, np.mean(own, axis=0).tolist()) | about

    def add_gaze(self, gaze: GazeMessage) -> None:
        if topics.GAZE_EYES.get(gaze.topic) == BOTH_EYES:
            # The first pair's own eyes came before it.
            while self._gazes and self._gazes[-1].eyes_used is None:
                self._gazes.pop()
            self._paired_ns = gaze.capture_ns
        elif abs(gaze.capture_ns - self._paired_ns) < PAIRED_FOR_NS:
            return
        if gaze.valid and gaze.scene_delay_s is not None:
            self._gazes.append(gaze)

    def completed(self, sighting: Sighting, flow: Flow | None) -> Sighting:
        """The one last added, with how far off the thing looked at is, and how that has moved."""
        if self.mapped:
            self._looking = np.array(line_of_sight(self.mapped[-1])[1])
        if flow:
            self._head_deg = self._head_deg - flow.at(self._looking)
        return structs.replace(
            sighting, depth_mm=self.depth_mm, head_deg=tuple(self._head_deg.tolist())
        )

    def _pose_at(self, name: str, time_ns: int) -> Pose | None:
        later = None
        for seen_ns, poses in reversed(self._seen):
            if seen_ns <= time_ns and later:
                start, end = poses.get(name), later[1].get(name)
                if start and end and later[0] - seen_ns < LONGEST_STEP_S * SECOND:
                    return start.towards(end, (time_ns - seen_ns) / (later[0] - seen_ns))
                return None
            later = seen_ns, poses
        return None

    def _due(self, until_ns: int) -> Iterator[tuple[GazeMessage, int]]:
        while self._gazes:
            gaze = self._gazes[0]
            if (time_ns := gaze.capture_ns + round((gaze.scene_delay_s or 0) * SECOND)) > until_ns:
                return
            yield self._gazes.popleft(), time_ns

    def _by_vergence(self, gaze: GazeMessage) -> None:
        if len(gaze.eyes_used or ()) == 2 and gaze.eye_centers_3d and gaze.gaze_normals_3d:
            (right, left), (its, other) = (
                np.array([*each.values()]) for each in (gaze.eye_centers_3d, gaze.gaze_normals_3d)
            )
            nearness = (other - its) @ (right - left) / max((right - left) @ (right - left), 1)
            nearness = 1 / self.depth_mm + VERGENCE_SHARE * (nearness - 1 / self.depth_mm)
            self.depth_mm = float(1 / np.clip(nearness, 1 / DEPTHS_MM[1], 1 / DEPTHS_MM[0]))

    def add_sighting(self, sighting: Sighting) -> list[Message]:
        """A message for each surface, seen or not."""
        poses = {name: Pose.of(numbers) for name, numbers in sighting.poses.items()}
        self._seen.append((sighting.capture_ns, poses))
        named, lens = surfaces_of(self.scene, self.screen), lens_of(self.scene, sighting.size)
        items: dict[Surface, list[Message]] = {surface: [] for surface in named.values()}
        once, self.mapped = {surface: surface.name for surface in named.values()}, []
        for gaze, time_ns in self._due(sighting.capture_ns):
            (origin, direction), depths_mm = map(np.array, line_of_sight(gaze)), []
            self.mapped.append(gaze)
            for surface, name in once.items():
                if (pose := self._pose_at(name, time_ns)) and (hit := pose.hit(origin, direction)):
                    place = (hit[0] / (surface.width_mm, surface.height_mm)).tolist()
                    items[surface].append(item := on_surface(gaze, place))
                    self._places[surface.name].append((gaze.capture_ns, *place))
                    depths_mm += [hit[1]] * item["on_surf"]
            if depths_mm:
                self.depth_mm = max(min(depths_mm), 1.0)
            else:
                self._by_vergence(gaze)
        fixations = {surface: list(self._fixations_on(surface)) for surface in once}
        self._fixations.clear()
        return [
            {
                "topic": topics.SURFACES + name,
                "name": name,
                "timestamp": sighting.timestamp,
                topics.SCENE_FRAME_ID: sighting.frame_id,
                "valid": name in poses,
                "num_detected_markers": sum(
                    str(each.id) in sighting.markers for each in surface.markers
                ),
                "gaze_on_surfaces": items[surface],
                "fixations_on_surfaces": fixations[surface],
                **(
                    _transforms(surface, poses[name], lens)
                    if name in poses
                    else dict.fromkeys(TRANSFORMS)
                ),
            }
            for name, surface in named.items()
        ]

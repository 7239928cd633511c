"""Gaze in a scene camera's space and picture, as Pupil has it."""

import math
from dataclasses import dataclass

from calibration.lens import Lens
from calibration.model import EyeModel
from firmware_config.scene import LensTable, Scene
from tracker.core.errors import InputError
from tracker.stream.schemas import GazeMessage, Triple

USUAL_DEPTH_MM, USUAL_VIEW_DEG = 1000.0, 80.0
LEAST_AHEAD = 0.1  # of a direction; nothing further aside is in any picture


def lens_of(scene: Scene, size: tuple[int, int]) -> Lens:
    if not (told := scene.lens):
        return Lens.of_view(size, scene.field_of_view_deg or USUAL_VIEW_DEG)
    if told.size != size:
        raise InputError(
            "the scene camera's lens was measured at {}x{}, but its picture is {}x{}; ".format(
                *told.size, *size
            )
            + "set `size`, or run `gazed scene lens` again"
        )
    return Lens.of(size, told.focal_px, told.centre_px, told.distortion, told.fisheye)


def table_of(lens: Lens) -> LensTable:
    (fx, _, cx), (_, fy, cy), _ = lens.matrix.round(3).tolist()
    return LensTable(
        lens.size, (fx, fy), (cx, cy), tuple(lens.distortion.round(6).tolist()), lens.fisheye
    )


def line_of_sight(gaze: GazeMessage) -> tuple[Triple, Triple]:
    """Its origin and direction. The mean of two eyes' meets what they see, at any depth."""
    if gaze.eye_center_3d and gaze.gaze_normal_3d:
        return gaze.eye_center_3d, gaze.gaze_normal_3d
    used = [str(eye) for eye in gaze.eyes_used or ()]

    def mean(each: dict[str, Triple | None] | None) -> Triple:
        one, other = ((each or {}).get(name) or (0, 0, 1) for name in (used[0], used[-1]))
        return (one[0] + other[0]) / 2, (one[1] + other[1]) / 2, (one[2] + other[2]) / 2

    return mean(gaze.eye_centers_3d), mean(gaze.gaze_normals_3d)


@dataclass
class SceneView:
    """The scene's latest frame says how far off things are. Any thread may replace the fields."""

    lens: Lens
    depth_mm: float = USUAL_DEPTH_MM

    def one_eye(self, gaze: GazeMessage, model: EyeModel) -> None:
        if model.centre_mm and gaze.x_deg is not None and gaze.y_deg is not None:
            x, y = math.radians(gaze.x_deg), math.radians(gaze.y_deg)
            gaze.gaze_normal_3d = math.cos(y) * math.sin(x), -math.sin(y), math.cos(y) * math.cos(x)
            gaze.eye_center_3d, gaze.scene_delay_s = model.centre_mm, model.scene_delay_s
            self._aim(gaze)

    def both_eyes(self, both: GazeMessage, eyes: tuple[GazeMessage, GazeMessage]) -> None:
        delays_s = [
            delay_s
            for eye in both.eyes_used or ()
            if (delay_s := eyes[eye].scene_delay_s) is not None
        ]
        if delays_s and len(delays_s) == len(both.eyes_used or ()):
            both.eye_centers_3d = {str(eye): each.eye_center_3d for eye, each in enumerate(eyes)}
            both.gaze_normals_3d = {str(eye): each.gaze_normal_3d for eye, each in enumerate(eyes)}
            both.scene_delay_s = sum(delays_s) / len(delays_s)
            self._aim(both)

    def _aim(self, gaze: GazeMessage) -> None:
        (x, y, z), (dx, dy, dz) = line_of_sight(gaze)
        far_mm = self.depth_mm
        gaze.gaze_point_3d = (
            x + far_mm * dx,
            y + far_mm * dy,
            max(z + far_mm * dz, LEAST_AHEAD * far_mm),
        )
        gaze.norm_pos = self.lens.place(gaze.gaze_point_3d)

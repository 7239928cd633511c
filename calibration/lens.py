"""A scene camera's lens. Its space is Pupil's: x to the right, y down, z ahead."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from calibration.arrays import Floats

_STILL = np.zeros(3)
_EXACT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-4)


class Lens(NamedTuple):
    size: tuple[int, int]
    matrix: Floats
    distortion: Floats  # OpenCV's, of its ordinary model or of its fisheye
    fisheye: bool = False

    @classmethod
    def of(
        cls,
        size: tuple[int, int],
        focal: Sequence[float],
        centre: Sequence[float],
        distortion: Sequence[float] = (),
        fisheye: bool = False,
    ) -> "Lens":
        matrix = np.array([[focal[0], 0, centre[0]], [0, focal[1], centre[1]], [0, 0, 1]], float)
        return cls(size, matrix, np.array(distortion or [0.0] * 4, float), fisheye)

    @classmethod
    def of_view(cls, size: tuple[int, int], field_of_view_deg: float) -> "Lens":
        focal = size[0] / 2 / math.tan(math.radians(field_of_view_deg) / 2)
        return cls.of(size, (focal, focal), ((size[0] - 1) / 2, (size[1] - 1) / 2))

    @property
    def field_of_view_deg(self) -> float:
        """Across the width, as if it did not distort."""
        return math.degrees(2 * math.atan(self.size[0] / 2 / self.matrix[0, 0]))

    def rays(self, pixels: Floats) -> Floats:
        """Rows of x, y, 1."""
        given, about = np.array(pixels, float).reshape(-1, 1, 2), (self.matrix, self.distortion)
        undistort: Any = cv2.fisheye.undistortPoints if self.fisheye else cv2.undistortPoints
        flat = undistort(given, *about, criteria=_EXACT).reshape(-1, 2)
        return np.column_stack([flat, np.ones(len(flat))])

    def pixels(self, points: Floats) -> Floats:
        project: Any = cv2.fisheye.projectPoints if self.fisheye else cv2.projectPoints
        given = np.array(points, float).reshape(-1, 1, 3)
        return project(given, _STILL, _STILL, self.matrix, self.distortion)[0].reshape(-1, 2)

    def place(self, point: Sequence[float]) -> tuple[float, float]:
        """From (0, 0) at the picture's bottom left to (1, 1)."""
        x, y = self.pixels(np.array(point))[0].tolist()
        return (x + 0.5) / self.size[0], 1 - (y + 0.5) / self.size[1]


def degrees_of_points(points: Floats) -> Floats:
    """Rows of azimuth and elevation."""
    x, y, z = points.T
    return np.degrees([np.arctan2(x, z), np.arctan2(-y, np.hypot(x, z))]).T


def fit_lens(
    boards: list[Floats], corners: list[Floats], size: tuple[int, int]
) -> tuple[Lens, float]:
    """The better of the two models, and its RMS error in pixels. Each view has rows of x, y."""
    points = [np.pad(each, ((0, 0), (0, 1))).astype(np.float32) for each in boards]
    pixels = [each.astype(np.float32) for each in corners]
    calibrate: Any = cv2.calibrateCamera
    error, matrix, distortion, *_ = calibrate(points, pixels, size, None, None)
    best = Lens(size, matrix, distortion.ravel()), float(error)
    calibrate = cv2.fisheye.calibrate
    flags = cv2.CALIB_RECOMPUTE_EXTRINSIC | cv2.CALIB_FIX_SKEW | cv2.CALIB_USE_INTRINSIC_GUESS
    # Its higher terms run wild beyond where the board has been.
    flags |= cv2.CALIB_FIX_K3 | cv2.CALIB_FIX_K4
    views = ([each[None].astype(float) for each in kind] for kind in (points, pixels))
    try:
        error, matrix, distortion, *_ = calibrate(
            *views, size, matrix.copy(), np.zeros(4), flags=flags
        )
    except cv2.error:
        return best
    # It has fewer terms, and is sound further out, so it need only be about as good.
    return (
        (Lens(size, matrix, distortion.ravel(), True), float(error))
        if error < 1.1 * best[1]
        else best
    )

"""A head that turns and leans before a marked screen on a wall, and what its camera sees.

The wall's space has the screen's middle at 0, with x to the right, y down and z into the wall.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from firmware_config.scene import LOOKED_AT_ID, LensTable, screen_surface, square
from firmware_config.screen import Screen
from tracker.core.arrays import Bytes, Floats
from tracker.simulation.anatomy import Pose

SCREEN = Screen(530.0, 300.0, 570.0)
LENS = LensTable((1280, 720), (760.0, 760.0), (642.0, 355.0), (-0.07, 0.01, 0.0, 0.0), True)
FPS, READOUT_S, EXPOSURE_S = 30.0, 0.025, 0.006
STAMPED_LATE_S = 0.02  # as a webcam's frames are
CAMERA_MM = np.array([6.0, -28.0, 22.0])  # from between the eyes
CAMERA_TURN = np.radians([-4.0, 1.5, 1.0])
LOOKED_AT_MM = 50.0  # the printed marker, in the screen's middle
WALL_MM, GRID_PX = (3600, 2400), 16


class Head(NamedTuple):
    turn: Floats  # from the head's axes to the wall's
    place_mm: Floats  # between the eyes


def head_at(time_s: float) -> Head:
    """It turns by ±20° at up to 60° a second, and moves between 40 and 150 cm."""
    pace = 2.0 * time_s + 2.0 * math.sin(0.5 * time_s)
    yaw, pitch, roll = 20 * math.sin(pace), 8 * math.sin(1.3 * time_s), 3 * math.sin(0.7 * time_s)
    distance_mm = 400 * (1500 / 400) ** (0.5 - 0.5 * math.cos(2 * math.pi * time_s / 17))
    turn = np.asarray(cv2.Rodrigues(np.radians([pitch, yaw, roll]))[0], float)
    return Head(
        turn,
        np.array([40 * math.sin(0.4 * time_s), 0, -distance_mm]) + turn @ (0, 0, 80) - (0, 0, 80),
    )


def looked_at_mm(pose: Pose, from_mm: float, distance_mm: float) -> Floats:
    """The point on the wall, for an eye on a chin rest at that distance."""
    x, y = math.radians(pose.x_deg), math.radians(pose.y_deg)
    return np.array(
        [from_mm + distance_mm * math.tan(x), -distance_mm * math.tan(y) / math.cos(x), 0]
    )


def with_a_free_head(pose: Pose, eye: int, time_s: float, distance_mm: float) -> Pose:
    """The eye counter-rotates, to hold what it would see from a chin rest."""
    aside_mm, head = 31.5 * (1 - 2 * eye), head_at(time_s)
    point = (
        looked_at_mm(pose, aside_mm, distance_mm)
        if math.isfinite(distance_mm)
        else looked_at_mm(pose, 0, SCREEN.distance_mm)
    )
    x, y, z = (point - head.place_mm) @ head.turn - (aside_mm, 0, 0)
    y_deg = math.degrees(math.atan2(-y, math.hypot(x, z)))
    lids_mm = 0.16 * (y_deg - pose.y_deg) * (pose.upper_lid_mm - pose.lower_lid_mm > 1)
    return pose._replace(
        x_deg=math.degrees(math.atan2(x, z)), y_deg=y_deg, upper_lid_mm=pose.upper_lid_mm + lids_mm
    )


def _wall() -> Bytes:
    """A pixel to a millimetre."""
    rng, (width, height) = np.random.default_rng(0), WALL_MM
    wall = cv2.resize(
        rng.integers(150, 200, (5, 7, 3), np.uint8), WALL_MM, interpolation=cv2.INTER_CUBIC
    )
    for x, y, across, down in rng.integers(
        (0, 0, 60, 60), (width, height, 260, 260), (170, 4)
    ).tolist():
        cv2.rectangle(wall, (x, y), (x + across, y + down), rng.integers(50, 220, 3).tolist(), -1)
    left, bottom = round((width - SCREEN.width_mm) / 2), round((height + SCREEN.height_mm) / 2)
    right, top = width - left, height - bottom
    wall[top - 15 : bottom + 15, left - 15 : right + 15], wall[top:bottom, left:right] = 25, 110
    middle = (SCREEN.width_mm - LOOKED_AT_MM) / 2, (SCREEN.height_mm - LOOKED_AT_MM) / 2
    markers = [(each.id, each.corners_mm) for each in screen_surface(*SCREEN[:2]).markers]
    family = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_APRILTAG_36h11)
    for id_, ((x, y), (end, _), *_) in [*markers, (LOOKED_AT_ID, square(*middle, LOOKED_AT_MM))]:
        side, column, row = round(end - x), left + round(x), bottom - round(y)
        wall[row - 9 : row + side + 9, column - 9 : column + side + 9] = 235
        cells = cv2.aruco.generateImageMarker(family, id_, 8 * side)
        ink = cv2.resize(cells, (side, side), interpolation=cv2.INTER_AREA)
        wall[row : row + side, column : column + side] = 20 + ink[..., None] * (215 / 255)
    return wall


class SceneCamera:
    """With a fisheye lens, a rolling shutter, motion blur and noise."""

    def __init__(self) -> None:
        self._walls = [_wall()]
        self._walls.append(cv2.GaussianBlur(self._walls[0], (0, 0), 0.9))
        (width, height), (fx, fy), (cx, cy) = LENS.size, LENS.focal_px, LENS.centre_px
        # A coarse grid, which reaches beyond the picture so that its edges need no extrapolation.
        x, y = np.meshgrid(
            *((np.arange(-1, n // GRID_PX + 1) + 0.5) * GRID_PX - 0.5 for n in LENS.size)
        )
        matrix = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
        flat = cv2.fisheye.undistortPoints(
            np.dstack([x, y]).reshape(-1, 1, 2), matrix, np.array(LENS.distortion)
        )
        self._rays = (
            np.dstack([flat.reshape(*x.shape, 2), np.ones(x.shape)])
            @ cv2.Rodrigues(CAMERA_TURN)[0].T
        )
        self._rows_s = (y[:, 0] / height - 0.5) * READOUT_S
        self._rng = np.random.default_rng(1)
        self._noise = self._rng.integers(0, 9, (height + 64, width, 3), np.uint8)

    def _on_the_wall(self, time_s: float, rays: Floats) -> Floats:
        head = head_at(time_s)
        start, ways = head.place_mm + head.turn @ CAMERA_MM, rays @ head.turn.T
        return (
            start[:2]
            - start[2] * ways[..., :2] / ways[..., 2:].clip(0.05)
            + np.array(WALL_MM) / 2
            - 0.5
        )

    def frame(self, stamp_s: float) -> Bytes:
        time_s, (width, height) = stamp_s - STAMPED_LATE_S, LENS.size
        first, last = (
            self._on_the_wall(time_s + at_s, self._rays) for at_s in self._rows_s[[0, -1]]
        )
        coarse = first + np.linspace(0, 1, len(first))[:, None, None] * (last - first)
        places = cv2.resize(coarse.astype(np.float32), None, fx=GRID_PX, fy=GRID_PX)[
            GRID_PX:-GRID_PX, GRID_PX:-GRID_PX
        ]
        middle = len(first) // 2, first.shape[1] // 2
        mm_per_px = np.hypot(
            *(places[height // 2, width // 2 + 1] - places[height // 2, width // 2])
        )
        image = cv2.remap(
            self._walls[int(mm_per_px > 1.2)],
            places,
            None,
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REPLICATE,
        )
        smear_px = abs(last - first)[middle] / mm_per_px * EXPOSURE_S / np.ptp(self._rows_s)
        image = cv2.blur(image, (2 * np.rint(smear_px / 2).astype(int) + 1).tolist())
        start = self._rng.integers(64)
        return cv2.add(image, self._noise[start : start + height])

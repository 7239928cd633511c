"""Flat surfaces in a scene camera's space.

A place on one is in millimetres from its bottom left, with y upwards.
"""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np

from calibration.arrays import Floats

WORST_RAYS = 0.01  # RMS, in radians; markers that fit worse are not where they were said to be
ROUGH_RAYS = 0.06  # the same through a lens that has not been measured, and may distort
AMBIGUOUS = 3.0  # times the better pose's error, within which its mirror image fits as well


def rotation(vector: Floats) -> Floats:
    return np.asarray(cv2.Rodrigues(vector)[0], float)


class Pose(NamedTuple):
    turn: Floats  # a matrix, from the surface's axes to the camera's
    shift_mm: Floats

    @classmethod
    def of(cls, numbers: Any) -> "Pose":
        return cls(rotation(np.array(numbers[:3], float)), np.array(numbers[3:], float))

    def numbers(self) -> list[float]:
        return [*cv2.Rodrigues(self.turn)[0].ravel().tolist(), *self.shift_mm.tolist()]

    def points(self, places_mm: Floats) -> Floats:
        return places_mm @ self.turn[:, :2].T + self.shift_mm

    def hit(self, origin_mm: Floats, direction: Floats) -> tuple[Floats, float] | None:
        """Where a line of sight meets its plane, and how far along; None if that is behind."""
        start, way = (origin_mm - self.shift_mm) @ self.turn, direction @ self.turn
        if not start[2] * way[2] < 0:
            return None
        return start[:2] - start[2] / way[2] * way[:2], float(-start[2] / way[2])

    def towards(self, later: "Pose", share: float) -> "Pose":
        """The camera turns evenly, and moves in a straight line."""
        step = cv2.Rodrigues(later.turn @ self.turn.T)[0]
        turn = cv2.Rodrigues(share * step)[0] @ self.turn
        places = self.shift_mm @ self.turn, later.shift_mm @ later.turn
        return Pose(turn, turn @ (places[0] + share * (places[1] - places[0])))

    def homography(self, width_mm: float, height_mm: float) -> Floats:
        """From shares of the surface to rays."""
        return np.column_stack([self.turn[:, :2] * (width_mm, height_mm), self.shift_mm])


def locate(
    places_mm: Floats, rays: Floats, expected: Pose | None = None, rough: bool = False
) -> Pose | None:
    """From four or more corners. A small patch fits two poses, and then `expected` chooses."""
    known, seen = np.pad(places_mm, ((0, 0), (0, 1))), np.ascontiguousarray(rays[:, :2])
    camera, fits = (np.eye(3), np.zeros(4)), []
    _, turns, shifts, _ = cv2.solvePnPGeneric(known, seen, *camera, flags=cv2.SOLVEPNP_IPPE)
    for turn, shift in zip(turns, shifts, strict=True):
        refined = cv2.solvePnPRefineLM(known, seen, *camera, turn, shift)
        pose = Pose.of(np.concatenate([each.ravel() for each in refined]))
        points = pose.points(places_mm)
        if (
            error := math.sqrt(((points[:, :2] / points[:, 2:] - seen) ** 2).sum(axis=1).mean())
        ) < (ROUGH_RAYS if rough else WORST_RAYS):
            fits.append((error, pose))
    if not fits:
        return None
    least, best = min(fits, key=lambda fit: fit[0])
    alike = [pose for error, pose in fits if error < AMBIGUOUS * least + 1e-3]
    return max(alike, key=lambda pose: pose.turn[:, 2] @ expected.turn[:, 2]) if expected else best


def measured(outline: Floats, markers: Floats, marker_mm: float) -> tuple[Floats, Floats] | None:
    """A rectangle's size, and its markers' corners on it, from the rays of both.

    The outline runs from the bottom left, by the bottom right.
    """
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)
    if not cv2.isContourConvex(flat := outline[:, :2].astype(np.float32)):
        return None
    to_shares = cv2.getPerspectiveTransform(flat, square)
    shares = cv2.perspectiveTransform(markers[..., :2].astype(float), to_shares)
    sides = (shares - np.roll(shares, 1, axis=1)).reshape(-1, 2) ** 2
    diagonals = (shares - np.roll(shares, 2, axis=1)).reshape(-1, 2) ** 2 / 2
    lengths = np.vstack([sides, diagonals])
    squared = np.linalg.lstsq(lengths, np.full(len(lengths), marker_mm**2))[0]
    return (np.sqrt(squared), shares * np.sqrt(squared)) if squared.min() > 0 else None


def turn_between(before: Floats, after: Floats) -> Floats:
    """The rotation vector that takes most of the rays `before` on to those `after`."""
    before, after = (each / np.linalg.norm(each, axis=1, keepdims=True) for each in (before, after))
    kept = np.ones(len(before), bool)
    for _ in range(3):  # what moves by itself is left out
        left, _, right = np.linalg.svd(after[kept].T @ before[kept])
        turn = left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right
        misses = np.linalg.norm(before @ turn.T - after, axis=1)
        kept = misses <= 1.5 * np.median(misses)
    return cv2.Rodrigues(turn)[0].ravel()

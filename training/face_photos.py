"""Labelled face photos, and modelled edits that turn their eyes."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from tracker.core.arrays import Bytes, Floats
from tracker.core.eyes import EYES
from tracker.faces.networks import Networks, eye_patch

IRIS_MM, TURNING_RADIUS_MM, REFLECTION_SHARE = 11.7, 10.8, 0.55
PUPIL_POINT_ABOVE = 0.015  # of the eye distance, in the London Set


class Photo(NamedTuple):
    name: str
    image: Bytes
    labels: dict[str, str]

    def points(self, part: str = "") -> Floats:
        """The right eye's, then the left's."""
        return np.array([[self.labels[f"{side}_{part}{a}"] for a in "xy"] for side in EYES], float)

    def iris_centres(self) -> Floats:
        """London only."""
        pupils, edges = self.points(), self.points("iris_nasal_") + self.points("iris_temporal_")
        lower = pupils[:, 1] + PUPIL_POINT_ABOVE * np.ptp(pupils[:, 0])
        return np.column_stack([edges[:, 0] / 2, lower])


def photos(folder: Path) -> Iterator[Photo]:
    with (folder / "labels.csv").open() as table:
        for row in csv.DictReader(table):
            image = cv2.imread(str(folder / "images" / row["file"]), cv2.IMREAD_COLOR_RGB)
            yield Photo(row["file"], np.asarray(image), row)


class TurnableEye:
    """One eye of a London photo. Its iris slides under the lids, and its reflections less far."""

    def __init__(self, photo: Photo, eye: int, networks: Networks) -> None:
        corners = np.array([photo.points("outer_")[eye], photo.points("inner_")[eye]])
        lids = networks.outline(photo.image, eye_patch(corners, eye)).lids
        widths = abs(photo.points("iris_nasal_") - photo.points("iris_temporal_"))[:, 0]
        self._radius, self.px_per_mm = widths.mean() / 2, widths.mean() / IRIS_MM
        low, high = (lids.min(axis=0) - 8).astype(int), (lids.max(axis=0) + 8).astype(int)
        self._box = np.s_[low[1] : high[1], low[0] : high[0]]
        self._centre, self._ends = photo.iris_centres()[eye] - low, np.sort(corners[:, 0]) - low[0]
        self._original = pixels = photo.image[self._box]
        opening = cv2.fillPoly(
            np.zeros(pixels.shape[:2], np.uint8), [np.rint(lids - low).astype(np.int32)], 1
        )
        self._opening = cv2.GaussianBlur(opening.astype(np.float32), (0, 0), 0.7)[..., None]
        self._rows, self._columns = np.indices(opening.shape, np.float32)
        inside = np.hypot(self._columns - self._centre[0], self._rows - self._centre[1])
        grey = pixels.mean(axis=2)
        bright = (inside < 0.6 * self._radius) & (
            grey > cv2.medianBlur(grey.astype(np.uint8), 11) + 22.0
        )
        spots = cv2.dilate(bright.astype(np.uint8) * opening, np.ones((3, 3), np.uint8))
        matt = cv2.inpaint(pixels, spots, 2, cv2.INPAINT_TELEA)
        self._reflections = pixels.astype(np.float32) - matt
        self._shut = cv2.inpaint(pixels, cv2.dilate(opening, np.ones((5, 5))), 3, cv2.INPAINT_TELEA)
        self._globe = cv2.inpaint(matt, 1 - opening, 2, cv2.INPAINT_TELEA).astype(np.float32)

    def shift_px(self, x_deg: float, y_deg: float) -> Floats:
        """For a turn to the subject's right, and upwards."""
        return -TURNING_RADIUS_MM * self.px_per_mm * np.sin(np.radians([x_deg, y_deg]))

    def paint(
        self, image: Bytes, x_deg: float, y_deg: float = 0.0, shine: bool = True, shut: bool = False
    ) -> None:
        if shut:
            image[self._box] = self._shut
            return
        (dx, dy), (first, last) = self.shift_px(x_deg, y_deg).tolist(), self._ends
        edges = self._centre[0] + np.array([-1.2, 1.2]) * self._radius
        moved = [min(first + 2, edges[0] + dx - 1), *(edges + dx), max(last - 2, edges[1] + dx + 1)]
        columns = self._columns - np.interp(self._columns, moved, [0, dx, dx, 0]).astype(np.float32)
        globe = cv2.remap(
            self._globe, columns, self._rows - dy, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE
        )
        behind = self._columns - REFLECTION_SHARE * dx, self._rows - REFLECTION_SHARE * dy
        globe = globe + shine * cv2.remap(self._reflections, *behind, cv2.INTER_CUBIC)
        image[self._box] = (self._original + self._opening * (globe - self._original)).clip(0, 255)

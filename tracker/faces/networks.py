"""Running the three networks on patches of an RGB picture."""

import math
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import cv2
import numpy as np

from tracker.core.arrays import Bytes, Floats, Matrix
from tracker.faces import models
from tracker.faces.patches import Patch, unit

DETECTOR_PX, MESH_PX, IRIS_PX = 128, 192, 64
LEAST_LOGIT, FACE_MARGIN, EYE_MARGIN = -0.5, 1.5, 2.3
# Each cell of the detector's two grids has two, or six, guesses.
_ANCHORS = np.vstack(
    [
        (np.mgrid[:cells, :cells].T.reshape(-1, 2).repeat(each, axis=0) + 0.5) * DETECTOR_PX / cells
        for cells, each in ((16, 2), (8, 6))
    ]
)
# The mesh's outer and inner corner of the eye on the picture's left, and of the other.
_CORNERS = [[33, 133], [263, 362]]
# The iris network gives the lower lid and then the upper, each from the outer corner.
_AROUND = [*range(9), *range(15, 8, -1)]


class Mesh(NamedTuple):
    logit: float  # that there is a face
    corners: Floats  # by eye, then outer and inner
    patch: Patch  # where to look for the same face again


class Outline(NamedTuple):
    lids: Floats  # sixteen points, from the outer corner along the lower lid and back
    iris: Floats
    radius: float

    @property
    def corners(self) -> Floats:
        return self.lids[[0, 8]]

    @property
    def opening(self) -> float:
        """Height over width."""
        return math.dist(*self.lids[[4, 12]]) / math.dist(*self.corners)


def eye_patch(corners: Floats, eye: int) -> Patch:
    """The network knows the eye on the picture's left, so the other is mirrored."""
    outer, inner = corners
    return Patch((outer + inner) / 2, EYE_MARGIN * (inner - outer) * (1 - 2 * eye), bool(eye))


def _load(name: str) -> cv2.dnn.Net:
    return cv2.dnn.readNetFromTFLite(np.frombuffer(models.read(name), np.uint8))


def _run(net: cv2.dnn.Net, pixels: Bytes, darkest: float = 0.0) -> list[Matrix]:
    net.setInput(cv2.dnn.blobFromImage(pixels, (1 - darkest) / 255) + np.float32(darkest))
    return [each.ravel() for each in net.forward(net.getUnconnectedOutLayersNames())]


class Networks:
    """For one calling thread. The two eyes, which are most of the work, run side by side."""

    def __init__(self) -> None:
        self._detector, self._mesh = _load(models.DETECTOR), _load(models.MESH)
        self._irises, self._helper = [_load(models.IRIS) for _ in range(2)], ThreadPoolExecutor(1)

    def faces(self, image: Bytes, patch: Patch) -> list[Patch]:
        """The likeliest first."""
        pixels = patch.cut(image, DETECTOR_PX, cv2.BORDER_CONSTANT)
        rows, logits = _run(self._detector, pixels, darkest=-1)
        likely = np.argsort(-logits)[: (logits > LEAST_LOGIT).sum()]
        rows, found = rows.reshape(-1, 8, 2)[likely], []
        # The networks count from a pixel's corner.
        points = patch.placed(rows + _ANCHORS[likely, None] - 0.5, DETECTOR_PX)
        sides = rows[:, 1, 0] * patch.side / DETECTOR_PX
        while len(points):
            same = np.hypot(*(points[:, 0] - points[0, 0]).T) <= abs(sides[0]) / 2
            middle, _, right, left = points[same, :4].mean(axis=0)
            found.append(Patch(middle, FACE_MARGIN * sides[same].mean() * unit(left - right)))
            points, sides = points[~same], sides[~same]
        return found

    def mesh(self, image: Bytes, patch: Patch) -> Mesh:
        rows, logit = _run(self._mesh, patch.cut(image, MESH_PX))
        points = patch.placed(rows.reshape(-1, 3)[:, :2] - 0.5, MESH_PX)
        corners = points[_CORNERS]
        x, y = level = unit(corners[1, 0] - corners[0, 0])
        upright = points @ (turn := np.array([[x, -y], [y, x]]))
        low, high = upright.min(axis=0), upright.max(axis=0)
        again = Patch(turn @ (low + high) / 2, FACE_MARGIN * (high - low).max() * level)
        return Mesh(float(logit[0]), corners, again)

    def outlines(self, image: Bytes, corners: Floats) -> list[Outline]:
        other = self._helper.submit(self.outline, image, eye_patch(corners[1], 1))
        return [self.outline(image, eye_patch(corners[0], 0)), other.result()]

    def outline(self, image: Bytes, patch: Patch) -> Outline:
        lids, iris = (
            patch.placed(rows.reshape(-1, 3)[:, :2] - 0.5, IRIS_PX)
            for rows in _run(self._irises[patch.mirrored], patch.cut(image, IRIS_PX))
        )
        return Outline(lids[_AROUND], iris[0], float(np.hypot(*(iris[1:] - iris[0]).T).mean()))

"""Square pieces of a picture, turned and scaled. Pixel centres are at integers throughout."""

import math
from typing import NamedTuple, Self

import cv2
import numpy as np

from tracker.core.arrays import Bytes, Floats


class Patch(NamedTuple):
    centre: Floats
    across: Floats  # from its left edge to its right, in the picture
    mirrored: bool = False

    @property
    def side(self) -> float:
        return math.hypot(*self.across)

    def scaled(self, factor: float) -> Self:
        return self._replace(across=factor * self.across)

    def _axes(self) -> Floats:
        x, y = self.across
        return np.array([(-x, -y) if self.mirrored else (x, y), (-y, x)])

    def placed(self, points: Floats, size: int) -> Floats:
        """Where points of its cut of `size` pixels lie in the picture."""
        return self.centre + (points - (size - 1) / 2) @ self._axes() / size

    def located(self, points: Floats, size: int) -> Floats:
        """The inverse of `placed`."""
        return (points - self.centre) @ self._axes().T * size / self.side**2 + (size - 1) / 2

    def cut(self, image: Bytes, size: int, border: int = cv2.BORDER_REPLICATE) -> Bytes:
        # Sampling alone would alias a large patch, so it is cut finer and then averaged.
        fine = size * min(max(round(self.side / size), 1), 4)
        to_image = np.column_stack([self._axes().T / fine, self.placed(np.zeros(2), fine)])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        pixels = cv2.warpAffine(image, to_image, (fine, fine), flags=flags, borderMode=border)
        return cv2.resize(pixels, (size, size), interpolation=cv2.INTER_AREA)

    def grey(self, image: Bytes, size: int) -> Floats:
        return cv2.cvtColor(self.cut(image, size), cv2.COLOR_RGB2GRAY).astype(np.float32)


def unit(vector: Floats) -> Floats:
    return vector / max(math.hypot(*vector), 1e-9)


def downwards(across: Floats) -> Floats:
    return np.array([-across[1], across[0]])

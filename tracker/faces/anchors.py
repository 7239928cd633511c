"""An eye's corners through a video, held by the skin around them.

The networks' corners jitter, and in a close-up they follow the iris nearly half of the way.
"""

import cv2
import numpy as np

from tracker.arrays import Bytes, Floats
from tracker.faces.networks import EYE_MARGIN, eye_patch

SIZE, MARGIN = 56, 0.8  # of the patch that the iris network sees
LIDS = (0.44, 0.3, 0.2)  # left out, in eye widths: to each side, above and below
STEPS, PULL = 4, 0.25
ALIKE, RENEW_BELOW, FURTHEST = 0.7, 0.9, 0.3  # the last in eye widths from the networks' corners
_X, _Y = (np.mgrid[:SIZE, :SIZE][::-1].reshape(2, -1) - (SIZE - 1) / 2).astype(np.float32)
_EYE_PX = SIZE / MARGIN / EYE_MARGIN
_SKIN = np.hypot(_X / LIDS[0], _Y / np.where(_Y < 0, *LIDS[1:])) > _EYE_PX
_SKIN &= np.hypot(_X, 1.4 * _Y) < SIZE / 2 - 2
_LIGHTING = np.linalg.qr(np.column_stack([1 + 0 * _X, _X, _Y])[_SKIN])[0]


def _evenly_lit(columns: Floats) -> Floats:
    skin = columns[_SKIN]
    return skin - _LIGHTING @ (_LIGHTING.T @ skin)


class Anchor:
    def __init__(self, eye: int) -> None:
        self._eye = eye
        self._skin: Floats | None = None

    def _seen(self, image: Bytes, corners: Floats) -> Floats:
        grey = eye_patch(corners, self._eye).scaled(MARGIN).grey(image, SIZE)
        return cv2.GaussianBlur(grey, (0, 0), 1.0)

    def _remember(self, image: Bytes, corners: Floats) -> Floats:
        grey = self._seen(image, corners)
        skin, (dy, dx) = _evenly_lit(grey.ravel()), (d.ravel() for d in np.gradient(grey))
        contrast = np.linalg.norm(skin) + 1e-6
        # Shifting along x and y, growing, and turning.
        changes = np.column_stack([dx, dy, (dx * _X + dy * _Y) / SIZE, (dy * _X - dx * _Y) / SIZE])
        self._skin, changes = skin / contrast, _evenly_lit(changes) / contrast
        self._solver = np.linalg.pinv(changes)
        return corners

    def follow(self, image: Bytes, rough: Floats) -> Floats:
        """The outer and the inner corner, given the networks' estimate of them."""
        if self._skin is None:
            return self._remember(image, rough)
        corners, alike = rough, 0.0
        for _ in range(STEPS):
            skin = _evenly_lit(self._seen(image, corners).ravel())
            skin /= np.linalg.norm(skin) + 1e-6
            alike, (dx, dy, grow, turn) = (
                float(skin @ self._skin),
                self._solver @ (self._skin - skin),
            )
            reach = np.outer([-0.5, 0.5], [1 + grow / SIZE, turn / SIZE]) * _EYE_PX
            patch = eye_patch(corners, self._eye).scaled(MARGIN)
            corners = patch.placed((SIZE - 1) / 2 + reach + (dx, dy), SIZE)
        if alike < ALIKE or abs(corners - rough).max() > FURTHEST * np.hypot(
            *(rough[0] - rough[1])
        ):
            return self._remember(image, rough)
        if alike < RENEW_BELOW:  # each renewal adds an error, which must not pile up
            return self._remember(image, corners + PULL * (rough - corners))
        return corners

"""An eye's corners through a video, held by the skin around them.

The networks' corners jitter, and in a close-up they follow the iris nearly half of the way.
"""

import cv2
import numpy as np

from tracker.core.arrays import Bytes, Floats, Matrix
from tracker.faces.networks import EYE_MARGIN, eye_patch
from tracker.faces.patches import Patch

SIZE, MARGIN = 56, 0.8  # of the patch that the iris network sees
LIDS = (0.58, 0.33, 0.27)  # left out, in eye widths: to each side, above and below
STEPS, PULL = 4, 0.25
SETTLED, JOLT = 0.1, 10  # in the cut's pixels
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
        self._grey: Floats = np.empty(0)

    def _patch(self, corners: Floats) -> Patch:
        return eye_patch(corners, self._eye).scaled(MARGIN)

    def _seen(self, image: Bytes, corners: Floats, size: int = SIZE) -> Matrix:
        grey = self._patch(corners).scaled(size / SIZE).grey(image, size)
        return cv2.GaussianBlur(grey, (0, 0), 1.0)

    def _remember(self, image: Bytes, corners: Floats) -> Floats:
        self._grey = grey = self._seen(image, corners)
        skin, (dy, dx) = _evenly_lit(grey.ravel()), (d.ravel() for d in np.gradient(grey))
        contrast = np.linalg.norm(skin) + 1e-6
        # Shifting along x and y, growing, and turning.
        changes = np.column_stack([dx, dy, (dx * _X + dy * _Y) / SIZE, (dy * _X - dx * _Y) / SIZE])
        self._skin, self._solver = skin / contrast, np.linalg.pinv(_evenly_lit(changes) / contrast)
        return corners

    def _moved(
        self, corners: Floats, dx: float, dy: float, grow: float = 0, turn: float = 0
    ) -> Floats:
        reach = np.outer([-0.5, 0.5], [1 + grow / SIZE, turn / SIZE]) * _EYE_PX
        return self._patch(corners).placed((SIZE - 1) / 2 + reach + (dx, dy), SIZE)

    def _aligned(self, image: Bytes, corners: Floats) -> tuple[Floats, float]:
        for _ in range(STEPS):
            skin = _evenly_lit(self._seen(image, corners).ravel())
            skin /= np.linalg.norm(skin) + 1e-6
            corners = self._moved(corners, *(step := self._solver @ (self._skin - skin)))
            if abs(step[:2]).max() < SETTLED:
                break
        return corners, float(skin @ self._skin)

    def _found(self, image: Bytes, near: Floats) -> tuple[Floats, float]:
        """The corners, and how alike the skin is there."""
        if (found := self._aligned(image, near))[1] > RENEW_BELOW:
            return found
        around, mask = self._seen(image, near, SIZE + 2 * JOLT), _SKIN.reshape(SIZE, SIZE)
        alike = cv2.matchTemplate(
            around, self._grey, cv2.TM_CCOEFF_NORMED, mask=mask.view(np.uint8)
        )
        x, y = cv2.minMaxLoc(np.nan_to_num(alike, posinf=0))[3]
        return max(
            found,
            self._aligned(image, self._moved(near, x - JOLT, y - JOLT)),
            key=lambda each: each[1],
        )

    def carry(self, image: Bytes, before: Floats, is_open: bool) -> Floats | None:
        """With only the last frame's corners to go by. None if the skin is lost."""
        corners, alike = self._found(image, before)
        if alike < ALIKE:
            return None
        return self._remember(image, corners) if is_open and alike < RENEW_BELOW else corners

    def steady(self, image: Bytes, rough: Floats, is_open: bool) -> Floats:
        """With the networks' estimate to go by."""
        if not self._grey.size:
            return self._remember(image, rough)
        corners, alike = self._found(image, rough)
        if alike < ALIKE or strays(corners, rough):
            return self._remember(image, rough) if is_open else rough
        if is_open and alike < RENEW_BELOW:  # each renewal adds an error, which must not pile up
            return self._remember(image, corners + PULL * (rough - corners))
        return corners


def strays(corners: Floats, rough: Floats) -> bool:
    return bool(abs(corners - rough).max() > FURTHEST * np.hypot(*(rough[0] - rough[1])))

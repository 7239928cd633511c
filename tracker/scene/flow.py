"""How the scene moves across its camera's picture, as the head does."""

from typing import NamedTuple

import cv2
import numpy as np

from calibration.lens import Lens, degrees_of_points
from tracker.core.arrays import Bytes, Floats, Matrix
from tracker.stream.scene_gaze import LEAST_AHEAD

FLOW_WIDTH, FEATURES, LEAST_FEATURES = 320, 50, 8
NEAR_RAYS = 0.2  # in radians, from where the eyes look
STIFFNESS = 1e-3  # so that features that all lie to one side cannot bend the fit far


class Flow(NamedTuple):
    """The rays of the same features, in the last frame and in this one."""

    before: Floats
    after: Floats

    def at(self, ray: Floats) -> Floats:
        """The degrees by which things near `ray` moved. Leaning and rolling move others more."""
        apart = self.before[:, :2] - ray[:2] / max(ray[2], LEAST_AHEAD)
        nearness = 1 / np.hypot(NEAR_RAYS, np.hypot(*apart.T))
        before, after = (degrees_of_points(each) for each in self)
        offsets = (before - degrees_of_points(ray[None])) / 30
        terms = np.column_stack([np.ones(len(before)), offsets, offsets**2, offsets.prod(axis=1)])
        moves, weights = after - before, nearness
        for _ in range(3):  # what moves by itself counts for little
            normal = (terms.T * weights**2) @ terms
            normal += np.diag([0, *[STIFFNESS * normal[0, 0]] * 5])
            fit = np.linalg.solve(normal, (terms.T * weights**2) @ moves)
            misses = np.hypot(*(terms @ fit - moves).T)
            weights = nearness / np.hypot(1, misses / max(np.median(misses), 1e-3))
        return fit[0]


class HeadMotion:
    """Follows features all over the picture."""

    def __init__(self) -> None:
        self._last: Bytes | None = None
        self._features: Matrix = np.empty((0, 1, 2), np.float32)

    def flow(self, grey: Bytes, lens: Lens) -> Flow | None:
        step = max(round(grey.shape[1] / FLOW_WIDTH), 1)
        small = cv2.resize(grey, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
        last, self._last = self._last, small
        if last is None or last.shape != small.shape:
            return None
        if len(self._features) < 0.7 * FEATURES:
            found = cv2.goodFeaturesToTrack(last, FEATURES, 0.02, FLOW_WIDTH / 25)
            self._features = self._features[:0] if found is None else found
        if len(before := self._features) < LEAST_FEATURES:
            return None
        after, kept, _ = cv2.calcOpticalFlowPyrLK(last, small, before, None, winSize=(13, 13))
        inside = (after > 4) & (after < np.array(small.shape[::-1]) - 5)
        kept = (kept.ravel() > 0) & inside.all(axis=(1, 2))
        self._features = after[kept]
        if kept.sum() < LEAST_FEATURES:
            return None
        return Flow(*(lens.rays((each[kept] + 0.5) * step - 0.5) for each in (before, after)))

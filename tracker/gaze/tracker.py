"""What the daemon does for one eye, in this process."""

import numpy as np

from calibration.modeller import Modeller
from calibration.observations import Intrinsics, observations_of
from tracker.core.arrays import Bytes
from tracker.core.gaze import Gaze
from tracker.detection.tracker import PupilTracker
from tracker.gaze.estimator import GazeEstimator


class GazeTracker:
    """From one eye's frames to degrees and millimetres."""

    def __init__(self) -> None:
        self._pupils, self._estimator = PupilTracker(), GazeEstimator()
        self._modeller: Modeller | None = None

    def update(self, gray: Bytes, time_s: float) -> Gaze:
        gaze = self._estimator.update(self._pupils.detect(gray), time_s)
        waiting = self._estimator.unmodelled
        if time_s - waiting[0][0] > 0.09:
            modeller = self._modeller = self._modeller or Modeller(
                Intrinsics(gray.shape[1], gray.shape[0])
            )
            modeller.add(
                observations_of(
                    np.array([t for t, _ in waiting]),
                    [p[1:7] for _, p in waiting],
                    [p.glints for _, p in waiting],
                )
            )
            waiting.clear()
            self._estimator.adopt(None if modeller.problem else modeller.model)
        return gaze

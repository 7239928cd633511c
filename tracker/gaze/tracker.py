"""What the daemon does for one eye, in this process."""

import math

from calibration.observations import Intrinsics
from tracker.core.arrays import Bytes
from tracker.core.errors import InputError
from tracker.core.gaze import Gaze
from tracker.detection.frames import checked_frame
from tracker.detection.tracker import PupilTracker
from tracker.gaze.estimator import GazeEstimator, warm_up


class GazeTracker:
    """From one eye's frames to degrees and millimetres. The same frames give the same results."""

    def __init__(self, field_of_view_deg: float | None = None) -> None:
        """The field of view is across the picture's width. It helps a little, if it is known."""
        self._pupils = PupilTracker()
        warm_up()
        self._estimator = GazeEstimator(Intrinsics(0, 0, field_of_view_deg))

    @property
    def frozen(self) -> bool:
        """While it is set, the eye's model and scale stay as they are. Slips are still followed."""
        return self._estimator.frozen

    @frozen.setter
    def frozen(self, frozen: bool) -> None:
        self._estimator.frozen = frozen

    def update(self, gray: Bytes, time_s: float) -> Gaze:
        """Track a two-dimensional uint8 image, which was taken at `time_s` on any clock."""
        if not math.isfinite(time_s):
            raise InputError(f"a frame's time must be a number of seconds, not {time_s}")
        frame = checked_frame(gray)
        gaze = self._estimator.update(frame, self._pupils.detect(frame), float(time_s))
        self._estimator.improve()
        return gaze

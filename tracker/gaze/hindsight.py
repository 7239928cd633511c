"""Gaze from the model that the following samples lead to, for footage that is not live."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from calibration.model import EyeModel
from calibration.observations import Intrinsics
from calibration.slippage import Ellipse, Slip
from tracker.core.arrays import Bytes
from tracker.core.gaze import Gaze
from tracker.core.pupil import Pupil
from tracker.gaze.estimator import LOST, GazeEstimator
from tracker.gaze.handover import Handover

LOOK_AHEAD_S = 30.0  # a model has settled by then, and the headset has seldom moved


@dataclass
class Wearing:
    """A stretch in which the headset sat in one way, as far as its slips were followed."""

    number: int
    model: EyeModel | None = None  # the best so far
    lost: bool = False
    used: EyeModel | None = None
    ellipse: Ellipse | None = None
    handover: Handover = field(default_factory=Handover)


class Pending(NamedTuple):
    pupil: Pupil
    time_s: float
    slip: Slip
    wearing: Wearing
    lost: bool  # its calibration did not fit at the time

    def gaze(self) -> Gaze:
        """Ask each once, in order, and about LOOK_AHEAD_S late."""
        wearing, model = self.wearing, self.wearing.model
        if not (model and self.pupil.valid) or (self.lost and wearing.lost):
            return Gaze(self.pupil)
        if wearing.used and wearing.ellipse and wearing.used is not model:
            wearing.handover.begin(wearing.used, model, wearing.ellipse)
        wearing.used, wearing.ellipse = model, self.slip.steadied(self.pupil.ellipse)
        if not (found := model.rotation(wearing.ellipse)):
            return Gaze(self.pupil)
        error = math.hypot(model.scale_error, wearing.handover.size)
        return Gaze(self.pupil, True, *wearing.handover.output(found, self.time_s, False), error)


class Hindsight:
    def __init__(self, intrinsics: Intrinsics) -> None:
        self._estimator, self._wearing = GazeEstimator(intrinsics), Wearing(0)

    def adopt(self, model: EyeModel) -> None:
        self._estimator.adopt(model, placed=False)
        self._wearing = Wearing(self._wearing.number + 1)

    def add(self, frame: Bytes, pupil: Pupil, time_s: float, slip: Slip | None) -> Pending:
        estimator = self._estimator
        was, placed = estimator.model_id, estimator.placed
        estimator.update(frame, pupil, time_s, slip)
        pending = Pending(pupil, time_s, estimator.slip, self._wearing, estimator.problem == LOST)
        estimator.improve()
        # A calibration's first placing holds from when it was loaded. A later one is for a slip.
        if self._wearing.model and (not estimator.model or (placed and estimator.model_id != was)):
            self._wearing = Wearing(self._wearing.number + 1)
        self._wearing.model = estimator.model
        self._wearing.lost = estimator.problem == LOST or (placed and self._wearing.lost)
        return pending

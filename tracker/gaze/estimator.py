"""Each frame's work: one pupil through the model in use."""

import collections

from calibration.model import EyeModel
from tracker.core.gaze import Gaze
from tracker.core.pupil import Pupil

UNMODELLED_KEPT = 1000  # samples that wait for the modeller


class GazeEstimator:
    """The quick half of the path. A modeller takes `unmodelled`, and its models are adopted."""

    def __init__(self) -> None:
        self.model: EyeModel | None = None
        self.model_id = -1
        self.unmodelled = collections.deque[tuple[float, Pupil]](maxlen=UNMODELLED_KEPT)

    def adopt(self, model: EyeModel | None) -> None:
        self.model, self.model_id = model, self.model_id + 1

    def update(self, pupil: Pupil, time_s: float) -> Gaze:
        self.unmodelled.append((time_s, pupil))
        rotation = self.model.rotation(pupil.ellipse) if self.model and pupil.valid else None
        return Gaze(pupil, True, *rotation) if rotation else Gaze(pupil)

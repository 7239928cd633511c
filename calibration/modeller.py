"""Keeping one eye's model up to date as its samples come in."""

import math
from dataclasses import replace

import numpy as np

from calibration import slippage
from calibration.arrays import Floats
from calibration.eyeball import Eyeball
from calibration.fitting import LEAST_SAMPLES, LOOK_AROUND, fit_eyeball, residual_of
from calibration.model import EyeModel, typical_axis, uncalibrated
from calibration.observations import NOTHING, Intrinsics, Observations

RECENT_S, STORED_S = 4.0, 60.0
CHECK_EVERY_S, GLINT_WINDOW_S, GLINT_SAMPLES = 0.25, 0.5, 12
FIT_EVERY_S, REFIT_EVERY_S = 0.5, 4.0
SURER = 0.7  # a new model makes gaze jump, so it must cut the scale_error by this much
SETTLING_S = 3.0  # after a slip, for which each new direction of gaze improves its estimate
LOST_RESIDUAL, LOST_FOR_S = 0.1, 3.0
NO_PUPIL = "no pupil has been seen yet"
LOST = "the calibration no longer fits this eye; put the headset back, or calibrate again"


class Modeller:
    """`model` may be used whenever `problem` is None."""

    def __init__(self, intrinsics: Intrinsics, given: EyeModel | None = None) -> None:
        self._intrinsics = intrinsics
        self.model = self._unslipped = given
        self.problem = None if given else NO_PUPIL
        self._recent = self._stored = NOTHING
        self._checked_s = self._fitted_s = self._slipped_s = self._fitting_s = -math.inf

    @property
    def slip_mm(self) -> float:
        """How far the camera has moved since the model was fitted."""
        if not (self.model and self._unslipped):
            return 0.0
        return math.dist(self.model.eyeball[:3], self._unslipped.eyeball[:3])

    def add(self, new: Observations) -> None:
        if not len(new.times_s):
            return
        now_s, recent = new.times_s[-1], self._recent.joined(new)
        self._recent = recent.take(recent.times_s > now_s - RECENT_S)
        if now_s - self._checked_s < CHECK_EVERY_S:
            return
        clear = self._recent.clear()
        fresh, self._checked_s = clear.take(clear.times_s >= self._checked_s), now_s
        if self.model and len(fresh.times_s):
            self._watch(self.model, clear, now_s)
        if not (self.model and self.model.calibrated) and len(fresh.times_s):
            stored = self._stored.joined(fresh)
            oldest_s = max(now_s - STORED_S, self._slipped_s)
            self._stored = stored.take(stored.times_s > oldest_s).spread_out()
            if now_s - self._fitted_s >= (REFIT_EVERY_S if self.model else FIT_EVERY_S):
                self._fitted_s = now_s
                self._fit(clear)

    def _fit(self, clear: Observations) -> None:
        fit, old = fit_eyeball(self._stored, self._intrinsics), self.model
        if not fit or fit.problem:
            self.problem = None if old else fit.problem if fit else LOOK_AROUND
            if fit and fit.problem != LOOK_AROUND:  # perhaps the headset was still being put on
                self._stored = self._stored.take(slice(len(self._stored.times_s) // 4, None))
            return
        if not old:
            forward = typical_axis(fit.eyeball, self._stored.ellipses)
        elif fit.scale_error < SURER * old.scale_error or fit.residual < 0.6 * residual_of(
            old.eyeball, self._stored.ellipses
        ):
            forward = self._same_forward(old, fit.eyeball, clear.ellipses)
        else:
            return
        self.model = self._unslipped = uncalibrated(
            fit, self._stored, forward, self._intrinsics.roll_deg
        )
        self.problem = None

    @staticmethod
    def _same_forward(old: EyeModel, eye: Eyeball, ellipses: Floats) -> Floats:
        """A zero for a new eyeball that keeps the present gaze where it was."""
        change = typical_axis(eye, ellipses) - typical_axis(old.eyeball, ellipses)
        return old.frame[2] + np.nan_to_num(change)

    def _watch(self, model: EyeModel, clear: Observations, now_s: float) -> None:
        since = clear.take(clear.times_s > self._slipped_s)
        last = since.take(since.times_s > now_s - GLINT_WINDOW_S)
        last = last.take(slice(None, None, max(len(last.times_s) // GLINT_SAMPLES, 1)))
        eye, around, moved = model.eyeball, since.spread_out(), None
        if model.lights and len(last.times_s) >= 3:
            moved = slippage.slip_by_glints(eye, model.lights, model.residual, last)
        if not moved and len(around.times_s) >= 2 * LEAST_SAMPLES:
            moved = slippage.slip_by_shapes(eye, model.residual, around)
        if moved:
            self._slipped_s = now_s
        elif now_s - self._slipped_s < SETTLING_S and len(around.times_s) >= LEAST_SAMPLES:
            moved = slippage.refined(eye, model.lights, model.residual, around)
        if moved:
            self.model = replace(model, eyeball=moved)
        if moved or residual_of(eye, clear.ellipses) < LOST_RESIDUAL + 2 * model.residual:
            self._fitting_s, self.problem = now_s, None
        elif now_s - self._fitting_s > LOST_FOR_S:
            self.problem = LOST if model.calibrated else LOOK_AROUND
            if not model.calibrated:
                self.model, self._stored = None, NOTHING

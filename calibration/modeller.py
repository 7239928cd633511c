"""Keeping one eye's model up to date, a little at a time, as its samples come in."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from calibration import placement
from calibration.dilation import APART_S, Dilation
from calibration.eyeball import AXIS, USUAL_PUPIL_MM, poses
from calibration.fitting import (
    Steps,
    finished,
    fitting_steps,
    residual_of,
    shape_errors,
    sized,
)
from calibration.model import EyeModel, uncalibrated
from calibration.observations import NOTHING, Intrinsics, Observations, Scale, observations_of
from calibration.slippage import Ellipse

FIT_EVERY_S = (0.2, 2.0)  # at first, and once the model is old
STEPS_A_SECOND, MOST_STEPS = 150, 8  # of a fit, each of about 0.1 ms; and after one frame
STORED_S = 60.0  # older samples are kept only while new ones agree with them
LOST_RESIDUAL, LOST_FOR_S = 0.1, 3.0
PLACED_FROM_S = 6.0  # of samples, whose shapes may show that a calibrated eyeball has moved


class Sample(NamedTuple):
    """A valid pupil, with any slip undone."""

    time_s: float
    ellipse: Ellipse
    confidence: float
    glints: Sequence[tuple[float, float]]


def observations_from(samples: Sequence[Sample]) -> Observations:
    times_s, ellipses, confidences, glints = zip(*samples, strict=True)
    rows = [(*ellipse, sure) for ellipse, sure in zip(ellipses, confidences, strict=True)]
    return observations_of(np.array(times_s), rows, glints)


class Modeller:
    """A calibrated model keeps its shape, and is only put in its place."""

    def __init__(self, intrinsics: Intrinsics, model: EyeModel, placed: bool = True) -> None:
        """Until it is `placed`, the eyeball goes wherever the glints or the shapes say."""
        self.model, self.placed, self._intrinsics = model, placed, intrinsics
        self.frozen = False
        self.lost = False  # the pupils have not fitted for some time, and nothing has mended that
        self._zero, self._stored, self._waiting = NOTHING.ellipses, NOTHING, list[Sample]()
        self._steps: Steps[None] | None = None
        self._began_s = self._fitted_s = self._worked_s = math.nan
        self._unfitting_s = math.inf
        self._dilation, self._recent = Dilation(model.eyeball), NOTHING

    @classmethod
    def from_one(cls, sample: Sample, intrinsics: Intrinsics, iris: Scale | None) -> "Modeller":
        """Straight ahead is where the eye looks in this sample."""
        seen = observations_from([sample])
        fit = finished(fitting_steps(seen, intrinsics, iris, most_steps=2))
        axis = np.nan_to_num(poses(fit.eyeball, seen.ellipses)[0, AXIS], nan=-0.5)
        modeller = cls(intrinsics, uncalibrated(fit, axis, intrinsics.roll_deg))
        modeller._zero = seen.ellipses
        return modeller

    def add(self, sample: Sample) -> None:
        """Some tens a second are plenty."""
        if math.isnan(self._began_s):
            self._began_s = self._fitted_s = self._worked_s = sample.time_s
        self._waiting.append(sample)

    @property
    def fitting(self) -> bool:
        return self._steps is not None

    def work(self, now_s: float, iris: Scale | None) -> None:
        """Call it after each frame. It does as much as the time since the last one has earned."""
        every_s = min(max((now_s - self._began_s) / 10, FIT_EVERY_S[0]), FIT_EVERY_S[1])
        if not self._steps and len(self._waiting) >= 5 and now_s - self._fitted_s >= every_s:
            self._steps, self._fitted_s = self._learn_waiting(iris), now_s
        if not self._steps:
            self._worked_s = now_s
        elif earned := int((now_s - self._worked_s) * STEPS_A_SECOND):
            self._worked_s = now_s
            if any(next(self._steps, True) for _ in range(min(earned, MOST_STEPS))):
                self._steps = None

    def _learn_waiting(self, iris: Scale | None) -> Steps[None]:
        fresh, self._waiting = observations_from(self._waiting), []
        yield
        yield from self.learn(fresh, iris)

    def learn(self, fresh: Observations, iris: Scale | None = None) -> Steps[None]:
        """From the next second or two of samples."""
        fresh, model = fresh.clear(), self.model
        if not len(fresh.times_s):
            return
        yield
        few, now_s = fresh.ellipses[:: 1 + len(fresh.times_s) // 40], fresh.times_s[-1]
        residual = residual_of(shape_errors(model.eyeball, few))
        fits = residual < LOST_RESIDUAL + 2 * model.residual
        self._unfitting_s = math.inf if fits else min(self._unfitting_s, now_s)
        self.lost = now_s - self._unfitting_s > LOST_FOR_S
        yield
        stored = self._stored.joined(fresh)
        if model.calibrated or residual > 2 * model.residual:
            kept_s = PLACED_FROM_S if model.calibrated else STORED_S
            stored = stored.take(stored.times_s >= min(now_s - kept_s, fresh.times_s[0]))
        self._stored = stored.spread_out()
        yield
        recent = self._recent.take(self._recent.times_s > fresh.times_s[0] - APART_S)
        self._recent = recent.joined(fresh)
        if self.placed and (model.eyeball.unshifted_mm or not model.calibrated):
            self._dilation.learn(model.eyeball, self._recent, fresh.times_s[0])
        yield
        if not model.calibrated:
            yield from self._refit(iris)
            return
        if not (self.placed and fits):
            yield from self._place(fresh)
        if iris and not self.frozen:
            eye = self._dilation.applied(sized(self.model.eyeball, iris))
            self.model = replace(self.model, eyeball=eye)

    def _refit(self, iris: Scale | None) -> Steps[None]:
        if self.frozen:
            return
        start, intrinsics = self.model.eyeball, self._intrinsics
        fit = yield from fitting_steps(self._stored, intrinsics, iris, start, most_steps=2)
        yield
        eye = self._dilation.applied(fit.eyeball._replace(unshifted_mm=USUAL_PUPIL_MM))
        forward = poses(eye, self._zero)[0, AXIS]
        if np.isfinite(forward[0]) and not self.frozen:
            self.model = uncalibrated(fit._replace(eyeball=eye), forward, intrinsics.roll_deg)

    def _place(self, fresh: Observations) -> Steps[None]:
        model, eye = self.model, None
        if model.lights:
            eye = yield from placement.by_glints(model.eyeball, model.lights, model.residual, fresh)
        eye = eye or (yield from placement.by_shapes(model.eyeball, model.residual, self._stored))
        if eye is model.eyeball:
            self.placed = True
        elif eye:
            self.model, self._stored = replace(model, eyeball=eye), NOTHING
            self._waiting.clear()

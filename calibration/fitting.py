"""Finding the eyeball: the one place from which every pupil seen would be the same shape.

After Świrski and Dodgson (2013), with refraction traced as by Dierkes et al. (2018). The iris's
size, the glints and what eyes are usually like fill in whatever the shapes leave open, so one
pupil is enough.
"""

import math
from collections.abc import Generator
from typing import NamedTuple, TypeVar

import numpy as np

from calibration.arrays import Floats
from calibration.eyeball import PLUS, PUPIL_ARM_MM, USUAL_PUPIL_MM, Eyeball, poses
from calibration.observations import (
    FACE_VIEW_MM,
    IRIS_ARM_MM,
    MAGNIFICATION,
    Intrinsics,
    Observations,
    Scale,
)

USUAL_DISTANCE_MM = 48.0  # lens to centre of rotation, when the field of view is not known
FACE_DISTANCE_MM, FACE_SCALE_ERROR = 1000.0, 0.06  # irises and eyeballs differ in size by that much

# Standard deviations of what is assumed.
PUPIL_SPREAD = 0.35  # of the logarithm of its diameter
BUILD_SPREAD = 0.05  # of an eyeball's size beside its iris's
USUAL_ELONGATION = 0.03  # of a pupil seen head on
LEAN_MM = 6.0  # of the eyeball's centre from behind the pupils: a camera is within about 35°
AIM_MM = 8.0  # of the centre from the middle of the picture
GLINT_LEAN_MM = 5.0  # of the centre from where the glints put it, since lights are off the lens
GLINT_GAIN = 0.5  # a glint moves this share as far as the pupil

UNSOLVED = 0.3  # the residual charged for a pupil that is not on the eyeball at all
USUAL_RESIDUAL, LEAST_RESIDUAL = 0.02, 0.002
# Real eyes err from the model alike over wide angles. On real calibrations, shapes alone gave
# scales that were 10% out, which is as if there were no more samples than this.
INDEPENDENT_SAMPLES = 6
SAMPLES_AT_ONCE = 40  # about 0.1 ms of tracing
DIFFERENCE_STEP, SETTLED_STEP = 0.01, 0.003

Result = TypeVar("Result")
# Work that pauses often, so that it can be done a little at a time between frames.
Steps = Generator[None, None, Result]


class Fit(NamedTuple):
    eyeball: Eyeball
    residual: float  # the median elongation left unexplained
    scale_error: float  # the standard error of angles, as a share of them


def finished(steps: Steps[Result]) -> Result:
    try:
        while True:
            next(steps)
    except StopIteration as end:
        return end.value


def shape_errors(eye: Eyeball, ellipses: Floats) -> Floats:
    errors = poses(eye, ellipses)[:, PLUS:]
    errors[np.isnan(errors)] = UNSOLVED
    return errors


def residual_of(errors: Floats) -> float:
    sizes = np.sort(np.hypot(*errors.T))
    return max(float(sizes[len(sizes) // 2]), LEAST_RESIDUAL)


def _in_a_face(intrinsics: Intrinsics) -> Eyeball:
    middle = (intrinsics.width - 1) / 2, (intrinsics.height - 1) / 2
    focal = FACE_DISTANCE_MM * intrinsics.width / FACE_VIEW_MM
    return Eyeball(0.0, 0.0, FACE_DISTANCE_MM, focal, *middle, iris_arm=IRIS_ARM_MM)


class _Problem:
    """The unknowns are the centre's place in the picture, in `_unit`s from the pupils' mean; the
    logarithm of the pixels to a millimetre at the iris; and the pupil's own elongation."""

    def __init__(self, seen: Observations, intrinsics: Intrinsics, iris: Scale | None) -> None:
        self.ellipses, self._intrinsics, self._iris = seen.ellipses, intrinsics, iris
        x, y, major = self.ellipses[:, :3].mean(axis=0).tolist()
        scale = iris or Scale(major / MAGNIFICATION / USUAL_PUPIL_MM, PUPIL_SPREAD)
        self._origin, self._unit = complex(x, y), scale.px_per_mm * PUPIL_ARM_MM
        self.scale_spread = math.hypot(scale.error, BUILD_SPREAD)
        middle = (np.array(intrinsics[:2]) - 1) / 2
        hints = [(np.zeros(2), LEAN_MM**-2), (middle - (x, y), AIM_MM**-2)]
        offsets = seen.glints[:, 0] - self.ellipses[:, :2]
        if 2 * len(found := offsets[np.isfinite(offsets[:, 0])]) > len(offsets):
            hints.append((found.mean(axis=0) / (1 - GLINT_GAIN), GLINT_LEAN_MM**-2))
        lean_mm = sum(weight for _, weight in hints) ** -0.5
        lean = np.sum([hint * weight for hint, weight in hints], axis=0) * lean_mm**2 / self._unit
        self.usual = np.array([*lean, math.log(scale.px_per_mm), 0, 0])
        spreads = [*[lean_mm / PUPIL_ARM_MM] * 2, self.scale_spread, *[USUAL_ELONGATION] * 2]
        self.stiffness = 1 / np.array(spreads) ** 2
        self._weight = min(INDEPENDENT_SAMPLES / len(self.ellipses), 1)

    def eyeball(self, unknowns: Floats) -> Eyeball:
        u, v, log_scale, plus, cross = unknowns.tolist()
        scale, (width, height, field_deg, *_) = math.exp(log_scale), self._intrinsics
        focal = (USUAL_DISTANCE_MM - PUPIL_ARM_MM) * scale
        if field_deg:
            focal = width / 2 / math.tan(math.radians(field_deg / 2))
        middle, z = complex(width - 1, height - 1) / 2, focal / scale + PUPIL_ARM_MM
        place = (self._origin + complex(u, v) * self._unit - middle) * z / focal
        eye = Eyeball(place.real, place.imag, z, focal, middle.real, middle.imag, plus, cross)
        return sized(eye, self._iris)

    def unknowns(self, eye: Eyeball) -> Floats:
        lean = (eye.centre_px - self._origin) / self._unit
        return np.array([lean.real, lean.imag, math.log(eye.px_per_mm), eye.plus, eye.cross])

    def errors(self, unknowns: Floats) -> Steps[Floats]:
        eye, parts = self.eyeball(unknowns), []
        for start in range(0, len(self.ellipses), SAMPLES_AT_ONCE):
            parts.append(shape_errors(eye, self.ellipses[start : start + SAMPLES_AT_ONCE]))
            yield
        return np.concatenate(parts)

    def noise(self, errors: Floats) -> float:
        """A few samples can be fitted perfectly by chance."""
        known = len(errors) ** 2 / (len(errors) ** 2 + 20)
        return math.sqrt(known * residual_of(errors) ** 2 + (1 - known) * USUAL_RESIDUAL**2)

    def cost(self, unknowns: Floats, errors: Floats, noise: float) -> Floats:
        """Twice the negative log posterior, with Cauchy's loss on the shapes."""
        shapes = 4 * np.log1p((errors**2).sum(axis=-1) / (2 * noise) ** 2).mean(axis=-1)
        count = self._weight * len(self.ellipses)
        return count * shapes + (unknowns - self.usual) ** 2 @ self.stiffness

    def search(self) -> Steps[Floats]:
        """The best of a grid. A tilt towards the camera and one away from it look alike."""
        few, guesses, costs = self.ellipses[:: -(-len(self.ellipses) // 6)], [], []
        leans, steps = np.linspace(-0.9, 0.9, 7), round(self.scale_spread / 0.25)
        for log_scale in self.usual[2] + 0.25 * np.arange(-steps, 2 * steps + 1):
            eye = self.eyeball(np.array([0, 0, log_scale, 0, 0]))
            for v in leans:
                row = np.column_stack(np.broadcast_arrays(leans, v, log_scale, 0, 0))
                # Moving the pupils the other way is nearly the same, and takes one call.
                moved = few - row[:, None] * (self._unit, self._unit, 0, 0, 0)
                errors = shape_errors(eye, moved.reshape(-1, 5)).reshape(len(row), -1, 2)
                guesses.append(row)
                costs.append(self.cost(row, errors, 2 * USUAL_RESIDUAL))
                yield
        return np.concatenate(guesses)[np.argmin(costs)]

    def descend(self, unknowns: Floats, most_steps: int) -> Steps[tuple[Floats, Floats, Floats]]:
        """Gauss-Newton. Returns the unknowns, their errors of shape and their information."""
        errors = yield from self.errors(unknowns)
        slopes = np.zeros((*errors.shape, 5))
        slopes[:, 0, 3] = slopes[:, 1, 4] = -1
        for _ in range(most_steps):
            for index, step in enumerate(DIFFERENCE_STEP * np.eye(3, 5)):
                change = (yield from self.errors(unknowns + step)) - errors
                slopes[..., index] = change * (abs(change) < UNSOLVED / 3) / DIFFERENCE_STEP
            noise = self.noise(errors)
            weights = self._weight / (noise**2 + (errors**2).sum(axis=1) / 4)
            weighted = (slopes * weights[:, None, None]).reshape(-1, 5).T
            information = weighted @ slopes.reshape(-1, 5) + np.diag(self.stiffness)
            pull = weighted @ errors.ravel() + self.stiffness * (unknowns - self.usual)
            step, cost = -np.linalg.solve(information, pull), self.cost(unknowns, errors, noise)
            step *= min(0.3 / (abs(step).max() + 1e-9), 1)
            yield
            while abs(step).max() > SETTLED_STEP / 10:
                tried = yield from self.errors(unknowns + step)
                if self.cost(unknowns + step, tried, noise) < cost:
                    unknowns, errors = unknowns + step, tried
                    break
                step /= 4
            if abs(step).max() < SETTLED_STEP:
                break
        return unknowns, errors, information


def sized(eye: Eyeball, iris: Scale | None) -> Eyeball:
    """With millimetres that follow the iris, as far as that is surer than the eye's build."""
    if not iris:
        return eye
    trust = 1 / (1 + (iris.error / (3 * BUILD_SPREAD)) ** 2)
    return eye._replace(size=(eye.px_per_mm / iris.px_per_mm) ** trust)


def fitting_steps(
    seen: Observations,
    intrinsics: Intrinsics,
    iris: Scale | None = None,
    start: Eyeball | None = None,
    search: bool = True,
    most_steps: int = 20,
) -> Steps[Fit]:
    """Give it observations that are `clear` and `spread_out`. It keeps near `start`, unless it may
    `search` and finds somewhere that is clearly better."""
    if intrinsics.face:
        return Fit(_in_a_face(intrinsics), LEAST_RESIDUAL, FACE_SCALE_ERROR)
    problem, found = _Problem(seen, intrinsics, iris), []
    yield
    if start:
        found.append((yield from problem.descend(problem.unknowns(start), most_steps)))
    if search or not start:
        guess = yield from problem.search()
        if not found or math.dist(guess[:2], found[0][0][:2]) > 0.3:
            found.append((yield from problem.descend(guess, 2 * most_steps)))
    noise = min(problem.noise(errors) for _, errors, _ in found)
    costs = [problem.cost(*each[:2], noise) + rival for rival, each in enumerate(found)]
    unknowns, errors, information = found[np.argmin(costs)]
    scale_error = math.sqrt(np.linalg.inv(information)[2, 2])
    return Fit(problem.eyeball(unknowns), residual_of(errors), scale_error)


def fit_eyeball(
    seen: Observations, intrinsics: Intrinsics, iris: Scale | None = None
) -> Fit | None:
    """All at once, from any observations. None if they hold no clear pupil."""
    fitted = seen.clear().spread_out()
    return finished(fitting_steps(fitted, intrinsics, iris)) if len(fitted.times_s) else None

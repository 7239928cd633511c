"""Where a calibrated eyeball now is, from pupils and glints alone.

It is for a headset that has been put on again, and for stored pupils that came with no pictures.
"""

import math

import numpy as np

from calibration.arrays import Floats
from calibration.eyeball import Eyeball
from calibration.fitting import Steps, residual_of, shape_errors
from calibration.lights import SAME_LIGHT, Lights, glint_errors
from calibration.observations import Observations

FURTHEST_MM, SEARCH_STEP_MM = 5.0, 0.5
USUAL_SLIP_MM = np.array([3.0, 3.0, 1.5])
DIFFERENCE_MM = 0.02
GLINT_SAMPLES, LEAST_SHAPES = 12, 18
# A pupil's centre wanders as it dilates, which looks like a small slip and must not be undone.
LEAST_SLIP_MM, LEAST_SLIP_WITHOUT_GLINTS_MM = 0.2, 0.7


def _astray(errors: Floats, reach: float) -> Floats:
    """For each sample, from 0 if every light is where it should be, to 1 if none is in `reach`."""
    return np.minimum(np.linalg.norm(errors, axis=2) / reach, 1).mean(axis=0)


def _refined(
    eye: Eyeball, lights: Lights | None, residual: float, seen: Observations
) -> Steps[Eyeball]:
    """The best centre near the present one, by Gauss-Newton."""

    def errors(shift: Floats) -> Floats:
        moved = eye.moved(shift)
        scaled = shape_errors(moved, seen.ellipses).ravel() / (2 * residual)
        if not lights:
            return scaled
        return np.append(
            scaled, glint_errors(moved, lights, seen.ellipses, seen.glints) / lights.scatter
        )

    shift, stiffness = np.zeros(3), np.diag(USUAL_SLIP_MM**-2)
    for _ in range(6):
        now, slopes = errors(shift), []
        for step in DIFFERENCE_MM * np.eye(3):
            yield
            slopes.append((errors(shift + step) - now) / DIFFERENCE_MM)
        yield
        weighted = np.array(slopes) * min(3 / len(seen.times_s), 1) / (1 + (now / 4) ** 2) ** 2
        information = weighted @ np.transpose(slopes) + stiffness
        shift -= np.linalg.solve(information, weighted @ now + stiffness @ shift).clip(-1, 1)
    return eye.moved(shift)


def _search(eye: Eyeball, lights: Lights, few: Observations) -> Steps[Floats]:
    """The shift, of a grid, that lays the glints on their lights."""
    steps, costs = np.arange(-FURTHEST_MM, FURTHEST_MM + 0.1, SEARCH_STEP_MM), []
    for down in steps:
        # Moving the samples the other way is nearly the same, and takes one call.
        shifts_px = np.zeros((len(steps), 1, 5))
        shifts_px[..., 0], shifts_px[..., 1] = steps[:, None], down
        shifts_px *= eye.px_per_mm
        ellipses = (few.ellipses - shifts_px).reshape(-1, 5)
        glints = (few.glints - shifts_px[..., None, :2]).reshape(len(ellipses), -1, 2)
        astray = _astray(glint_errors(eye, lights, ellipses, glints), 0.2)
        # Like lights can stand in for each other, so the smaller shift is preferred.
        costs.append(astray.reshape(len(steps), -1).mean(axis=1) + 0.03 * np.hypot(steps, down))
        yield
    down, across = np.unravel_index(np.argmin(costs), (len(steps), len(steps)))
    return np.array([steps[across], steps[down], 0])


def by_glints(
    eye: Eyeball, lights: Lights, residual: float, seen: Observations
) -> Steps[Eyeball | None]:
    """Its place if the glints clearly show one and the shapes do not object, else None."""
    seen = seen.take(slice(None, None, -(-len(seen.times_s) // GLINT_SAMPLES)))
    if len(seen.times_s) < 3 or np.isnan(seen.glints[:, 0, 0]).mean() > 0.5:
        return None

    def astray(eye: Eyeball) -> float:
        return _astray(glint_errors(eye, lights, seen.ellipses, seen.glints), SAME_LIGHT).mean()

    if (before := astray(eye)) < 0.5:
        return eye
    shift = yield from _search(eye, lights, seen.take(np.array([0, -1])))
    moved = yield from _refined(eye.moved(shift), lights, residual, seen)
    shapes = [residual_of(shape_errors(each, seen.ellipses)) for each in (eye, moved)]
    if astray(moved) > min(0.3, before - 0.3) or shapes[1] > max(shapes[0], 2 * residual):
        return None
    return moved if math.dist(eye[:3], moved[:3]) > LEAST_SLIP_MM else eye


def by_shapes(eye: Eyeball, residual: float, seen: Observations) -> Steps[Eyeball | None]:
    """The same with no glints. It needs samples from all around, and is far less exact."""
    if len(seen.times_s) < LEAST_SHAPES:
        return None
    seen = seen.take(slice(None, None, -(-len(seen.times_s) // (2 * LEAST_SHAPES))))
    if (before := residual_of(shape_errors(eye, seen.ellipses))) < 3 * residual:
        return eye
    moved = yield from _refined(eye, None, before, seen)
    moved = yield from _refined(moved, None, residual, seen)
    if residual_of(shape_errors(moved, seen.ellipses)) > min(1.5 * residual, before / 3):
        return None
    return moved if math.dist(eye[:3], moved[:3]) > LEAST_SLIP_WITHOUT_GLINTS_MM else eye

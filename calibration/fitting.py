"""Finding the eyeball: the one place from which every pupil seen would be the same shape.

After Świrski and Dodgson (2013), with refraction traced as by Dierkes et al. (2018).
"""

import itertools
import math
from typing import NamedTuple

import numpy as np
import scipy  # its parts load on first use, so the daemon never pays for them

from calibration.arrays import Floats
from calibration.eyeball import AXIS, DIAMETER, PLUS, PUPIL_ARM_MM, Eyeball, poses
from calibration.observations import FACE_VIEW_MM, IRIS_ARM_MM, Intrinsics, Observations

USUAL_DISTANCE_MM = 48.0  # lens to centre of rotation, when the field of view is not known
USUAL_PUPIL_MM, PUPIL_RANGE_MM = 4.0, (1.2, 10.0)
USUAL_ELONGATION = 0.03  # of a pupil seen head on
UNSOLVED = 0.3  # the residual charged for a pupil that is not on the eyeball at all
LEAST_RESIDUAL, LEAST_SAMPLES = 0.002, 9
INDEPENDENT_SAMPLES = 30  # errors of shape are shared by neighbours, so more prove no more
TRUSTED_SCALE_ERROR, TRUSTED_RESIDUAL, LEAST_SPAN_DEG = 0.08, 0.06, 15.0
FACE_DISTANCE_MM, FACE_SCALE_ERROR = 1000.0, 0.06  # irises and eyeballs differ in size by that much
LOOK_AROUND = "the eye has not moved enough to fit its model; look around, far to each side"


class Fit(NamedTuple):
    eyeball: Eyeball
    residual: float  # the median elongation left unexplained
    scale_error: float  # the standard error of angles, as a share of them
    problem: str | None  # why it cannot be trusted


def shape_errors(eye: Eyeball, ellipses: Floats) -> Floats:
    return np.nan_to_num(poses(eye, ellipses)[:, PLUS:], nan=UNSOLVED)


def residual_of(eye: Eyeball, ellipses: Floats) -> float:
    return max(float(np.median(np.hypot(*shape_errors(eye, ellipses).T))), LEAST_RESIDUAL)


def _eyeball(unknowns: Floats, intrinsics: Intrinsics) -> Eyeball:
    """From the centre's place in the picture, in widths; log pixels a mm; and the elongation."""
    u, v, log_scale, plus, cross = map(float, unknowns)
    scale, width = math.exp(min(max(log_scale, -2), 8)), intrinsics.width
    focal = USUAL_DISTANCE_MM * scale
    if intrinsics.field_of_view_deg:
        focal = width / 2 / math.tan(math.radians(intrinsics.field_of_view_deg / 2))
    middle = (width - 1) / 2, (intrinsics.height - 1) / 2
    x, y = (u * width - middle[0]) / scale, (v * width - middle[1]) / scale
    return Eyeball(x, y, focal / scale, focal, *middle, plus, cross)


def _in_a_face(intrinsics: Intrinsics) -> Eyeball:
    middle = (intrinsics.width - 1) / 2, (intrinsics.height - 1) / 2
    focal = FACE_DISTANCE_MM * intrinsics.width / FACE_VIEW_MM
    return Eyeball(0.0, 0.0, FACE_DISTANCE_MM, focal, *middle, iris_arm=IRIS_ARM_MM)


def _first_guess(ellipses: Floats, intrinsics: Intrinsics) -> Floats:
    few = ellipses[:: -(-len(ellipses) // 16)]
    x, y, major = np.median(ellipses[:, :3], axis=0)
    leans = np.linspace(-0.75, 0.75, 7) * PUPIL_ARM_MM
    guesses = [
        np.array(
            [
                (x + dx * scale) / intrinsics.width,
                (y + dy * scale) / intrinsics.width,
                np.log(scale),
                0,
                0,
            ]
        )
        for scale in major / USUAL_PUPIL_MM * np.geomspace(0.6, 2.4, 5)
        for dx, dy in itertools.product(leans, leans)
    ]
    return min(guesses, key=lambda guess: abs(shape_errors(_eyeball(guess, intrinsics), few)).sum())


def fit_eyeball(seen: Observations, intrinsics: Intrinsics) -> Fit | None:
    """Give it observations that are `clear` and `spread_out`. None if there are too few."""
    ellipses = seen.ellipses
    if len(ellipses) < LEAST_SAMPLES:
        return None
    if intrinsics.face:
        return Fit(_in_a_face(intrinsics), LEAST_RESIDUAL, FACE_SCALE_ERROR, None)
    weight = math.sqrt(min(INDEPENDENT_SAMPLES / len(ellipses), 1 / 3))

    def errors(unknowns: Floats, residual: float) -> Floats:
        shapes = shape_errors(_eyeball(unknowns, intrinsics), ellipses).ravel() / residual
        softened = np.sign(shapes) * np.sqrt(2 * np.log1p(shapes**2 / 2))  # Cauchy's loss
        return np.append(weight * softened, unknowns[3:] / USUAL_ELONGATION)

    unknowns = _first_guess(ellipses, intrinsics)
    for _ in range(2):
        residual = residual_of(_eyeball(unknowns, intrinsics), ellipses)
        found = scipy.optimize.least_squares(
            errors, unknowns, args=(residual,), method="lm", diff_step=1e-4, ftol=1e-4, max_nfev=100
        )
        unknowns = found.x
    eye = _eyeball(unknowns, intrinsics)
    scale_error = math.sqrt(np.linalg.inv(found.jac.T @ found.jac + 1e-6 * np.eye(5))[2, 2])
    residual = residual_of(eye, ellipses)
    return Fit(eye, residual, scale_error, _problem(poses(eye, ellipses), residual, scale_error))


def _problem(solved: Floats, residual: float, scale_error: float) -> str | None:
    found = solved[np.isfinite(solved[:, 0])]
    if len(found) < 0.9 * len(solved) or residual > TRUSTED_RESIDUAL:
        return "the pupil's shapes fit no eyeball; keep the headset still and the lids clear"
    span_deg = math.degrees(math.hypot(*np.ptp(found[:, AXIS], axis=0)))
    if scale_error > TRUSTED_SCALE_ERROR or span_deg < LEAST_SPAN_DEG:
        return LOOK_AROUND
    if not PUPIL_RANGE_MM[0] < np.median(found[:, DIAMETER]) < PUPIL_RANGE_MM[1]:
        return "the model makes the pupil an impossible size; check `field_of_view_deg`"
    return None

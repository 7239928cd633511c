"""From the eye's axis in the camera to degrees in the head.

Degrees are an azimuth, to the subject's right, and then an elevation.
"""

import math

import numpy as np

from calibration.arrays import Floats
from calibration.eyeball import UNIT_DEG, each_to_degrees

UNCORRECTED = np.zeros((6, 2))
# How far the curved terms may be held towards no correction. The model has most of the curvature,
# and a real subject's errors of fixation are larger than the rest.
STIFFNESSES = (200.0, 2.0, 0.02)
CLEARLY_BETTER = 0.8


def directions(degrees: Floats) -> Floats:
    """Unit vectors: x to the subject's right, y up, z forward."""
    x, y = np.radians(degrees).T
    return np.column_stack([np.cos(y) * np.sin(x), np.sin(y), np.cos(y) * np.cos(x)])


def separation_deg(one: Floats, other: Floats) -> Floats:
    chords = np.linalg.norm(directions(one) - directions(other), axis=1)
    return np.degrees(2 * np.arcsin(chords / 2))


def quadratic_terms(points: Floats) -> Floats:
    x, y = points.T
    return np.column_stack([np.ones_like(x), x, y, x * y, x * x, y * y])


def upright_frame(forward: Floats, roll_deg: float = 0.0) -> Floats:
    """Rows: the head's right, up and forward, for a level camera that faces the subject."""
    cos, sin = math.cos(math.radians(roll_deg)), math.sin(math.radians(roll_deg))
    forward = forward / math.hypot(*forward)
    right, up = np.array([-cos, -sin, 0]), np.array([sin, -cos, 0])
    right -= forward * (right @ forward)
    right /= math.hypot(*right)
    up -= forward * (up @ forward) + right * (up @ right)
    return np.array([right, up / math.hypot(*up), forward])


def frame_from_targets(axes: Floats, targets_deg: Floats) -> Floats:
    """The turn, or mirroring, that best lays the axes on their targets. It never stretches."""
    left, _, right = np.linalg.svd(directions(targets_deg).T @ axes)
    return left @ right


def fit_correction(model_deg: Floats, targets_deg: Floats) -> tuple[Floats, float]:
    """The stiffest that predicts each target well from the others, and its mean error in that."""
    terms, best = quadratic_terms(model_deg / UNIT_DEG), (UNCORRECTED, math.inf)
    for stiffness in STIFFNESSES:
        held = np.diag([0, 1e-3, 1e-3, *[stiffness] * 3])
        solver = np.linalg.solve(terms.T @ terms + held, terms.T)
        correction = solver @ (targets_deg - model_deg)
        misses = np.hypot(*(model_deg + terms @ correction - targets_deg).T)
        error_deg = float(np.mean(misses / (1 - np.diag(terms @ solver))))
        if error_deg < CLEARLY_BETTER * best[1]:
            best = correction, error_deg
    return best


def degrees_of(axes: Floats, frame: Floats, correction: Floats = UNCORRECTED) -> Floats:
    out = np.empty((len(axes), 2))
    each_to_degrees(frame, correction, np.ascontiguousarray(axes), out)
    return out

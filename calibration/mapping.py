"""From the eye's axis in the camera to degrees in the head.

Degrees are an azimuth, to the subject's right, and then an elevation.
"""

import math

import numpy as np

from calibration.arrays import Floats
from calibration.kernels import kernel

UNIT_DEG = 20.0  # angles are scaled by this, so that all terms are of a size
UNCORRECTED = np.zeros((6, 2))
# How far each term is held towards no correction: the model already has most of the curvature.
STIFFNESS = np.diag([0, 1e-3, 1e-3, 0.02, 0.02, 0.02])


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
    roll = math.radians(roll_deg)
    level = -np.array([math.cos(roll), math.sin(roll), 0])
    forward = forward / np.linalg.norm(forward)
    up = np.cross(level, forward)
    up *= -math.copysign(1 / np.linalg.norm(up), up[1])
    right = np.cross(up, forward)
    return np.array([right * math.copysign(1, right @ level), up, forward])


def frame_from_targets(axes: Floats, targets_deg: Floats) -> Floats:
    """The turn, or mirroring, that best lays the axes on their targets. It never stretches."""
    left, _, right = np.linalg.svd(directions(targets_deg).T @ axes)
    return left @ right


def fit_correction(model_deg: Floats, targets_deg: Floats) -> Floats:
    terms = quadratic_terms(model_deg / UNIT_DEG)
    return np.linalg.solve(terms.T @ terms + STIFFNESS, terms.T @ (targets_deg - model_deg))


@kernel
def to_degrees(frame: Floats, correction: Floats, axis: Floats, degrees: Floats) -> None:
    right = frame[0, 0] * axis[0] + frame[0, 1] * axis[1] + frame[0, 2] * axis[2]
    up = frame[1, 0] * axis[0] + frame[1, 1] * axis[1] + frame[1, 2] * axis[2]
    ahead = frame[2, 0] * axis[0] + frame[2, 1] * axis[1] + frame[2, 2] * axis[2]
    angles = math.atan2(right, ahead), math.atan2(up, math.hypot(right, ahead))
    x, y = math.degrees(angles[0]) / UNIT_DEG, math.degrees(angles[1]) / UNIT_DEG
    terms = 1.0, x, y, x * y, x * x, y * y
    for side in range(2):
        degrees[side] = math.degrees(angles[side])
        for index in range(len(terms)):
            degrees[side] += correction[index, side] * terms[index]


@kernel
def _each_to_degrees(frame: Floats, correction: Floats, axes: Floats, out: Floats) -> None:
    for index in range(len(axes)):
        to_degrees(frame, correction, axes[index], out[index])


def degrees_of(axes: Floats, frame: Floats, correction: Floats = UNCORRECTED) -> Floats:
    out = np.empty((len(axes), 2))
    _each_to_degrees(frame, correction, np.ascontiguousarray(axes), out)
    return out

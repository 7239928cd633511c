"""From the eye's axis in the camera to degrees in the head.

Degrees are an azimuth, to the subject's right, and then an elevation.
"""

import math

import numpy as np

from calibration.arrays import Floats
from calibration.eyeball import UNIT_DEG, each_to_degrees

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


def degrees_of(axes: Floats, frame: Floats, correction: Floats = UNCORRECTED) -> Floats:
    out = np.empty((len(axes), 2))
    each_to_degrees(frame, correction, np.ascontiguousarray(axes), out)
    return out

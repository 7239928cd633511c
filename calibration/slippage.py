"""Where the eyeball has gone after the headset has shifted.

The lights move with the camera. So each glint, reflected back off the model's cornea, must still
lead to the light that it came from.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np
import scipy  # its parts load on first use, so the daemon never pays for them

from calibration.arrays import Floats
from calibration.eyeball import (
    Eyeball,
    poses,
    trace_glints,
)
from calibration.fitting import residual_of, shape_errors
from calibration.mapping import quadratic_terms
from calibration.observations import Observations

SAME_LIGHT, LOOSEST, TIGHTEST = 0.07, 0.02, 0.003
MOST_LIGHTS, LEAST_SHARE = 6, 0.35
FURTHEST_MM, SEARCH_STEP_MM = 5.0, 0.5
USUAL_SLIP_MM = np.array([3.0, 3.0, 1.5])
# A pupil's centre wanders as it dilates, which looks like a small slip and must not be undone.
LEAST_SLIP_MM, LEAST_SLIP_WITHOUT_GLINTS_MM = 0.2, 0.7


class Lights(NamedTuple):
    places: Floats  # for each light, how its apparent place depends on the eye's axis
    scatter: float


def _traced(eye: Eyeball, seen: Observations) -> tuple[Floats, Floats]:
    """Terms in the eye's axis for each sample, and the place that each glint leads to."""
    solved, places = poses(eye, seen.ellipses), np.empty(seen.glints.shape)
    trace_glints(eye, solved, np.ascontiguousarray(seen.glints, float), places)
    return quadratic_terms(np.nan_to_num(solved[:, :2])), np.nan_to_num(places, nan=9.0)


def _nearest(places: Floats, expected: Floats) -> Floats:
    """For each sample, from where a light should be to the nearest glint's."""
    gaps = places - expected[:, None]
    return gaps[np.arange(len(gaps)), (gaps**2).sum(axis=2).argmin(axis=1)]


def learn_lights(eye: Eyeball, seen: Observations) -> Lights | None:
    terms, places = _traced(eye, seen)
    stiffness, lights, scatters = np.diag([0, 1e-3, 1e-3, 3e-4, 3e-4, 3e-4]), [], []
    for _ in range(MOST_LIGHTS):
        if not len(spots := places[places[..., 0] < 1]):
            break
        crowds = (np.linalg.norm(spots[:, None] - spots, axis=2) < SAME_LIGHT).sum(axis=1)
        expected = np.tile(spots[crowds.argmax()], (len(terms), 1))
        for reach in (SAME_LIGHT, SAME_LIGHT / 2, SAME_LIGHT / 3):
            gaps = _nearest(places, expected)
            own = np.hypot(*gaps.T) < reach
            if own.mean() < LEAST_SHARE:
                break
            basis = terms[own]
            light = np.linalg.solve(basis.T @ basis + stiffness, basis.T @ (expected + gaps)[own])
            expected = terms @ light
        else:
            lights.append(light)
            scatters.append(np.median(np.hypot(*_nearest(places, expected)[own].T)))
        places[np.linalg.norm(places - expected[:, None], axis=2) < SAME_LIGHT] = 9.0
    if not lights:
        return None
    return Lights(np.array(lights), float(np.clip(np.median(scatters), TIGHTEST, LOOSEST)))


def _glint_errors(eye: Eyeball, lights: Lights, seen: Observations) -> Floats:
    terms, places = _traced(eye, seen)
    return np.array([_nearest(places, terms @ light) for light in lights.places])


def _astray(eye: Eyeball, lights: Lights, seen: Observations, reach: float) -> float:
    """From 0 if every light is where it should be, to 1 if none is within `reach`."""
    gaps = np.linalg.norm(_glint_errors(eye, lights, seen), axis=2)
    return float(np.minimum(gaps / reach, 1).mean())


def refined(eye: Eyeball, lights: Lights | None, residual: float, seen: Observations) -> Eyeball:
    """The best centre near the present one."""
    weight = math.sqrt(min(3 / len(seen.times_s), 1))

    def errors(shift: Floats) -> Floats:
        moved = eye.moved(shift)
        scaled = shape_errors(moved, seen.ellipses).ravel() / (2 * residual)
        if lights:
            scaled = np.append(scaled, _glint_errors(moved, lights, seen) / lights.scatter)
        softened = scaled / np.sqrt(1 + (scaled / 4) ** 2)
        return np.append(weight * softened, shift / USUAL_SLIP_MM)

    # Offset from zero, because the solver's difference step is relative.
    found = scipy.optimize.least_squares(
        lambda at: errors(at - 10), np.full(3, 10.0), diff_step=1e-4, ftol=1e-3, max_nfev=15
    )
    return eye.moved(found.x - 10)


def slip_by_glints(
    eye: Eyeball, lights: Lights, residual: float, seen: Observations
) -> Eyeball | None:
    """The eyeball's new place, if the glints clearly show one."""
    before = _astray(eye, lights, seen, SAME_LIGHT)
    if before < 0.5 or np.isnan(seen.glints[:, 0, 0]).mean() > 0.5:
        return None
    few = seen.take(slice(None, None, -(-len(seen.times_s) // 3)))
    steps = np.arange(-FURTHEST_MM, FURTHEST_MM + 0.1, SEARCH_STEP_MM)
    shifts = (np.array([dx, dy, 0]) for dx, dy in itertools.product(steps, steps))
    # Like lights can stand in for each other, so the smaller shift is preferred.
    start = min(
        shifts, key=lambda by: _astray(eye.moved(by), lights, few, 0.2) + 0.03 * math.hypot(*by)
    )
    moved = refined(eye.moved(start), lights, residual, seen)
    explained = _astray(moved, lights, seen, SAME_LIGHT) < min(0.3, before - 0.3)
    return moved if explained and _apart(eye, moved) > LEAST_SLIP_MM else None


def slip_by_shapes(eye: Eyeball, residual: float, seen: Observations) -> Eyeball | None:
    """The same with no glints. It needs samples from all around, and is far less exact."""
    if (before := residual_of(eye, seen.ellipses)) < 3 * residual:
        return None
    moved = refined(refined(eye, None, before, seen), None, residual, seen)
    explained = residual_of(moved, seen.ellipses) < min(1.5 * residual, before / 3)
    return moved if explained and _apart(eye, moved) > LEAST_SLIP_WITHOUT_GLINTS_MM else None


def _apart(one: Eyeball, other: Eyeball) -> float:
    return math.dist(one[:3], other[:3])

"""What a calibration remembers of the glints, so that the headset's place can be found again.

The lights move with the camera. So each glint, reflected back off the model's cornea, leads to the
same light wherever the eye looks.
"""

from typing import NamedTuple

import numpy as np

from calibration.arrays import Floats
from calibration.eyeball import Eyeball, poses, trace_glints
from calibration.mapping import quadratic_terms
from calibration.observations import Observations

SAME_LIGHT, LOOSEST, TIGHTEST = 0.07, 0.02, 0.003
MOST_LIGHTS, LEAST_SHARE = 6, 0.35


class Lights(NamedTuple):
    places: Floats  # for each light, how its apparent place depends on the eye's axis
    scatter: float


def traced(eye: Eyeball, ellipses: Floats, glints: Floats) -> tuple[Floats, Floats]:
    """Terms in the eye's axis for each sample, and the place that each glint leads to."""
    solved, places = poses(eye, ellipses), np.empty(glints.shape)
    trace_glints(eye, solved, np.ascontiguousarray(glints, float), places)
    return quadratic_terms(np.nan_to_num(solved[:, :2])), np.nan_to_num(places, nan=9.0)


def _nearest(places: Floats, expected: Floats) -> Floats:
    """For each sample, from where a light should be to the nearest glint's."""
    gaps = places - expected[:, None]
    return gaps[np.arange(len(gaps)), (gaps**2).sum(axis=2).argmin(axis=1)]


def learn_lights(eye: Eyeball, seen: Observations) -> Lights | None:
    terms, places = traced(eye, seen.ellipses, seen.glints)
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


def glint_errors(eye: Eyeball, lights: Lights, ellipses: Floats, glints: Floats) -> Floats:
    """For each light and sample, from where the light should be to the nearest glint's place."""
    terms, places = traced(eye, ellipses, glints)
    return np.array([_nearest(places, terms @ light) for light in lights.places])

"""Calibrating one eye on points that a scene camera measured, while the head moved."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import optimize

from calibration import mapping
from calibration.arrays import Floats
from calibration.eyeball import AXIS, poses
from calibration.lens import degrees_of_points
from calibration.lights import learn_lights
from calibration.model import EyeModel
from calibration.observations import Intrinsics, Observations, Scale
from calibration.targets import GAINS, NOT_SEEN, Check, Outcome, Reference, rough_model

CENTRE_SPREAD_MM = (15.0, 20.0, 15.0)  # of an eye's place behind the camera, between headsets
DELAY_SPREAD_S = 0.04  # between the two cameras' stamps
FIXATION_DEG = 0.3  # how well a person holds a point
INDEPENDENT_S = 1.0  # a fixation's error lasts about this long
LEAST_SAMPLES, LEAST_SPREAD_DEG = 60, 2.0
MOST_SAMPLES, GROUPS = 1500, 30
LONGEST_STEP_S = 0.15  # between scene frames


class Track(NamedTuple):
    """Where the target was in the scene camera's space, whenever the eye should be on it."""

    times_s: Floats
    points_mm: Floats  # NaN between one target and the next, and while it was unseen

    def at(self, times_s: Floats) -> Floats:
        after = np.searchsorted(self.times_s, times_s).clip(1, len(self.times_s) - 1)
        near = self.times_s[after] - self.times_s[after - 1] < LONGEST_STEP_S
        columns = [
            np.interp(times_s, self.times_s, each, np.nan, np.nan) for each in self.points_mm.T
        ]
        return np.where(near[:, None], np.column_stack(columns), np.nan)

    def seen_by(self, model: EyeModel, times_s: Floats) -> Floats:
        """Its degrees from that eye."""
        return degrees_of_points(self.at(times_s + model.scene_delay_s) - np.array(model.centre_mm))


def calibrate(
    seen: Observations,
    track: Track,
    usual_centre_mm: Floats,
    intrinsics: Intrinsics,
    iris: Scale | None,
) -> Outcome:
    """Nearer and further targets show where the eye is, and a turning head the cameras' delay."""
    if not (rough := rough_model(seen, intrinsics, iris)):
        return Outcome(None, NOT_SEEN, {})
    axes, times_s = poses(rough.eyeball, seen.ellipses)[:, AXIS], seen.times_s
    usable = np.isfinite(axes[:, 0]) & ~(
        seen.occluded() & (seen.confidences < np.median(seen.confidences))
    )
    for margin_s in 2 * DELAY_SPREAD_S * np.linspace(-1, 1, 9) if len(track.times_s) > 1 else ():
        usable &= np.isfinite(track.at(times_s + margin_s)[:, 0])
    if len(track.times_s) < 2 or usable.sum() < LEAST_SAMPLES:
        return Outcome(None, "the pupil and the markers were seldom seen together", {})
    rows = np.flatnonzero(usable)[:: 1 + usable.sum() // MOST_SAMPLES]
    axes, times_s, kept = axes[rows], times_s[rows], np.ones(len(rows), bool)
    spreads = np.array([*CENTRE_SPREAD_MM, DELAY_SPREAD_S])
    lasted_s = len(times_s) * np.median(np.diff(times_s))
    weight = math.sqrt(lasted_s / INDEPENDENT_S / len(times_s)) / FIXATION_DEG

    def wanted(guess: Floats) -> Floats:
        *shift_mm, delay_s = guess * spreads
        return degrees_of_points(track.at(times_s + delay_s) - usual_centre_mm - shift_mm)

    def misses(guess: Floats) -> Floats:
        truth = wanted(guess)
        degrees = mapping.degrees_of(axes, mapping.frame_from_targets(axes[kept], truth[kept]))
        terms = mapping.quadratic_terms(degrees)
        return terms @ np.linalg.lstsq(terms[kept], truth[kept])[0] - truth

    def residuals(guess: Floats) -> Floats:
        return np.append(weight * misses(guess)[kept], guess)

    guess, limits = np.zeros(4), np.array([4, 4, 4, 1.99])
    for _ in range(3):  # blinks and glances fall out
        errors = np.hypot(*misses(guess).T)
        kept = errors < max(3 * np.median(errors), FIXATION_DEG)
        guess = optimize.least_squares(residuals, guess, bounds=(-limits, limits), max_nfev=15).x
    truth = wanted(guess)[kept]
    if np.linalg.eigvalsh(np.cov(truth.T)).min() < LEAST_SPREAD_DEG**2:
        return Outcome(None, "the target was always in one direction; turn and nod the head", {})
    frame = mapping.frame_from_targets(axes[kept], truth)
    degrees = mapping.degrees_of(axes[kept], frame)
    gains = np.linalg.svd(
        np.linalg.lstsq(mapping.quadratic_terms(truth)[:, :3], degrees)[0][1:], compute_uv=False
    )
    if not GAINS[0] < gains.min() <= gains.max() < GAINS[1]:
        return Outcome(None, "the eye did not follow the target; check the scene camera's lens", {})
    # Neighbouring samples share their errors, so only groups of them can check each other.
    groups = (
        np.array([part.mean(axis=0) for part in np.array_split(each, GROUPS)])
        for each in (degrees, truth)
    )
    correction, error_deg = mapping.fit_correction(*groups)
    x, y, z, delay_s = (np.append(usual_centre_mm, 0) + guess * spreads).tolist()
    lights = learn_lights(rough.eyeball, seen.clear().spread_out())
    model = replace(rough, frame=frame, correction=correction, calibrated=True, lights=lights)
    return Outcome(replace(model, centre_mm=(x, y, z), scene_delay_s=delay_s), None, {}, error_deg)


def check(model: EyeModel, seen: Observations, track: Track, reference: Reference) -> Check:
    """Between the times of `reference`, whose place is not used."""
    own = seen.take((seen.times_s >= reference.start_s) & (seen.times_s < reference.end_s))
    truth = (
        track.seen_by(model, own.times_s)
        if len(track.times_s) > 1
        else np.nan * own.ellipses[:, :2]
    )
    misses = (model.degrees(own.ellipses) - truth)[np.isfinite(truth[:, 0])]
    if len(found := misses[np.isfinite(misses[:, 0])]) < 3:
        return Check(reference, math.nan, math.nan, math.nan, math.nan, 1.0)
    (x_deg, y_deg), (dx, dy) = (
        np.nanmedian(truth, axis=0).tolist(),
        np.median(found, axis=0).tolist(),
    )
    steps = np.hypot(*np.diff(found, axis=0).T)
    rms_deg = math.sqrt(np.mean(steps[steps < 1 + np.median(steps)] ** 2))
    error_deg, loss = float(np.median(np.hypot(*found.T))), 1 - len(found) / len(misses)
    return Check(
        reference._replace(x_deg=x_deg, y_deg=y_deg),
        x_deg + dx,
        y_deg + dy,
        error_deg,
        rms_deg,
        loss,
    )

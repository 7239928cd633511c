"""Calibrating and validating one eye on targets that it was shown."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from calibration import mapping
from calibration.arrays import Floats, Integers, Mask
from calibration.eyeball import AXIS, DIAMETER, poses
from calibration.fitting import fit_eyeball
from calibration.lights import learn_lights
from calibration.model import EyeModel, typical_axis, uncalibrated
from calibration.observations import Intrinsics, Observations, Scale

REACTION_S = 0.45  # before this, the eye is still on its way
STEADY_DEG, LEAST_STEADY_S = 0.8, 0.2
WORST_TARGET_DEG = 1.5
WORST_VALIDATION_DEG = 5.0  # real eyes are often 1° or 2° out; this is worse than no calibration
LEAST_TARGETS, LEAST_GOOD_SHARE = 5, 0.65
NOT_SEEN = "the pupil was not seen; check the picture"
GAINS = (0.55, 1.6)  # the model's scale is never further out than this
SAME_TARGET_DEG, LONGEST_PAUSE_S, LEAST_SEEN_S = 2.0, 0.5, 0.25
MOST_TARGETS = 30  # a marker that glides makes many more


class Reference(NamedTuple):
    """Where an eye was asked to look, and when."""

    name: str
    x_deg: float
    y_deg: float
    start_s: float
    end_s: float


class Outcome(NamedTuple):
    model: EyeModel | None
    reason: str | None  # why there is no model
    bad: dict[str, str]  # each target that was left out, and why
    error_deg: float | None = None  # the mean, of each target as the others predict it


class Check(NamedTuple):
    """One eye on one validation target. NaN if it was never seen there."""

    reference: Reference
    x_deg: float
    y_deg: float
    error_deg: float
    rms_deg: float  # from one sample to the next
    data_loss: float


def references_of(times_s: Floats, degrees: Floats) -> list[Reference]:
    """From a marker's sampled directions: each stretch for which it stayed put."""
    found, first = list[Reference](), 0
    for row in range(1, len(times_s) + 1):
        if (
            row == len(times_s)
            or np.hypot(*(degrees[row] - degrees[first])) > SAME_TARGET_DEG
            or times_s[row] - times_s[row - 1] > LONGEST_PAUSE_S
        ):
            if times_s[row - 1] - times_s[first] >= LEAST_SEEN_S:
                # A marker is sampled only once the eye has had time to get there.
                x_deg, y_deg = np.median(degrees[first:row], axis=0).tolist()
                span_s = float(times_s[first]) - REACTION_S, float(times_s[row - 1])
                found.append(Reference(f"number {len(found) + 1}", x_deg, y_deg, *span_s))
            first = row
    return found[:: 1 + len(found) // MOST_TARGETS]


def settled(times_s: Floats, reference: Reference) -> Integers:
    return np.arange(*np.searchsorted(times_s, [reference.start_s + REACTION_S, reference.end_s]))


def fixation(times_s: Floats, degrees: Floats, reference: Reference) -> Integers:
    """The samples of the place where the eye dwelt longest. Blinks and glances fall outside it."""
    rows = settled(times_s, reference)
    found = rows[np.isfinite(degrees[rows, 0])]
    if len(found) < 3:
        return found[:0]
    places = degrees[found[:: -(-len(found) // 50)]]
    near = np.linalg.norm(degrees[found] - places[:, None], axis=2) < STEADY_DEG
    dwell = found[near[near.sum(axis=1).argmax()]]
    held_s = len(dwell) * np.median(np.diff(times_s[rows]))
    return dwell if held_s >= LEAST_STEADY_S and len(dwell) > len(found) / 2 else found[:0]


def rough_model(seen: Observations, intrinsics: Intrinsics, iris: Scale | None) -> EyeModel | None:
    """From the pupils alone."""
    if not (fit := fit_eyeball(seen, intrinsics, iris)):
        return None
    fitted = seen.clear().spread_out()
    usual_mm = np.nanmedian(poses(fit.eyeball, fitted.ellipses)[:, DIAMETER]) / fit.eyeball.size
    fit = fit._replace(eyeball=fit.eyeball._replace(unshifted_mm=float(usual_mm)))
    return uncalibrated(fit, typical_axis(fit.eyeball, fitted.ellipses))


def calibrate(
    seen: Observations,
    references: list[Reference],
    intrinsics: Intrinsics,
    iris: Scale | None = None,
) -> Outcome:
    """Of targets with one name, only the last counts, so a bad one can be shown again alone."""
    if not (rough := rough_model(seen, intrinsics, iris)):
        return Outcome(None, NOT_SEEN, {})
    axes, degrees = poses(rough.eyeball, seen.ellipses)[:, AXIS], rough.degrees(seen.ellipses)
    latest = {reference.name: reference for reference in references}
    held, bad = {}, {}
    for name, reference in latest.items():
        if len(rows := fixation(seen.times_s, degrees, reference)):
            axis = np.median(axes[rows], axis=0)
            held[name] = np.array([*axis / np.linalg.norm(axis), reference.x_deg, reference.y_deg])
        else:
            lost = np.isnan(degrees[settled(seen.times_s, reference), 0])
            bad[name] = "the eye was not steady" if 2 * (~lost).sum() > len(lost) else "no pupil"
    least = max(LEAST_TARGETS, math.ceil(LEAST_GOOD_SHARE * len(latest)))
    while len(held) > LEAST_TARGETS and (stray := _stray(held)):
        bad[stray] = "the eye looked elsewhere"
        del held[stray]
    if len(held) < least:
        return Outcome(None, f"only {len(held)} targets were held, and {least} are needed", bad)
    axes, targets = np.hsplit(np.array(list(held.values())), [3])
    frame = mapping.frame_from_targets(axes, targets)
    degrees = mapping.degrees_of(axes, frame)
    gains = np.linalg.svd(_affine(targets, degrees)[1:], compute_uv=False)
    if not GAINS[0] < gains.min() <= gains.max() < GAINS[1]:
        return Outcome(None, "the eye did not follow the targets; check the screen's size", bad)
    correction, error_deg = mapping.fit_correction(degrees, targets)
    lights = learn_lights(rough.eyeball, seen.clear().spread_out())
    model = replace(rough, frame=frame, correction=correction, calibrated=True, lights=lights)
    return Outcome(model, None, bad, error_deg)


def _affine(points: Floats, onto: Floats) -> Floats:
    return np.linalg.lstsq(mapping.quadratic_terms(points)[:, :3], onto, rcond=None)[0]


def _stray(held: dict[str, Floats]) -> str | None:
    """The target without which the others agree best, if they do not agree with it."""
    table = np.array(list(held.values()))

    def misses(kept: Mask) -> Floats:
        axes, targets = table[:, :3], table[:, 3:]
        degrees = mapping.degrees_of(axes, mapping.frame_from_targets(axes[kept], targets[kept]))
        expected = mapping.quadratic_terms(targets)[:, :3] @ _affine(targets[kept], degrees[kept])
        return np.hypot(*(expected - degrees).T)

    others = ~np.eye(len(table), dtype=bool)
    worst = int(np.argmin([(misses(kept)[kept] ** 2).sum() for kept in others]))
    without = misses(others[worst])
    usual = np.median(without[others[worst]])
    # A rough model bends the whole grid a little, which the correction will straighten.
    limit = np.clip(4 * usual, WORST_TARGET_DEG, 2 * WORST_TARGET_DEG)
    return list(held)[worst] if without[worst] > limit else None


def check(times_s: Floats, degrees: Floats, reference: Reference) -> Check:
    window = degrees[settled(times_s, reference)]
    loss = float(np.isnan(window[:, 0]).mean()) if len(window) else 1.0
    rows = fixation(times_s, degrees, reference)
    if not (pairs := np.diff(rows) == 1).any():
        return Check(reference, math.nan, math.nan, math.nan, math.nan, loss)
    middle = degrees[rows].mean(axis=0, keepdims=True)
    error = mapping.separation_deg(middle, np.array([[reference.x_deg, reference.y_deg]]))[0]
    steps = mapping.separation_deg(degrees[rows[:-1]], degrees[rows[1:]])[pairs]
    x_deg, y_deg = middle[0].tolist()
    return Check(reference, x_deg, y_deg, float(error), math.sqrt((steps**2).mean()), loss)


def quality(checks: list[Check]) -> dict[str, float | None]:
    """Means over the targets. Accuracy and precision are None unless most of them were held."""
    held = [each for each in checks if math.isfinite(each.error_deg)]
    enough = len(held) > len(checks) / 2
    return {
        "accuracy_deg": float(np.mean([each.error_deg for each in held])) if enough else None,
        "precision_deg": float(np.mean([each.rms_deg for each in held])) if enough else None,
        "data_loss": float(np.mean([each.data_loss for each in checks])) if checks else None,
    }

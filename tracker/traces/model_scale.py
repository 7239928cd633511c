"""A headset's degrees for an examination.

Their scale is the eye model's, never a calibration's, which would stretch a weak eye's movement
until it looked whole. The targets give only each eye's zero, and which way its camera faces.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from calibration import mapping
from calibration.eyeball import AXIS, DIAMETER, poses
from calibration.fitting import fit_eyeball
from calibration.targets import REACTION_S
from tracker.core.arrays import Floats
from tracker.core.errors import InputError
from tracker.core.eyes import BOTH_EYES, EYES
from tracker.core.targets import PEN, Presentation, Target
from tracker.traces.recordings import UNKNOWN_DIRECTION, UNKNOWN_EYE
from tracker.traces.traces import EyeTrace, Filmed, TargetTrace, Traces

WINK_S = 0.9  # for a subject to find the right lid
HIDDEN_BELOW, OPEN_ABOVE = 0.35, 0.6  # shares of the samples that have a pupil
FOLLOWS = 0.7  # the least correlation between an eye and its targets
LEAST_FOLLOWED_DEG = 3.0
LONGEST_TARGET_S = 60.0  # for a last one that nothing took away
AHEAD_DEG = 1.0
ROUGH = 0.12


class _Hold(NamedTuple):
    target: Target
    axis: Floats  # in the camera's frame


def settled_from_s(shown: Presentation) -> float:
    """From when a subject's usual reaction time is counted."""
    return shown.start_s + (WINK_S - REACTION_S) * shown.target.closed


def _rows(trace: EyeTrace, shown: Presentation) -> slice:
    return slice(*np.searchsorted(trace.times_s, [settled_from_s(shown) + REACTION_S, shown.end_s]))


def hidden_eye(eyes: dict[int, EyeTrace], shown: Presentation) -> int | None:
    """The camera whose frames had no pupil during a target, while any other's had."""
    shares = {}
    for eye, trace in eyes.items():
        found = np.isfinite(trace.filmed.seen.ellipses[:, 0]) if trace.filmed else trace.valid
        shares[eye] = during.mean() if len(during := found[_rows(trace, shown)]) else np.nan
    for eye, share in shares.items():
        if share < HIDDEN_BELOW and shares.get(1 - eye, 1) > OPEN_ABOVE:
            return eye
    return None


def _swapped(eyes: dict[int, EyeTrace], run: list[Presentation]) -> bool | None:
    """Whether each camera films the other's eye. None unless closing both eyes shows it."""
    closings = [(p.target.covered, hidden_eye(eyes, p)) for p in run if p.target.closed]
    if len(eyes) == 1 and len({eye for eye, camera in closings if camera is not None}) != 1:
        return None
    swaps = {eye != camera for eye, camera in closings if camera is not None}
    return swaps.pop() if len(swaps) == 1 else None


def _facing(holds: list[_Hold], frame: Floats) -> Floats | None:
    """`frame` turned or mirrored so that the eye moves as its targets do; None if it does not.

    A squint shifts all of an eye's holds while the other eye fixes, so each cover is centred alone.
    """
    seen = mapping.degrees_of(np.array([hold.axis for hold in holds]), frame)
    wanted = np.array([hold.target[:2] for hold in holds], float)
    covers = np.array([hold.target.covered is None for hold in holds])
    for group in (covers, ~covers):
        if group.any():
            seen[group] -= seen[group].mean(axis=0)
            wanted[group] -= wanted[group].mean(axis=0)
    if np.linalg.matrix_rank(wanted, tol=1) < 2:
        return None
    left, _, right = np.linalg.svd(wanted.T @ seen)
    turn = left @ right
    x_deg = seen @ turn[0]
    if np.ptp(x_deg) < LEAST_FOLLOWED_DEG or np.corrcoef(x_deg, wanted[:, 0])[0, 1] < FOLLOWS:
        return None
    return np.vstack([turn @ frame[:2], frame[2]])


def _in_model_scale(
    trace: EyeTrace, filmed: Filmed, eye: int, run: list[Presentation]
) -> tuple[EyeTrace, bool, str | None]:
    """The new trace; whether its directions are confirmed; and any problem with its model."""
    fit = fit_eyeball(filmed.seen, filmed.intrinsics, filmed.scale)
    solved = fit and poses(fit.eyeball, filmed.seen.ellipses)
    if not fit or solved is None or not (found := np.isfinite(solved[:, 0])).any():
        return replace(trace, degrees=trace.degrees * np.nan), True, None
    every = solved[:, AXIS]
    problem = (
        f"their scale is only known to {fit.scale_error:.0%}" if fit.scale_error > ROUGH else None
    )
    holds = []
    for shown in run:
        axes = every[_rows(trace, shown)][found[_rows(trace, shown)]]
        if shown.target.covered != eye and shown.target.to_x_deg is None and len(axes):
            holds.append(_Hold(shown.target, np.median(axes, axis=0)))

    # An eye is surely on its target only when it alone sees it.
    ahead = [hold for hold in holds if max(map(abs, hold.target[:2])) < AHEAD_DEG]
    ahead = [hold for hold in ahead if hold.target.covered is not None] or ahead
    forwards = [hold.axis for hold in ahead]
    if not ahead and filmed.calibration and trace.valid.any():
        nearest = np.argsort(np.hypot(*trace.degrees.T))[:20]
        forwards = list(every[nearest][found[nearest]])
    forward = np.median(forwards or every[found], axis=0)
    frame = mapping.upright_frame(forward, filmed.intrinsics.roll_deg)

    faced = _facing(holds, frame) if holds else None
    if faced is None and filmed.calibration:
        left, _, right = np.linalg.svd(filmed.calibration.frame[:2] @ frame[:2].T)
        faced = np.vstack([left @ right @ frame[:2], frame[2]])
    degrees = mapping.degrees_of(every, frame if faced is None else faced)
    return replace(trace, degrees=degrees, pupil_mm=solved[:, DIAMETER]), faced is not None, problem


def in_model_scale(traces: Traces, run: list[Presentation]) -> Traces:
    """The stretch of one `run` of targets, or with none all of it. Only a headset's changes."""
    if BOTH_EYES in traces.eyes and len(traces.eyes) > 1:
        traces = replace(traces, eyes={e: t for e, t in traces.eyes.items() if e != BOTH_EYES})
    if run:
        end_s = min(run[-1].end_s, run[-1].start_s + LONGEST_TARGET_S)
        try:
            traces = replace(traces.between(run[0].start_s, end_s), presentations=run)
        except InputError:
            raise InputError(
                "no samples came while the targets were shown; check the cameras"
            ) from None
        by_hand = any(shown.target.name.startswith(PEN) for shown in run)
        traces = replace(traces, target=None if by_hand else TargetTrace.of(run))
    if not all(trace.filmed for trace in traces.eyes.values()):
        return traces

    swapped, notes, eyes, faced = _swapped(traces.eyes, run), list(traces.notes), {}, True
    if swapped:
        notes.append("The cameras are swapped. That is allowed for here, but correct the rig.")
    for camera, trace in traces.eyes.items():
        eye = 1 - camera if swapped else camera
        if trace.filmed:
            eyes[eye], confirmed, problem = _in_model_scale(trace, trace.filmed, eye, run)
            faced &= confirmed
            notes += [f"The {EYES[eye]} eye's degrees are rough: {problem}."] * bool(problem)
    unknown = [UNKNOWN_EYE] * (swapped is None) + [UNKNOWN_DIRECTION] * (not faced)
    unconfirmed = traces.unconfirmed and (" or ".join(unknown) or None)
    eyes = dict(sorted(eyes.items()))
    return replace(traces, eyes=eyes, notes=tuple(notes), unconfirmed=unconfirmed)

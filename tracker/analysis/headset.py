"""From a headset's pupils to degrees. The scale is the eye model's, never a calibration's,
which would stretch a weak eye's movement until it looked whole.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from calibration import mapping
from calibration.eyeball import AXIS, PUPIL_ARM_MM, poses
from calibration.fitting import USUAL_PUPIL_MM, fit_eyeball
from calibration.model import EyeModel
from calibration.observations import Intrinsics, Observations
from calibration.stored import Calibration
from calibration.targets import Reference, settled
from tracker.analysis.eye_traces import IRIS_UNEVENNESS, PUPIL_UNEVENNESS, EyeTraces
from tracker.core.arrays import Floats
from tracker.core.errors import InputError
from tracker.core.eyes import EYES
from tracker.core.targets import IDENTIFY, PEN, Presentation
from tracker.events.both_eyes import resampled
from tracker.recording.tables import Recording

WINK_SETTLES_S = 0.9
SHUT_BELOW, OPEN_ABOVE = 0.35, 0.6  # shares of the samples that have a pupil
FOLLOWS = 0.7  # the correlation between an eye and its targets
UNKNOWN_EYE = "which eye each camera films"
UNKNOWN_DIRECTION = "which way each camera faces"


class Filmed(NamedTuple):
    seen: Observations
    intrinsics: Intrinsics
    roll_deg: float = 0.0


class Turned(NamedTuple):
    degrees: Floats
    faces_right_way: bool
    problem: str | None  # with its eye model


def from_recording(
    recording: Recording, purposes: tuple[str, ...], sides_checked: bool = False
) -> EyeTraces:
    """The last examination in it that has targets of `purposes`, or else all of it."""
    if len(recording.pupils) < 2:
        raise InputError(f"{recording.path} is empty or damaged: it holds no samples")
    if len(recording.subjects) > 1:
        raise InputError(
            f"{recording.path} holds several subjects ({recording.subject}); record each alone"
        )
    cameras = {
        eye: Filmed(recording.observations(eye), recording.intrinsics(eye))
        for eye in recording.eyes
    }
    calibration = recording.calibration()
    traces = from_cameras(
        cameras, _examination(recording.targets(), purposes), calibration, sides_checked
    )
    return replace(traces, name=str(recording.path), subject=recording.subject)


def _examination(shown: list[Presentation], purposes: tuple[str, ...]) -> list[Presentation]:
    """Every examination begins by identifying the eyes."""
    if not (own := [i for i, each in enumerate(shown) if each.target.purpose in purposes]):
        return []
    first = max((i for i in range(own[-1]) if shown[i].target.purpose == IDENTIFY), default=own[0])
    while first and shown[first - 1].target.purpose == IDENTIFY:
        first -= 1
    return shown[first : own[-1] + 1]


def from_cameras(
    cameras: dict[int, Filmed],
    shown: list[Presentation],
    calibration: Calibration,
    sides_checked: bool,
) -> EyeTraces:
    origin_s = min(camera.seen.times_s[0] for camera in cameras.values())
    owners = {camera: _winking_eye(filmed.seen, shown) for camera, filmed in cameras.items()}
    known = {camera: eye for camera, eye in owners.items() if eye is not None}
    swaps = {camera != eye for camera, eye in known.items()}
    swapped, notes = swaps == {True}, []
    if swapped:
        notes.append("The cameras are swapped. That is allowed for here, but correct the rig.")
    if posed := [each for each in shown if each.target.purpose != IDENTIFY]:
        start_s, end_s = posed[0].start_s, min(posed[-1].end_s, posed[-1].start_s + 60)
        cameras = {
            eye: each._replace(
                seen=each.seen.take((each.seen.times_s >= start_s) & (each.seen.times_s < end_s))
            )
            for eye, each in cameras.items()
        }
    times_s = max((camera.seen.times_s for camera in cameras.values()), key=len)
    if len(times_s) < 2:
        raise InputError("no samples came while the targets were shown; check the cameras")
    eyes, directed = {}, True
    for camera, filmed in cameras.items():
        eye = camera ^ swapped
        turned = _turned(
            filmed,
            [each for each in posed if each.target.covered != eye],
            calibration.eyes.get(camera),
        )
        eyes[eye] = resampled(filmed.seen.times_s, turned.degrees, times_s)
        directed &= turned.faces_right_way or sides_checked
        if turned.problem:
            notes.append(f"The {EYES[eye]} eye's degrees are rough: {turned.problem}.")
    identified = len(swaps) == 1 or (sides_checked and not swaps)
    unknown = [UNKNOWN_EYE] * (not identified) + [UNKNOWN_DIRECTION] * (not directed)
    return EyeTraces(
        "",
        times_s - origin_s,
        dict(sorted(eyes.items())),
        _target_x(times_s, posed),
        [Presentation(target, start - origin_s, end - origin_s) for target, start, end in posed],
        unconfirmed=" or ".join(unknown) or None,
        notes=tuple(notes),
        aligned=False,
        unevenness=IRIS_UNEVENNESS
        if any(c.intrinsics.face for c in cameras.values())
        else PUPIL_UNEVENNESS,
    )


def _winking_eye(seen: Observations, shown: list[Presentation]) -> int | None:
    """The eye whose closing, and only whose, took this camera's pupil away."""
    shares = {}
    for target, start_s, end_s in shown:
        during = (seen.times_s > start_s + WINK_SETTLES_S) & (seen.times_s < end_s)
        if target.closed and target.covered is not None and during.any():
            shares[target.covered] = np.isfinite(seen.ellipses[during, 0]).mean()
    shut = (eye for eye, share in shares.items() if share < SHUT_BELOW)
    return next((eye for eye in shut if shares.get(1 - eye, 0) > OPEN_ABOVE), None)


def _axes(filmed: Filmed) -> tuple[Floats, str | None]:
    seen = filmed.seen
    fit = fit_eyeball(seen.clear().spread_out(), filmed.intrinsics)
    if fit and not fit.problem:
        return poses(fit.eyeball, seen.ellipses)[:, AXIS], None
    if not len(found := seen.ellipses[np.isfinite(seen.ellipses[:, 0])]):
        return np.full((len(seen.times_s), 3), np.nan), None
    # An eye that hardly moves cannot be modelled, yet that is just what has to be reported.
    middle = np.median(found, axis=0)
    sines = (seen.ellipses[:, :2] - middle[:2]) / middle[2] * USUAL_PUPIL_MM / PUPIL_ARM_MM
    depth = -np.sqrt((1 - (sines**2).sum(axis=1)).clip(0.01))
    return np.column_stack(
        [sines, depth]
    ), "its model could not be fitted, so its pupil gives the scale"


def _turned(filmed: Filmed, shown: list[Presentation], calibrated: EyeModel | None) -> Turned:
    (axes, problem), times_s = _axes(filmed), filmed.seen.times_s
    if not (found := np.isfinite(axes[:, 0])).any():
        return Turned(axes[:, :2], True, None)
    holds = []
    for target, start_s, end_s in shown:
        rows = settled(times_s, Reference("", 0, 0, start_s, end_s))
        if target.to_x_deg is None and found[rows].any():
            holds.append([*np.nanmedian(axes[rows], axis=0), target.x_deg, target.y_deg])
    held, wanted = np.hsplit(np.reshape(holds, (-1, 5)), [3])
    frame = mapping.upright_frame(np.median(axes[found], axis=0), filmed.roll_deg)
    followed = False
    if len(holds) >= 4 and np.ptp(wanted[:, 0]) > 0:
        aimed = mapping.frame_from_targets(held, wanted)
        x_deg = mapping.degrees_of(held, aimed)[:, 0]
        followed = np.ptp(x_deg) > 3 and np.corrcoef(x_deg, wanted[:, 0])[0, 1] > FOLLOWS
    if followed:
        frame = aimed
    elif calibrated and not problem:
        frame, followed = calibrated.frame, True
    degrees, zero = mapping.degrees_of(axes, frame), np.zeros(2)
    if (ahead := abs(wanted).max(axis=1) < 1).any():
        zero = np.median(mapping.degrees_of(held[ahead], frame), axis=0)
    elif calibrated:
        theirs = calibrated.degrees(filmed.seen.ellipses)
        nearest = np.argsort(np.hypot(*np.where(found, theirs.T, np.nan)))[:20]
        zero = np.nan_to_num(np.median((degrees - theirs)[nearest], axis=0))
    return Turned(degrees - zero, bool(followed), problem)


def _target_x(times_s: Floats, shown: list[Presentation]) -> Floats | None:
    if not shown or any(each.target.name.startswith(PEN) for each in shown):
        return None
    target_x = np.full(len(times_s), np.nan)
    for target, start_s, end_s in shown:
        during = slice(*np.searchsorted(times_s, [start_s, end_s]))
        ends = target.x_deg, target.x_after(math.inf)
        target_x[during] = np.interp(times_s[during] - start_s, (0, target.seconds), ends)
    return target_x

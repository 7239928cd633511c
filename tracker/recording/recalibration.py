"""Working a recording's gaze out again with a saved calibration."""

from dataclasses import replace

import numpy as np

from calibration.eyeball import PUPIL_ARM_MM
from calibration.model import EyeModel
from calibration.stored import Calibration
from firmware_config.screen import EYE_CENTRES_MM, NO_SCREEN, Screen
from tracker.core.arrays import Floats, Records
from tracker.core.errors import InputError
from tracker.core.eyes import BOTH_EYES, EYES, LEFT, RIGHT
from tracker.core.gaze import PAIRED_WITHIN
from tracker.gaze.stored_pupils import GazeTrace, gaze_of
from tracker.recording.columns import GAZE_COLUMNS, PUPIL_3D_COLUMNS, axes
from tracker.recording.movements import from_between
from tracker.recording.reader import Entry
from tracker.recording.tables import Recording
from tracker.stream.messages import notification
from tracker.stream.topics import CALIBRATION_CHANGED


def recalibrated(recording: Recording, calibration: Calibration) -> Recording:
    """An eye that the calibration leaves out keeps the gaze that it had."""
    if calibration.subject and recording.subject and calibration.subject != recording.subject:
        raise InputError(
            f"{recording.path} is of {recording.subject}, but the calibration is of "
            f"{calibration.subject}; choose that subject's own"
        )
    if not (eyes := sorted(calibration.eyes.keys() & set(recording.eyes))):
        raise InputError(f"{recording.path} holds none of the eyes that were calibrated")
    screen = recording.screen or NO_SCREEN
    gaze = {eye: recording.gaze[recording.gaze["eye"] == eye] for eye in (RIGHT, LEFT)}
    pupils_3d = [recording.pupils_3d[~np.isin(recording.pupils_3d["eye"], eyes)]]
    for eye in eyes:
        model, intrinsics = calibration.eyes[eye], recording.intrinsics(eye)
        if recording.pictures.get(eye, model.eyeball.picture) != model.eyeball.picture:
            raise InputError(
                f"{recording.path}: the {EYES[eye]} eye was calibrated at another size"
            )
        steadied = not np.isnan(recording.slips).all()
        trace = gaze_of(recording.observations(eye), intrinsics, model, steadied)
        pupils = recording.pupils[recording.pupils["eye"] == eye]
        gaze[eye] = _aimed(
            _like(pupils, GAZE_COLUMNS),
            trace.degrees,
            screen,
            EYE_CENTRES_MM[eye][0] * model.vergent,
        )
        gaze[eye]["calibrated"] = True
        pupils_3d.append(_pupils_3d(pupils, trace, model, recording.slips_of(eye)))
    every = np.concatenate([*gaze.values(), _both_eyes(gaze[RIGHT], gaze[LEFT], screen)])
    note = notification(CALIBRATION_CHANGED, calibration=calibration.to_dict())
    return replace(
        recording,
        gaze=every[np.argsort(every["capture_ns"], kind="stable")],
        pupils_3d=np.concatenate(pupils_3d),
        messages=[*recording.messages, Entry(note["topic"], note, 0)],
    )


def _like(samples: Records, columns: list[tuple[str, str]]) -> Records:
    """A table of `columns`, with those that `samples` has filled in."""
    table = np.zeros(len(samples), columns)
    for name in dict(columns).keys() & set(samples.dtype.names or ()):
        table[name] = samples[name]
    return table


def _aimed(gaze: Records, degrees: Floats, screen: Screen, from_mm: float = 0.0) -> Records:
    gaze["valid"] = np.isfinite(degrees[:, 0])
    gaze["confidence"] *= gaze["valid"]
    gaze["x_deg"], gaze["y_deg"] = degrees.T
    places = np.reshape([screen.place(x, y, from_mm) for x, y in degrees.tolist()], (-1, 2))
    gaze["norm_x"], gaze["norm_y"] = places.T
    gaze["point_x"], gaze["point_y"], gaze["point_z"] = screen.point_mm(*places.T)
    return gaze


def _pupils_3d(pupils: Records, trace: GazeTrace, model: EyeModel, slips: Floats) -> Records:
    table, eye = _like(pupils, PUPIL_3D_COLUMNS), model.eyeball
    middle, (x, y, z) = complex(eye.middle_x, eye.middle_y), trace.centres_mm.T
    zooms = slips[:, 2] * np.exp(1j * np.radians(slips[:, 3]))
    seen_at = zooms * (middle + (x + 1j * y) * eye.focal_px / z) + slips[:, :2] @ (1, 1j)
    px_per_mm = slips[:, 2] * eye.focal_px / z / eye.size
    sphere = np.array([(seen_at - middle).real, (seen_at - middle).imag, 0 * z + eye.focal_px])
    for name, column in zip(
        axes("sphere", "normal"), [*sphere / px_per_mm, *trace.axes.T], strict=True
    ):
        table[name] = column
    table["diameter_mm"], table["sphere_radius"] = trace.diameter_mm, eye.size * PUPIL_ARM_MM
    table["model_confidence"] = max(1 - model.scale_error, 0)
    table["projected_x"], table["projected_y"] = seen_at.real, seen_at.imag
    table["projected_size"] = 2 * px_per_mm * table["sphere_radius"]
    return table[np.isfinite(trace.diameter_mm)]


def _both_eyes(right: Records, left: Records, screen: Screen) -> Records:
    """Paired and averaged as they are live."""
    if min(len(right), len(left)) < 2:
        return right[:0]
    right_ns, left_ns = right["capture_ns"], left["capture_ns"]
    period_ns = max(np.median(np.diff(right_ns)), np.median(np.diff(left_ns)))
    nearest = np.searchsorted(left_ns[:-1] + np.diff(left_ns) // 2, right_ns)
    close = np.flatnonzero(abs(left_ns[nearest] - right_ns) <= PAIRED_WITHIN * period_ns)
    fellows, once = np.unique(nearest[close], return_index=True)
    pairs = np.stack([right[close[once]], left[fellows]])
    both = pairs[pairs["capture_ns"].argmax(axis=0), np.arange(len(once))]
    both["eye"], both["seq"] = BOTH_EYES, np.arange(len(both))
    both["timestamp"], both["calibrated"] = pairs["timestamp"].mean(0), pairs["calibrated"].any(0)
    used = pairs["valid"] & (pairs["calibrated"] == both["calibrated"])
    counts = np.where(used.any(axis=0), used.sum(axis=0), np.nan)
    x, y, confidence = (
        np.where(used, values, 0).sum(axis=0) / counts
        for values in (*from_between(pairs), pairs["confidence"])
    )
    both["confidence"] = np.nan_to_num(confidence)
    return _aimed(both, np.column_stack([x, y]), screen)

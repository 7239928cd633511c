"""Working a recording's gaze out again with a saved calibration."""

from dataclasses import replace

import numpy as np

from calibration.eyeball import PUPIL_ARM_MM
from calibration.stored import Calibration
from firmware_config.screen import NO_SCREEN, Screen
from tracker.core.arrays import Floats, Records
from tracker.core.errors import InputError
from tracker.core.eyes import BOTH_EYES, EYES, LEFT, RIGHT
from tracker.core.gaze import PAIRED_WITHIN
from tracker.gaze.stored_pupils import GazeTrace, gaze_of
from tracker.recording.columns import GAZE_COLUMNS, PUPIL_3D_COLUMNS, axes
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
        trace = gaze_of(recording.observations(eye), intrinsics, model)
        pupils = recording.pupils[recording.pupils["eye"] == eye]
        gaze[eye] = _aimed(_like(pupils, GAZE_COLUMNS), trace.degrees, screen)
        gaze[eye]["calibrated"] = True
        pupils_3d.append(_pupils_3d(pupils, trace, model.eyeball.picture, model.scale_error))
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


def _aimed(gaze: Records, degrees: Floats, screen: Screen) -> Records:
    gaze["valid"] = np.isfinite(degrees[:, 0])
    gaze["confidence"] *= gaze["valid"]
    gaze["x_deg"], gaze["y_deg"] = degrees.T
    places = np.reshape([screen.place(*each) for each in degrees.tolist()], (-1, 2))
    gaze["norm_x"], gaze["norm_y"] = places.T
    gaze["point_x"], gaze["point_y"], gaze["point_z"] = screen.point_mm(*places.T)
    return gaze


def _pupils_3d(
    pupils: Records, trace: GazeTrace, picture: tuple[int, int], scale_error: float
) -> Records:
    table = _like(pupils, PUPIL_3D_COLUMNS)
    for names, values in ((axes("sphere"), trace.centres_mm), (axes("normal"), trace.axes)):
        for name, column in zip(names, values.T, strict=True):
            table[name] = column
    table["diameter_mm"], table["sphere_radius"] = trace.diameter_mm, PUPIL_ARM_MM
    table["model_confidence"] = max(1 - scale_error, 0)
    table["projected_x"] = (picture[0] - 1) / 2 + trace.px_per_mm * table["sphere_x"]
    table["projected_y"] = (picture[1] - 1) / 2 + trace.px_per_mm * table["sphere_y"]
    table["projected_size"] = 2 * trace.px_per_mm * PUPIL_ARM_MM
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
        np.where(used, pairs[name], 0).sum(axis=0) / counts
        for name in ("x_deg", "y_deg", "confidence")
    )
    both["confidence"] = np.nan_to_num(confidence)
    return _aimed(both, np.column_stack([x, y]), screen)

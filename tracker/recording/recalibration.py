"""Working a recording's gaze out again with a saved calibration."""

from dataclasses import replace

import numpy as np

from calibration.eyeball import PUPIL_ARM_MM
from calibration.model import EyeModel
from calibration.stored import Calibration
from firmware_config.screen import EYE_CENTRES_MM, NO_SCREEN
from tracker.core.arrays import Floats, Records
from tracker.core.errors import InputError
from tracker.core.eyes import EYES, LEFT, RIGHT
from tracker.gaze.stored_pupils import GazeTrace, gaze_of
from tracker.recording.columns import GAZE_COLUMNS, PUPIL_3D_COLUMNS, axes
from tracker.recording.gaze_tables import aimed, both_eyes, table_like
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
    if recording.pupils["valid"].any() and not recording.pictures:
        raise InputError(f"{recording.path} holds no pupils to calibrate; leave out --calibration")
    if not (eyes := sorted(calibration.eyes.keys() & set(recording.eyes))):
        raise InputError(f"{recording.path} holds none of the eyes that were calibrated")
    if any(model.centre_mm for model in calibration.eyes.values()):
        raise InputError("that calibration is a scene camera's; apply it with `gazed process`")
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
        gaze[eye] = aimed(
            table_like(pupils, GAZE_COLUMNS),
            trace.degrees,
            screen,
            EYE_CENTRES_MM[eye][0] * model.vergent,
        )
        gaze[eye]["calibrated"] = True
        pupils_3d.append(_pupils_3d(pupils, trace, model, recording.slips_of(eye)))
    every = np.concatenate([*gaze.values(), both_eyes(gaze[RIGHT], gaze[LEFT], screen)])
    note = notification(CALIBRATION_CHANGED, calibration=calibration.to_dict())
    return replace(
        recording,
        gaze=every[np.argsort(every["capture_ns"], kind="stable")],
        pupils_3d=np.concatenate(pupils_3d),
        messages=[*recording.messages, Entry(note["topic"], note, 0)],
    )


def _pupils_3d(pupils: Records, trace: GazeTrace, model: EyeModel, slips: Floats) -> Records:
    table, eye = table_like(pupils, PUPIL_3D_COLUMNS), model.eyeball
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

"""From a video of a face to each eye's rotation in degrees."""

from collections.abc import Iterable

import numpy as np

from calibration.observations import IRIS_ARM_MM
from tracker.core.arrays import Floats
from tracker.core.errors import InputError
from tracker.core.eyes import EYES
from tracker.faces.drawing import eyes_strip
from tracker.faces.eyes import IRIS_MM, USUAL_OFFSETS_MM, Face
from tracker.faces.following import FaceFrame
from tracker.traces.traces import EyeTrace, Portrait, Traces

STEEPEST_SINE, POORER = 0.85, 0.55


def _row(face: Face) -> Floats:
    """For each eye: x, y and width in eye distances, which a zoom leaves alone; and support."""
    table = np.column_stack(
        [face.offsets, [(2 * e.limbus.radius, e.limbus.support) for e in face.eyes]]
    )
    table[:, :3] /= np.hypot(*face.between)
    table[[not eye.visible for eye in face.eyes]] = np.nan
    return table


def from_face_frames(name: str, face_frames: Iterable[FaceFrame], mirrored: bool) -> Traces:
    times, rows, strip = [-np.inf], [], None
    for image, time_s, face, _ in face_frames:
        if strip is None and image is not None and face and all(e.visible for e in face.eyes):
            strip = eyes_strip(image, face, None)
        if time_s is not None and time_s > times[-1]:
            times.append(time_s)
            rows.append(_row(face) if face else np.full((2, 4), np.nan))
    if len(rows) < 2:
        raise InputError(f"{name} has no timed frames; movement shows only in a video")
    offsets, widths, support = np.split(np.array(rows), [2, 3], axis=2)
    if (seen := np.isfinite(support)).any():
        # A lid that is on its way shows only as an edge that is poorer than usual.
        offsets = np.where(support > POORER * np.median(support[seen]), offsets, np.nan)
        offsets *= IRIS_MM / np.median(widths[seen])
    turned_mm = offsets - USUAL_OFFSETS_MM
    # The subject's right is the picture's left, and up is towards its top.
    sines = (-turned_mm / IRIS_ARM_MM).clip(-STEEPEST_SINE, STEEPEST_SINE)
    degrees = np.degrees(np.arcsin(sines[:, ::-1] * (-1, 1) if mirrored else sines))
    taken = "mirrored" if mirrored else "not mirrored; if it is, left and right are swapped"
    times_s = np.array(times[1:]) - times[1]
    return Traces(
        name,
        {eye: EyeTrace.of(times_s, degrees[:, eye]) for eye in (0, 1)},
        notes=(f"The video was taken to be {taken}.",),
        shared_zero=False,
        one_camera=True,
        from_iris=True,
        portrait=None if strip is None else Portrait(strip, list(EYES[::-1] if mirrored else EYES)),
    )

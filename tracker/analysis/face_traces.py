"""From a video of a face to each eye's rotation in degrees."""

from collections.abc import Iterable

import numpy as np

from calibration.sightings import IRIS_ARM_MM
from tracker.analysis.eye_traces import EyeTraces
from tracker.errors import InputError
from tracker.faces.eyes import IRIS_MM, USUAL_OFFSETS_MM
from tracker.faces.following import Sighting

STEEPEST_SINE = 0.85


def from_sightings(name: str, sightings: Iterable[Sighting], mirrored: bool) -> EyeTraces:
    times, offsets, irises = [-np.inf], [], []
    for _, time_s, face, _ in sightings:
        if time_s is None or time_s <= times[-1]:
            continue
        times.append(time_s)
        offsets.append(np.full((2, 2), np.nan))
        if face:
            # In eye distances, which a zoom or a step back does not change.
            distance, seen = np.hypot(*face.between), [eye.visible for eye in face.eyes]
            offsets[-1][seen] = face.offsets[seen] / distance
            irises += [2 * eye.limbus.radius / distance for eye in face.eyes if eye.visible]
    if len(offsets) < 2:
        raise InputError(f"{name} has no timed frames; a palsy shows only in a video")
    turned_mm = np.array(offsets) * IRIS_MM / np.median(irises or [1]) - USUAL_OFFSETS_MM
    # The subject's right is the picture's left, and up is towards its top.
    sines = (-turned_mm / IRIS_ARM_MM).clip(-STEEPEST_SINE, STEEPEST_SINE)
    degrees = np.degrees(np.arcsin(sines[:, ::-1] * (-1, 1) if mirrored else sines))
    taken = "mirrored" if mirrored else "not mirrored; if it is, left and right are swapped"
    return EyeTraces(
        name,
        np.array(times[1:]) - times[1],
        {eye: degrees[:, eye] for eye in (0, 1)},
        notes=(f"The video was taken to be {taken}.",),
        aligned=False,
    )

"""The angle between the eyes in an ordinary picture of a face."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from calibration.observations import IRIS_ARM_MM
from tracker.analysis.verdicts import INCONCLUSIVE, NONE, Result, deviation
from tracker.core.arrays import Bytes, Floats
from tracker.core.eyes import EYES
from tracker.faces import reflections
from tracker.faces.drawing import eyes_jpeg
from tracker.faces.eyes import IRIS_MM, USUAL_OFFSETS_MM, Face
from tracker.faces.following import Sighting

PD_PER_MM = 21.5  # of the reflection's shift across the iris
USUAL_SHIFT_MM = np.array([-1.1, 0.0])  # angle kappa puts both reflections towards the nose
# Straight eyes scatter by about 6 PD on the reflections, and 13 on the corners.
CLEAR_PD, SURE_PD, SURE_BY_CORNERS_PD = (13.5, 10.0), (15.0, 12.0), (36.0, 12.0)
SIMOES_IRIS_MM, SIMOES_PD_PER_MM = 11.0, 15.0
SMALLEST_IRIS_PX, MOST_UNEQUAL, FURTHEST_ASIDE_MM = 14.0, 1.15, 4.5
MOST_FRAMES = 40
RETAKE = (
    "take it again from the front, a metre away with the flash on, and both eyes on the intrinsics"
)


class Measured(NamedTuple):
    """Deviations are horizontal and vertical. Positive is inwards, or eye 0 higher."""

    face: Face
    by_corners_pd: Floats
    by_reflections_pd: Floats | None
    spots: Floats | None
    problem: str | None
    jpeg: bytes


def _problem(face: Face, turned_mm: Floats) -> str | None:
    if not all(eye.visible for eye in face.eyes):
        return "an eye is shut, hidden or blurred"
    if face.iris_px < SMALLEST_IRIS_PX:
        return f"the irises are {face.iris_px:.0f} px wide, and {SMALLEST_IRIS_PX:.0f} are needed"
    small, large = sorted(eye.limbus.radius for eye in face.eyes)
    if large > MOST_UNEQUAL * small:
        return "the edge of an iris is not clear"
    if abs(turned_mm[:, 0].mean()) > FURTHEST_ASIDE_MM:
        return "both eyes are turned far to the side"
    return None


def measure(image: Bytes, face: Face) -> Measured:
    # Each network places the corners badly in its own way.
    face = face._replace(corners=(face.corners + [eye.outline.corners for eye in face.eyes]) / 2)
    turned_mm = face.offsets * IRIS_MM / face.iris_px - USUAL_OFFSETS_MM
    by_corners = 100 * (turned_mm[0] - turned_mm[1]) * (1, -1) / IRIS_ARM_MM
    problem, by_reflections, spots = _problem(face, turned_mm), None, None
    if not problem and (found := reflections.find(image, face)):
        by_reflections, spots = (
            PD_PER_MM * (found.shift_mm - USUAL_SHIFT_MM) * (1, -1),
            found.places,
        )
    return Measured(face, by_corners, by_reflections, spots, problem, eyes_jpeg(image, face, spots))


def typical(
    sightings: Iterable[Sighting], from_s: float | None, to_s: float | None
) -> Measured | None:
    """Of a video's frames, the middle one of those that measure best."""
    frames, step = list[Measured](), 1
    start_s, end_s = from_s or 0.0, math.inf if to_s is None else to_s
    for index, (image, time_s, face, _) in enumerate(sightings):
        if image is not None and face and index % step == 0 and start_s <= (time_s or 0) <= end_s:
            frames.append(measure(image, face))
        if len(frames) > MOST_FRAMES:
            frames, step = frames[::2], 2 * step
    lit = {i: m.by_reflections_pd for i, m in enumerate(frames) if m.by_reflections_pd is not None}
    usable = {i: m.by_corners_pd for i, m in enumerate(frames) if not m.problem}
    if not (values := lit if 3 * len(lit) > len(usable) else usable):
        return frames[0] if frames else None
    middle = np.median(list(values.values()), axis=0)
    return frames[min(values, key=lambda index: math.dist(values[index], middle))]


def _judged(measured: Measured) -> tuple[str, str]:
    if measured.problem:
        return INCONCLUSIVE, f"{measured.problem}; {RETAKE}"
    if (by_reflections := measured.by_reflections_pd) is None:
        if (finding := deviation(measured.by_corners_pd, SURE_BY_CORNERS_PD)) == NONE:
            return (
                INCONCLUSIVE,
                f"no reflection shows in both eyes to rule a squint out; {RETAKE}",
            )
        return finding, "no reflection shows, but the irises lie far from their usual places"
    size = f"the corneal reflections put the eyes {math.hypot(*by_reflections):.0f} PD apart"
    if deviation(by_reflections, CLEAR_PD) == NONE:
        if (
            deviation(measured.by_corners_pd, SURE_BY_CORNERS_PD) == "vertical"
        ):  # a lid hides an edge
            return INCONCLUSIVE, f"{size}, but one iris lies lower than the other; do a cover test"
        return NONE, f"{size}, which is within the scatter of straight eyes"
    if (finding := deviation(by_reflections, SURE_PD)) == NONE:
        return INCONCLUSIVE, f"{size}, which is borderline for a photo; do a cover test"
    return finding, size


def analyse(name: str, measured: Measured, mirrored: bool) -> Result:
    def signed(pd: Floats | None) -> dict[str, float | None]:
        values = (
            (None, None)
            if pd is None or measured.problem
            else (pd * (1, -1 if mirrored else 1)).tolist()
        )
        return dict(zip(("horizontal_pd", "vertical_pd"), values, strict=True))

    face, sides = measured.face, EYES[::-1] if mirrored else EYES
    (finding, reason), lit = _judged(measured), measured.by_reflections_pd is not None
    inwards = face.offsets[:, 0] * (1, -1) * SIMOES_IRIS_MM / face.iris_px * SIMOES_PD_PER_MM
    eyes = {
        side: {
            "iris": face.eyes[eye].limbus.centre.tolist(),
            "corners": face.corners[eye].tolist(),
            "reflection": None if measured.spots is None else measured.spots[eye].tolist(),
            "simoes_pd": float(inwards[eye]),
        }
        for eye, side in enumerate(sides)
    }
    return {
        "input": name,
        "subject": "",
        "finding": finding,
        "reason": reason,
        **signed(measured.by_reflections_pd if lit else measured.by_corners_pd),
        "method": None if measured.problem else "reflections" if lit else "corners",
        "by_corners": signed(measured.by_corners_pd),
        "eyes": eyes,
        "quality": {"iris_px": face.iris_px},
        "notes": [f"A picture cannot show a latent deviation, or one under {SURE_PD[0]:.0f} PD."],
    }

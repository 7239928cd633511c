"""The angle between the eyes in an ordinary picture of a face."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from calibration.observations import IRIS_ARM_MM
from tracker.core.arrays import Bytes, Floats
from tracker.core.errors import InputError
from tracker.core.eyes import EYES
from tracker.exams.registry import Stretch
from tracker.exams.results import INCONCLUSIVE, NONE
from tracker.exams.strabismus.results import Alignment, Deviation, deviation, further_off, named
from tracker.faces import files, reflections
from tracker.faces.drawing import eyes_strip, named_eyes_jpeg
from tracker.faces.eyes import IRIS_MM, USUAL_OFFSETS_MM, Face
from tracker.faces.following import FaceFrame
from tracker.traces.options import Reading

PD_PER_MM = 21.5  # of the reflection's shift across the iris
USUAL_SHIFT_MM = np.array([-1.1, 0.0])  # angle kappa puts both reflections towards the nose
# Horizontal and vertical. Straight eyes scatter by 6 and 2.4 PD on the reflections, and by 13 and
# 3.3 on the corners. A squint is named only from over three times that.
CLEAR_PD = (13.5, 10.0)
SURE_PD = (20.0, 12.0)
SURE_BY_CORNERS_PD = (42.0, 12.0)
# A lid hides the edge of an iris that is turned up or down, which is then placed badly. Two things
# show that. These are their spreads between the two eyes of straight-eyed people.
REFLECTION_HEIGHTS_MM, EDGE_SHARES = 0.36, 0.05
UNEVEN = (4.4, 3.6)  # their sum and their difference, in spreads; no volunteer's is more
SIMOES_IRIS_MM, SIMOES_PD_PER_MM = 11.0, 15.0
SMALLEST_IRIS_PX, MOST_UNEQUAL, FURTHEST_ASIDE_MM = 14.0, 1.15, 4.5
MOST_FRAMES = 40
LID_IN_THE_WAY = (
    "a lid hides more of one iris than of the other, so their heights could not be measured; "
    "do a cover test"
)
RETAKE = "take it again from the front, a metre away with the flash on, and both eyes on the lens"


class PhotoEye(Struct):
    iris: list[float]
    corners: list[list[float]]
    reflection: list[float] | None
    simoes_pd: float


class PhotoQuality(Struct):
    iris_px: float


class PhotoResult(Alignment, kw_only=True):
    method: str | None  # "reflections" or "corners"
    by_corners: Deviation
    eyes: dict[str, PhotoEye]
    quality: PhotoQuality


class Measured(NamedTuple):
    """Deviations are horizontal and vertical. Positive is inwards, or eye 0 higher."""

    face: Face
    by_corners_pd: Floats
    by_reflections_pd: Floats | None
    spots: Floats | None
    problem: str | None
    strip: Bytes  # the eyes, with their measured points
    turned_mm: Floats  # each iris, from its usual place between its corners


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
    return Measured(
        face, by_corners, by_reflections, spots, problem, eyes_strip(image, face, spots), turned_mm
    )


def typical(
    face_frames: Iterable[FaceFrame], from_s: float | None, to_s: float | None
) -> Measured | None:
    """Of a video's frames, the middle one of those that measure best."""
    frames, step = list[Measured](), 1
    start_s, end_s = from_s or 0.0, math.inf if to_s is None else to_s
    for index, (image, time_s, face, _) in enumerate(face_frames):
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


def _unevenness(measured: Measured) -> tuple[float, float]:
    """How much higher eye 0's reflection is, and how much more of its edge shows, in spreads."""
    face, (right, left) = measured.face, measured.face.eyes
    if measured.spots is None:
        return 0.0, 0.0
    depths_mm = (
        face.upright(measured.spots - face.corners.mean(axis=1))[:, 1] * IRIS_MM / face.iris_px
    )
    edges = (right.limbus.support - left.limbus.support) / EDGE_SHARES
    return float(depths_mm[1] - depths_mm[0]) / REFLECTION_HEIGHTS_MM, edges


def _height_is_known(measured: Measured) -> bool:
    """Whether the reflections can be believed, though a lid may hide an edge."""
    higher, edges = _unevenness(measured)
    inwards_pd, up_pd = np.asarray(measured.by_reflections_pd)
    turned_down, turned_up = abs(higher + edges) > UNEVEN[0], abs(higher - edges) > UNEVEN[1]
    # An eye that is turned far in or out loses some of its edge too.
    level = abs(higher) < (3 if abs(inwards_pd) >= SURE_PD[0] else 1)
    agrees = up_pd * np.sign(higher) >= SURE_PD[1]
    return bool(level or agrees or not (turned_down or turned_up))


def _judged(measured: Measured) -> tuple[str, str]:
    if measured.problem:
        return INCONCLUSIVE, f"{measured.problem}; {RETAKE}"
    if (by_reflections := measured.by_reflections_pd) is None:
        if (finding := named(measured.by_corners_pd, SURE_BY_CORNERS_PD)) == NONE:
            return (
                INCONCLUSIVE,
                f"no reflection shows in both eyes to rule a squint out; {RETAKE}",
            )
        return finding, "no reflection shows, but the irises lie far from their usual places"
    size = f"the corneal reflections put the eyes {math.hypot(*by_reflections):.0f} PD apart"
    if not _height_is_known(measured):
        if abs(measured.by_corners_pd[1]) >= SURE_BY_CORNERS_PD[1]:
            return "vertical", "one iris and its reflection lie lower between their corners"
        return INCONCLUSIVE, LID_IN_THE_WAY
    if named(by_reflections, CLEAR_PD) == NONE:
        if named(measured.by_corners_pd, SURE_BY_CORNERS_PD) == "vertical":  # a lid hides an edge
            return INCONCLUSIVE, f"{size}, but one iris lies lower than the other; do a cover test"
        return NONE, f"{size}, which is within the scatter of straight eyes"
    if (finding := named(by_reflections, SURE_PD)) == NONE:
        return INCONCLUSIVE, f"{size}, which is borderline for a photo; do a cover test"
    return finding, size


def _turned_eye(measured: Measured, sides: tuple[str, ...]) -> str | None:
    """The other is taken to look at the lens, so its iris is in its usual place."""
    side = further_off(measured.turned_mm, measured.turned_mm[1] - measured.turned_mm[0])
    return side and sides[EYES.index(side)]


def analyse(name: str, measured: Measured, mirrored: bool) -> PhotoResult:
    def signed(pd: Floats | None) -> Deviation:
        return (
            Deviation()
            if pd is None or measured.problem
            else deviation(pd * (1, -1 if mirrored else 1))
        )

    face, sides = measured.face, EYES[::-1] if mirrored else EYES
    finding, reason = _judged(measured)
    lit = measured.by_reflections_pd is not None and _height_is_known(measured)
    inwards = face.offsets[:, 0] * (1, -1) * SIMOES_IRIS_MM / face.iris_px * SIMOES_PD_PER_MM
    eyes = {
        side: PhotoEye(
            face.eyes[eye].limbus.centre.tolist(),
            face.corners[eye].tolist(),
            None if measured.spots is None else measured.spots[eye].tolist(),
            float(inwards[eye]),
        )
        for eye, side in enumerate(sides)
    }
    best = signed(measured.by_reflections_pd if lit else measured.by_corners_pd)
    return PhotoResult(
        input=name,
        subject="",
        finding=finding,
        reason=reason,
        horizontal_pd=best.horizontal_pd,
        vertical_pd=None if reason == LID_IN_THE_WAY else best.vertical_pd,
        deviating_eye=None if finding in (NONE, INCONCLUSIVE) else _turned_eye(measured, sides),
        method=None if measured.problem else "reflections" if lit else "corners",
        by_corners=signed(measured.by_corners_pd),
        eyes=eyes,
        quality=PhotoQuality(face.iris_px),
        notes=[f"A picture cannot show a latent deviation, or one under {SURE_PD[0]:.0f} PD."],
    )


def from_picture(path: Path, how: Reading, stretch: Stretch) -> tuple[PhotoResult, bytes]:
    """A photo's result, or that of a video's most typical frame; and the eyes, drawn on."""
    if not (
        measured := typical(files.face_frames(files.opened(path), overlay=how.overlay), *stretch)
    ):
        raise InputError(f"{path} shows no face in that stretch; choose another")
    result = analyse(str(path), measured, how.mirrored)
    return result, named_eyes_jpeg(measured.strip, list(result.eyes), result.deviating_eye)

"""The light's reflection in each cornea, relative to its iris."""

from typing import NamedTuple

import cv2
import numpy as np

from tracker.core.arrays import Bytes, Floats, Matrix
from tracker.faces.eyes import IRIS_MM, Eye, Face
from tracker.faces.patches import Patch, unit

SIZE, RADIUS, REACH = 81, 32, 24  # the cut, the iris in it, and the furthest shift: 4.4 mm
INSIDE = 0.85  # of the radius; further out, the white of the eye would pass for a reflection
LEAST_BRIGHTER, LEAST_ALIKE = 30.0, 0.7
_WIDER_THAN_A_SPOT = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (17, 17))


class Reflections(NamedTuple):
    places: Floats  # of one light in each eye, in the picture
    shift_mm: Floats  # from eye 0's iris to eye 1's: x towards eye 1, y towards the chin


def _spots(image: Bytes, eye: Eye, patch: Patch) -> Floats:
    spots = cv2.morphologyEx(patch.grey(image, SIZE), cv2.MORPH_TOPHAT, _WIDER_THAN_A_SPOT)
    x, y = np.ogrid[:SIZE, :SIZE]
    inside = np.hypot(x - SIZE // 2, y - SIZE // 2) < INSIDE * RADIUS
    # The wet rim of the lower lid glistens too.
    above_lid = patch.located(eye.outline.lids, SIZE)[:9, 1].max() - RADIUS / 4
    spots = spots * (inside & (x < above_lid))
    return cv2.GaussianBlur((spots - 0.2 * spots.max()).clip(0), (0, 0), 1.0)


def _peak(values: Matrix) -> Floats:
    x, y = cv2.minMaxLoc(values)[3]
    near = cv2.getRectSubPix(values, (5, 5), (x, y))
    crest = (near - np.median(near)).clip(0) + 1e-9
    return np.array(
        [
            x + crest.sum(axis=0) @ range(-2, 3) / crest.sum(),
            y + crest.sum(axis=1) @ range(-2, 3) / crest.sum(),
        ]
    )


def find(image: Bytes, face: Face) -> Reflections | None:
    """Both corneas mirror the same lights, so the whole pattern is matched, whatever it is."""
    across = unit(face.between) * face.iris_px / 2 * SIZE / RADIUS
    patches = [Patch(eye.limbus.centre, across) for eye in face.eyes]
    right, left = (_spots(image, *pair) for pair in zip(face.eyes, patches, strict=True))
    if min(right.max(), left.max()) < LEAST_BRIGHTER:
        return None
    alike = cv2.matchTemplate(np.pad(left, REACH), right, cv2.TM_CCORR)
    if alike.max() < LEAST_ALIKE * np.linalg.norm(right) * np.linalg.norm(left):
        return None
    shift, brightest = _peak(alike) - REACH, _peak(right)
    places = [patch.placed(brightest + eye * shift, SIZE) for eye, patch in enumerate(patches)]
    return Reflections(np.array(places), shift * IRIS_MM / 2 / RADIUS)

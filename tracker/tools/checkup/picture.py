"""What one picture says about a camera's light, focus and aim."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from tracker.core.arrays import Bytes
from tracker.core.pupil import Pupil

DARKEST_MEAN, MOST_SATURATED = 20, 0.25
WIDEST_EDGE, LEAST_MARGIN = 0.2, 0.6  # pupil diameters


class Measure(NamedTuple):
    problem: bool
    measured: str
    remedy: str


def measures(image: Bytes, pupil: Pupil) -> Iterator[Measure]:
    eye = image
    if pupil.valid:  # a headset's black surround says nothing
        side = round(3 * pupil.major)
        eye = cv2.getRectSubPix(image, (side, side), (pupil.x, pupil.y))
    mean, saturated = float(eye.mean()), float((eye >= 250).mean())
    yield Measure(
        mean < DARKEST_MEAN or saturated > MOST_SATURATED,
        f"mean grey level {mean:.0f}, {saturated:.0%} saturated",
        f"too {'dark; raise' if mean < DARKEST_MEAN else 'bright; lower'} the exposure or the gain",
    )
    if pupil.valid:
        edge = edge_width_px(image, pupil)
        blurred = edge > WIDEST_EDGE * pupil.major
        yield Measure(
            blurred, f"the pupil's edge is {edge:.1f} px wide", "out of focus; turn the lens"
        )
        margin = min(pupil.x, pupil.y, image.shape[1] - pupil.x, image.shape[0] - pupil.y)
        yield Measure(
            margin < LEAST_MARGIN * pupil.major,
            f"the pupil is {margin:.0f} px inside the picture",
            "pupil near the edge; aim the camera at it",
        )


def edge_width_px(image: Bytes, pupil: Pupil) -> float:
    """The edge's height over its steepest slope: the median of 64 directions."""
    centre, reach = (pupil.x, pupil.y), round(0.8 * pupil.major)
    rays = cv2.warpPolar(image.astype(np.float32), (reach, 64), centre, reach, cv2.INTER_LINEAR)
    rays = cv2.blur(rays[:, round(0.2 * pupil.minor) :], (3, 1)) * (-1 if pupil.bright else 1)
    heights = np.percentile(rays, 85, axis=1) - rays[:, 0]
    return float(np.median(heights / np.maximum(np.diff(rays).max(axis=1), 1e-3)))

"""What a camera sees when the headset is off: print, and a room's clutter."""

import string

import cv2
import numpy as np

from tracker.core.arrays import Bytes
from tracker.simulation.population import log_uniform

LETTERS = list(string.ascii_lowercase * 3 + string.ascii_uppercase + string.digits + "    @&#%")


def page_of_text(rng: np.random.Generator, width: int, height: int) -> Bytes:
    """Dark on light, or light on dark, at any size, weight and slant."""
    paper, ink = sorted(rng.uniform((0, 130), (90, 255)), reverse=rng.random() < 0.8)
    page, line_px = (
        np.full((2 * height, 2 * width), paper, np.uint8),
        2 * height * log_uniform(rng, 0.04, 0.4),
    )
    for baseline in np.arange(
        rng.uniform(0, line_px), 2 * height + line_px, line_px * rng.uniform(0.9, 1.8)
    ):
        words = "".join(rng.choice(LETTERS, int(8 * width / line_px) + 2))
        font, pen = int(rng.choice([0, 2, 3, 4, 6])), int(rng.integers(1, 4))
        cv2.putText(
            page,
            words,
            (-int(rng.uniform(0, line_px)), int(baseline)),
            font,
            line_px / 32,
            ink,
            pen,
            cv2.LINE_AA,
        )
    if (bolder := int(line_px * rng.uniform(-0.08, 0.12))) > 1:
        page = np.asarray(
            (cv2.erode if ink < paper else cv2.dilate)(page, np.ones((bolder, bolder)))
        )
    turn = cv2.getRotationMatrix2D((width, height), rng.normal(0, 25), 1)
    turned = cv2.warpAffine(page, turn, (2 * width, 2 * height), borderMode=cv2.BORDER_REFLECT)
    return cv2.resize(turned, (width, height), interpolation=cv2.INTER_AREA)


def clutter(rng: np.random.Generator, width: int, height: int) -> Bytes:
    """Boxes, bars and ragged things, small over large, as in the dead-leaves model of photos."""
    room = cv2.resize(rng.uniform(40, 230, (3, 4)).astype(np.float32), (width, height))
    slant = rng.uniform(0, 90)
    for size in np.sort(width * 0.02 / rng.uniform(0.03, 1, int(log_uniform(rng, 15, 300))))[::-1]:
        centre = rng.uniform(0, (width, height))
        if rng.random() < 0.6:
            sides = size * np.exp(rng.normal(0, 0.7, 2))
            outline = cv2.boxPoints((centre.tolist(), sides.tolist(), slant + rng.normal(0, 12)))
        else:
            turns = np.sort(rng.uniform(0, 2 * np.pi, rng.integers(3, 11)))
            outline = (
                centre + (size * rng.uniform(0.2, 1, len(turns)) * [np.cos(turns), np.sin(turns)]).T
            )
        cv2.fillPoly(room, [np.rint(outline).astype(np.int32)], rng.uniform(5, 250))
    grain = cv2.resize(
        rng.normal(1, rng.uniform(0, 0.2), (height // 5, width // 5)), (width, height)
    )
    return np.clip(room * grain, 0, 255).astype(np.uint8)

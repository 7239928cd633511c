"""Costa's use of Valenti and Gevers's method: curves of equal brightness vote for their centres."""

import cv2
import numpy as np

from tracker.core.arrays import Bytes, Floats
from tracker.faces.patches import Patch

SIZE = 48
RADII = (0.03 * SIZE, 0.3 * SIZE)


def centre(image: Bytes, box: Patch) -> Floats:
    """Of the dark disc in a box as wide as the eye."""
    grey = cv2.GaussianBlur(box.grey(image, SIZE), (9, 9), 0)
    ly, lx = np.gradient(grey)
    (lxy, lxx), lyy = np.gradient(lx), np.gradient(ly, axis=0)
    bend = ly**2 * lxx - 2 * lx * lxy * ly + lx**2 * lyy
    around_dark = bend > 0
    offsets = -np.array([lx, ly])[:, around_dark] * ((lx**2 + ly**2) / bend.clip(1e-9))[around_dark]
    radii, curvedness = np.hypot(*offsets), np.sqrt(lxx**2 + 2 * lxy**2 + lyy**2)[around_dark]
    y, x = np.nonzero(around_dark) + offsets[::-1]
    weights = curvedness * (radii > RADII[0]) * (radii < RADII[1])
    votes = np.histogram2d(y, x, SIZE, [(-0.5, SIZE - 0.5)] * 2, weights=weights)[0]
    return box.placed(np.array(cv2.minMaxLoc(cv2.GaussianBlur(votes, (0, 0), 1.5))[3]), SIZE)

"""How one pupil's centre moves as it dilates, which would otherwise pass for a turn of the eye.

When the eye turns, its glints still lead back to their lights. When only the pupil moves, the model
turns the cornea wrongly, and they miss by a known amount.
"""

import numpy as np

from calibration.eyeball import APEX_MM, CORNEA_RADIUS_MM, DIAMETER, PUPIL_ARM_MM, Eyeball, poses
from calibration.lights import SAME_LIGHT, traced
from calibration.observations import Observations

USUAL_SHIFT = 0.04  # mm for each mm (Wildenmann and Schaeffel 2013)
APART_S, MOST_PAIRS, LEAST_CHANGE = 1.0, 12, 0.08
# Of a pair. The model's own errors grow with the turn between them.
NOISE_MM, NOISE_PER_MM_TURNED = 0.03, 0.2
# A mirror turns a ray twice as far as it turns itself.
_PLACE_PER_MM = -2 * (APEX_MM - CORNEA_RADIUS_MM) / CORNEA_RADIUS_MM / PUPIL_ARM_MM


class Dilation:
    def __init__(self, eye: Eyeball) -> None:
        self._shift, self._information = np.array([eye.shift_x, eye.shift_y]), USUAL_SHIFT**-2

    def applied(self, eye: Eyeball) -> Eyeball:
        x, y = self._shift.tolist()
        return eye._replace(shift_x=x, shift_y=y)

    def learn(self, eye: Eyeball, seen: Observations, since_s: float) -> None:
        """From the clear samples after `since_s`, each against one from a little earlier."""
        later = np.flatnonzero(seen.times_s > since_s)
        later = later[:: 1 + len(later) // MOST_PAIRS]
        earlier = np.searchsorted(seen.times_s, seen.times_s[later] - APART_S)
        changed = abs(seen.ellipses[later, 2] / seen.ellipses[earlier, 2] - 1) > LEAST_CHANGE
        if not changed.any():
            return
        # Pairs that overlap in time share their errors.
        share = min((seen.times_s[-1] - seen.times_s[later[0]]) / APART_S / len(later), 1)
        eye, rows = self.applied(eye), np.append(earlier[changed], later[changed])
        before, after = np.split(poses(eye, seen.ellipses[rows]), 2)
        old, new = np.split(traced(eye, seen.ellipses[rows], seen.glints[rows])[1], 2)
        gaps = new[:, :, None] - old[:, None]
        same = (np.linalg.norm(gaps, axis=3) < SAME_LIGHT / 2) & (old[:, None, :, 0] < 1)
        matched = same.any(axis=(1, 2)) & np.isfinite(before[:, 0] + after[:, 0])
        moved = (gaps * same[..., None])[matched].sum(axis=(1, 2)) / same[matched].sum(axis=(1, 2))[
            :, None
        ]
        change = (after - before)[matched]
        noise = NOISE_MM + NOISE_PER_MM_TURNED * PUPIL_ARM_MM * np.hypot(change[:, 0], change[:, 1])
        weights = share * change[:, DIAMETER] / noise**2
        self._information += weights @ change[:, DIAMETER]
        self._shift += weights @ moved / _PLACE_PER_MM / self._information

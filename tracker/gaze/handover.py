"""Changing from one eye model to the next without making a saccade or a constriction."""

import math

from calibration.model import EyeModel, EyeRotation
from calibration.slippage import Ellipse

STILL_DEG_S, STILL_SIZE_S = 0.3, 0.005  # less than an eye's own drift and a pupil's own unrest
BEARABLE_SIZE = 0.04  # an error so small is better than a drift while a pupil is being measured
SACCADE_DEG_S, SHARE_OF_SACCADE, SIZE_PER_DEG = 30.0, 0.2, 0.005
BLINK_S, BLINK_DEG, BLINK_SIZE = 0.08, 0.3, 0.01


class Handover:
    """The old model's difference from the new is added to the output, and let go of unseen."""

    def __init__(self) -> None:
        self._degrees, self._axis = 0j, (0.0, 0.0, 0.0)
        self.size = 0.0  # the logarithm of the ratio
        self._last_deg, self._last_s = 0j, math.nan

    def begin(self, last: EyeModel, next_: EyeModel, ellipse: Ellipse) -> None:
        """By what both make of the latest pupil."""
        if not ((old := last.rotation(ellipse)) and (new := next_.rotation(ellipse))):
            return
        change = complex(old.x_deg - new.x_deg, old.y_deg - new.y_deg)
        self._degrees, self._last_deg = self._degrees + change, self._last_deg - change
        x, y, z = (kept + a - b for kept, a, b in zip(self._axis, old.axis, new.axis, strict=True))
        self._axis = x, y, z
        self.size += math.log(old.diameter_mm / new.diameter_mm)

    def output(self, found: EyeRotation, time_s: float, frozen: bool) -> EyeRotation:
        degrees, elapsed_s = complex(found.x_deg, found.y_deg), time_s - self._last_s
        moved, self._last_deg, self._last_s = abs(degrees - self._last_deg), degrees, time_s
        (x, y, z), (dx, dy, dz) = found.axis, self._axis
        if elapsed_s > 0 and not frozen:
            self._let_go(moved, elapsed_s)
        degrees, length = degrees + self._degrees, math.hypot(x + dx, y + dy, z + dz)
        axis = (x + dx) / length, (y + dy) / length, (z + dz) / length
        return EyeRotation(
            degrees.real, degrees.imag, found.diameter_mm * math.exp(self.size), axis
        )

    def _let_go(self, moved_deg: float, elapsed_s: float) -> None:
        blinked, elapsed_s = elapsed_s > BLINK_S, min(elapsed_s, BLINK_S)
        leap_deg = max(moved_deg - max(SACCADE_DEG_S * elapsed_s, 0.5), 0)
        angle = STILL_DEG_S * elapsed_s + SHARE_OF_SACCADE * leap_deg + BLINK_DEG * blinked
        size = STILL_SIZE_S * elapsed_s * (abs(self.size) > BEARABLE_SIZE)
        size += SIZE_PER_DEG * leap_deg + BLINK_SIZE * blinked
        self.size -= min(max(self.size, -size), size)
        self._degrees *= max(1 - angle / (abs(self._degrees) + 1e-9), 0)
        x, y, z = self._axis
        kept = max(1 - math.radians(angle) / (math.hypot(x, y, z) + 1e-9), 0)
        self._axis = kept * x, kept * y, kept * z

"""A flat screen whose middle is straight ahead of a still head."""

import math
from typing import Any, NamedTuple

SIZES_MM = (50.0, 20_000.0)
# In Pupil's scene space: x to the right, y down, z ahead. The distance is an average adult's.
EYE_CENTRES_MM = ((31.5, 0.0, 0.0), (-31.5, 0.0, 0.0))


class Screen(NamedTuple):
    width_mm: float  # of the picture
    height_mm: float
    distance_mm: float  # from the eyes

    def place(self, x_deg: float, y_deg: float, from_mm: float = 0.0) -> tuple[float, float]:
        """Where a line of sight meets it, from (0, 0) at the bottom left to (1, 1).

        The line starts `from_mm` to the right of the point between the eyes.
        """
        x, y = math.radians(min(max(x_deg, -89), 89)), math.radians(y_deg)
        right, up = self.distance_mm * math.tan(x), self.distance_mm * math.tan(y) / math.cos(x)
        return 0.5 + (from_mm + right) / self.width_mm, 0.5 + up / self.height_mm

    def point_mm(self, across: Any, up: Any) -> tuple[Any, Any, Any]:
        """A place on it, or arrays of places, in the space of EYE_CENTRES_MM."""
        return (
            (across - 0.5) * self.width_mm,
            (0.5 - up) * self.height_mm,
            0 * up + self.distance_mm,
        )

    def degrees(self, across: float, up: float) -> tuple[float, float]:
        right_mm, down_mm, _ = self.point_mm(across, up)
        x = math.atan2(right_mm, self.distance_mm)
        y = math.atan2(-down_mm, math.hypot(right_mm, self.distance_mm))
        return math.degrees(x), math.degrees(y)


NO_SCREEN = Screen(2000.0, 2000.0, 1000.0)  # stands in for Pupil's scene camera: 90° each way

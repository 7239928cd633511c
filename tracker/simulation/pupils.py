"""The pupils' light reflex. Light in either eye drives both."""

import collections
import math

from tracker.core.targets import Target
from tracker.simulation.conditions import AFFERENT, EFFERENT, Condition

LATENCY_S = 0.23
DARK, CONSTRICTION = 1.4, 0.45  # times the usual size; and the share of that which full light takes
CONSTRICTING_S, DILATING_S, MUSCLE_S = 0.35, 1.6, 0.04
UNREST_IN_THE_DARK = 0.2


class LightReflex:
    """Call `sizes` once for each frame."""

    def __init__(self, fps: float, condition: Condition, latency_s: float) -> None:
        self._condition, self._period_s = condition, 1 / fps
        self._on_its_way = collections.deque([0.0], round(latency_s * fps) + 1)
        self._drive = self._pull = self._dark = 0.0

    def _towards(self, value: float, goal: float, seconds: float) -> float:
        return goal + (value - goal) * math.exp(-self._period_s / seconds)

    def sizes(self, target: Target | None, usual_mm: float, mean_mm: float) -> list[float]:
        """`usual_mm` wanders about `mean_mm`, and holds for a target of no stated brightness."""
        brightness = target.brightness if target else None
        nerves = [
            1 - self._condition.weakness(eye, AFFERENT)
            for eye in (0, 1)
            if not target or eye != target.covered
        ]
        self._on_its_way.append((brightness or 0) * max(nerves))
        light = self._on_its_way[0]
        self._drive = self._towards(
            self._drive, light, CONSTRICTING_S if light > self._drive else DILATING_S
        )
        self._pull = self._towards(self._pull, self._drive, MUSCLE_S)
        self._dark = self._towards(self._dark, brightness is not None, DILATING_S)
        dark_mm = DARK * mean_mm + UNREST_IN_THE_DARK * (usual_mm - mean_mm)
        rest_mm = usual_mm + self._dark * (dark_mm - usual_mm)
        return [
            rest_mm
            * (1 - CONSTRICTION * self._pull * (1 - self._condition.weakness(eye, EFFERENT)))
            for eye in (0, 1)
        ]

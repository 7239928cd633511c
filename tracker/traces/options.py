"""How to take an input. Commands have the same options."""

from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

UNITS = ("deg", "rad", "px", "mm", "share")
TIME_UNITS_S = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
# Where zero is, as shares of the screen from its bottom left; and which way y counts.
ORIGINS = {
    "top-left": (0.0, 1.0, -1),
    "bottom-left": (0.0, 0.0, 1),
    "centre-up": (0.5, 0.5, 1),
    "centre-down": (0.5, 0.5, -1),
}


class Reading(NamedTuple):
    sides_checked: bool = False  # the rig's left, right and up can be trusted
    mirrored: bool = False  # a face's picture is
    overlay: Path | None = None  # a video to draw a face's eyes on
    units: str | None = None  # of a table's positions; by default degrees, if they can be
    columns: Mapping[str, str] = MappingProxyType({})  # a table's own name for each of ours
    time_unit: str = "s"
    screen: tuple[float, float, float] | None = None  # width, height and distance, in mm
    resolution: tuple[int, int] | None = None
    origin: str | None = None

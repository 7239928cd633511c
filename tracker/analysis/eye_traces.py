"""Both eyes' rotation in degrees on one timeline, which is what the analysers take."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from calibration.targets import Reference
from tracker.analysis.traces import TIME, read_trace
from tracker.core.arrays import Floats
from tracker.core.errors import InputError
from tracker.core.eyes import EYES
from tracker.core.targets import Presentation

# By which a tracker's gain may differ from one side to the other. A corner hides an iris's edge.
PUPIL_UNEVENNESS, IRIS_UNEVENNESS = 0.03, 0.06


@dataclass(frozen=True)
class EyeTraces:
    name: str
    times_s: Floats  # from the input's start
    eyes: dict[int, Floats]  # rows of x, y; NaN where the eye was not seen
    target_x: Floats | None = None
    shown: list[Presentation] = field(default_factory=list)
    subject: str = ""
    unconfirmed: str | None = None  # what is not known about the cameras
    notes: tuple[str, ...] = ()
    aligned: bool = True  # whether the eyes share a zero, so that their difference means something
    unevenness: float = PUPIL_UNEVENNESS

    def between(self, start_s: float | None, end_s: float | None) -> "EyeTraces":
        start_s, end_s = (
            -math.inf if start_s is None else start_s,
            math.inf if end_s is None else end_s,
        )
        kept = (self.times_s >= start_s) & (self.times_s <= end_s)
        if kept.sum() < 2:
            first, last = self.times_s[[0, -1]]
            raise InputError(
                f"{self.name} runs from {first:.1f} to {last:.1f} s; choose within that"
            )
        eyes = {eye: degrees[kept] for eye, degrees in self.eyes.items()}
        target_x = None if self.target_x is None else self.target_x[kept]
        return replace(self, times_s=self.times_s[kept], eyes=eyes, target_x=target_x)

    def references(self) -> list[Reference]:
        return [
            Reference(target.name, *target[:2], start, end) for target, start, end in self.shown
        ]


def from_csv(path: Path) -> EyeTraces:
    """An eye whose columns are absent was not examined. One whose columns are empty was lost."""
    columns = [f"{side}_{axis}" for side in EYES for axis in "xy"]
    table = read_trace(path, [], [*columns, "target_x"])
    eyes = {}
    for eye, side in enumerate(EYES):
        if (x := table.get(f"{side}_x")) is not None:
            eyes[eye] = np.column_stack([x, table.get(f"{side}_y", 0 * x)])
            eyes[eye][np.isnan(eyes[eye]).any(axis=1)] = np.nan
    if not eyes:
        raise InputError(
            f"{path} has neither left_x nor right_x; name its columns t_s,{','.join(columns)}"
        )
    return EyeTraces(str(path), table[TIME], eyes, table.get("target_x"))

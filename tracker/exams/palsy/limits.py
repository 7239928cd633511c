"""How far each eye got outwards, and the clinic's grade for that."""

import numpy as np
from msgspec import Struct

from tracker.core.eyes import OUTWARDS
from tracker.exams.estimates import Interval
from tracker.exams.timeline import on_one_timeline, resting_places
from tracker.traces.traces import Traces

FURTHEST_PERCENT = 97  # of its resting places, so that one glitch is not the limit
WORST_GRADE = 4


class Limit(Struct):
    reached_deg: float | None  # outwards from straight ahead
    asked_deg: float | None  # by the targets. An eye that got there may be able to go further.
    grade: int | None  # 0 is full, and each step to -4 is a quarter of the range lost


def limit_of(traces: Traces, eye: int, range_ratio: Interval | None, weak: bool | None) -> Limit:
    """`weak` is whether the finding names this eye, and None if there is no finding."""
    _, places = resting_places(on_one_timeline([traces.eyes[eye]]))
    outwards, asked_deg = OUTWARDS[eye] * places[:, 0, 0], None
    reached_deg = float(np.percentile(outwards, FURTHEST_PERCENT)) if len(outwards) else None
    if traces.target:
        asked_deg = (
            float(np.fmax.reduce(OUTWARDS[eye] * traces.target.degrees[:, 0], initial=0)) or None
        )
    if not weak:
        return Limit(reached_deg, asked_deg, None if weak is None else 0)
    share = (
        reached_deg / asked_deg
        if reached_deg and asked_deg
        else getattr(range_ratio, "value", None)
    )
    grade = (
        None if share is None else -int(np.clip(round(WORST_GRADE * (1 - share)), 0, WORST_GRADE))
    )
    return Limit(reached_deg, asked_deg, grade)

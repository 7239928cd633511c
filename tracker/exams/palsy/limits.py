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
    outwards = OUTWARDS[eye] * places[:, 0, 0]
    reached = float(np.percentile(outwards, FURTHEST_PERCENT)) if len(outwards) else None
    if traces.target:
        asked = [t.seen_by(eye)[0] for t, *_ in traces.presentations] or traces.target.degrees[:, 0]
        asked_deg = float(np.fmax.reduce(OUTWARDS[eye] * np.array(asked), initial=0)) or None
    else:
        asked_deg = None
    grade = None if weak is None else 0
    if weak:
        lost = 1 - range_ratio.value if range_ratio else None
        grade = None if lost is None else -int(np.clip(round(WORST_GRADE * lost), 0, WORST_GRADE))
    return Limit(reached, asked_deg, grade)

"""Where each eye rested on each target of a cover test."""

from typing import NamedTuple

import numpy as np

from calibration.targets import Reference, fixation, settled
from tracker.core.arrays import Floats
from tracker.core.eyes import LEFT, RIGHT
from tracker.core.targets import LOOK_AROUND, PEN, Presentation, Target
from tracker.events.both_eyes import resampled
from tracker.traces.model_scale import hidden_eye, settled_from_s
from tracker.traces.traces import EyeTrace, Traces

LAST_S = 0.25  # of a hold
UNFUSED_S = 0.06  # vergence takes longer than this to get going


class Hold(NamedTuple):
    target: Target
    degrees: Floats  # by eye and axis; NaN for one that was not seen to rest
    phase: int  # counts each change of what is covered or closed
    seen_hidden: bool  # the camera lost the covered eye, so it surely was

    @property
    def name(self) -> str:
        return self.target.name.removeprefix(PEN)

    @property
    def apart_deg(self) -> Floats:
        return self.degrees[LEFT] - self.degrees[RIGHT]


def _rest(eye: EyeTrace, shown: Presentation, covered: bool) -> Floats:
    reference = Reference("", 0, 0, settled_from_s(shown), shown.end_s)
    rows = fixation(eye.times_s, eye.degrees, reference)
    if covered and not len(rows):  # nothing holds a covered eye still
        rows = settled(eye.times_s, reference)
        rows = rows[eye.valid[rows]]
    aside = any(shown.target[:2]) and shown.target.covered is not None
    if aside and not len(rows):  # a weak eye is still on its way
        rows = np.flatnonzero(
            eye.valid & (abs(eye.times_s - shown.end_s + LAST_S / 2) < LAST_S / 2)
        )
    return np.median(eye.degrees[rows], axis=0) if len(rows) else np.full(2, np.nan)


def holds_of(traces: Traces) -> list[Hold]:
    """A closing that the cameras did not see was not done, and is left out."""
    holds, phase, last = [], 0, None
    for shown in traces.presentations:
        target = shown.target
        phase, last = (
            phase + (last != (target.covered, target.closed)),
            (target.covered, target.closed),
        )
        hidden = target.covered is not None and hidden_eye(traces.eyes, shown) == target.covered
        fusing = target.covered is None and target.purpose == LOOK_AROUND
        if fusing or target.to_x_deg is not None or (target.closed and not hidden):
            continue
        degrees = np.array(
            [_rest(traces.eyes[e], shown, e == target.covered) for e in (RIGHT, LEFT)]
        )
        if hidden:
            degrees[target.covered] = np.nan
        holds.append(Hold(target, degrees, phase, hidden))
    return holds


def apart_on_reopening(traces: Traces) -> Floats | None:
    """The angle between the eyes as the last closed one opens, before they can fuse again."""
    for shut, following in zip(traces.presentations, traces.presentations[1:], strict=False):
        if (
            shut.target.closed
            and following.target.covered is None
            and shut.target.covered is not None
        ):
            opening, fellow = traces.eyes[shut.target.covered], traces.eyes[1 - shut.target.covered]
            rows = np.flatnonzero(opening.valid & (opening.times_s > shut.end_s))
            if len(rows) and hidden_eye(traces.eyes, shut) == shut.target.covered:
                times_s = opening.times_s[rows]
                first = rows[times_s < times_s[0] + UNFUSED_S]
                there = resampled(fellow.times_s, fellow.degrees, opening.times_s[first])
                apart_deg = np.median(opening.degrees[first] - there, axis=0)
                return apart_deg if shut.target.covered == LEFT else -apart_deg
    return None

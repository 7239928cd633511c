"""When a light came on, and in which eye."""

import re
from typing import NamedTuple

import numpy as np

from tracker.core.eyes import EYES
from tracker.core.targets import PEN
from tracker.traces.traces import Annotation, Traces

LEAST_RISE = 0.2  # of the screen's brightness
NAMES_A_LIGHT = re.compile(r"light|flash|onset|stim|torch|plr", re.IGNORECASE)
ENDS_ONE = re.compile(r"(?<![a-z])(off|offset|end|stop)(?![a-z])|[a-z](?-i:Off)", re.IGNORECASE)
SAME_LIGHT_S = 0.3


class Light(NamedTuple):
    onset_s: float
    seconds: float  # 0 if that is not known
    eye: int | None = None  # if it reached one alone
    timed: bool = True  # False if its onset is only near


def _annotated(mark: Annotation) -> Light:
    words = f"{mark.label} {mark.fields.get('eye', '')}".lower()
    named = [eye for eye, side in enumerate(EYES) if re.search(rf"(?<![a-z]){side}", words)]
    return Light(mark.time_s, mark.duration_s, named[0] if len(named) == 1 else None)


def _on_the_screen(traces: Traces) -> list[Light]:
    lights, last = [], None
    for target, start_s, end_s in traces.presentations:
        if last is not None and (target.brightness or 0) > last + LEAST_RISE:
            eye = None if target.covered is None else 1 - target.covered
            lit_s = min(end_s, traces.span_s[1]) - start_s
            lights.append(Light(start_s, lit_s, eye, not target.name.startswith(PEN)))
        last = target.brightness
    if traces.target and not traces.presentations:
        rises = np.flatnonzero(np.diff(traces.target.brightness) > LEAST_RISE) + 1
        lights = [Light(time_s, 0.0) for time_s in traces.target.times_s[rises].tolist()]
    return lights


def lights_of(traces: Traces) -> tuple[list[Light], bool]:
    """With whether they surely are lights. Annotations of any other name only may be."""
    marks = [each for each in traces.annotations if not ENDS_ONE.search(each.label)]
    named = [each for each in marks if NAMES_A_LIGHT.search(each.label)]
    sure = _on_the_screen(traces) or [*map(_annotated, named)]
    lights = sure or [*map(_annotated, marks)]
    gaps_s = np.diff([each.onset_s for each in lights], prepend=-np.inf)
    return [each for each, gap_s in zip(lights, gaps_s, strict=True) if gap_s > SAME_LIGHT_S], bool(
        sure
    )

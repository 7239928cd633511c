"""Traces as the page draws them."""

import math

import numpy as np

from tracker.core.arrays import Floats
from tracker.reports.pages import line_of
from tracker.stream.messages import Message
from tracker.traces.traces import Traces


def _series(times_s: Floats, values: Floats) -> list[list[float | None]]:
    """Times and values, with None in each gap."""
    rows = np.round(line_of(times_s, values), 3).tolist()
    return [[None if math.isnan(each) else each for each in row] for row in rows]


def plotted(traces: Traces) -> Message:
    return {
        str(eye): {
            "x": _series(trace.times_s, trace.degrees[:, 0]),
            "y": _series(trace.times_s, trace.degrees[:, 1]),
            "pupil": _series(trace.times_s, trace.pupil_mm),
        }
        for eye, trace in traces.eyes.items()
    }

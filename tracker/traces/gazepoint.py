"""Gazepoint Analysis's `all_gaze.csv`."""

import re
from pathlib import Path

import numpy as np

from tracker.core.eyes import BOTH_EYES
from tracker.traces.csv_traces import changes, eye_trace
from tracker.traces.options import Reading
from tracker.traces.tables import Header, Table
from tracker.traces.traces import Traces

SIGNATURE = ("bpogx", "bpogy", "bpogv")  # the best point of gaze, from both eyes, and its validity
PUPILS, MARKERS = ("lpmm", "rpmm"), ("media_name", "user")


def from_gazepoint(path: Path, header: Header, how: Reading) -> Traces:
    # TIME starts again with each picture that is shown, and TIMETICK does not.
    clocks = sorted(
        (n for n in header.names if re.match(r"time(\(|$|tick\(f=\d)", n)), reverse=True
    )
    clock = (*clocks, "time")[0]
    rate = re.search(r"f=([1-9]\d*)", clock)
    table = Table(path, header, [clock, *SIGNATURE, *PUPILS, *(f"{n}v" for n in PUPILS), *MARKERS])
    times_s = table.times_s(clock, 1 / int(rate[1]) if rate else 1.0)
    times_s -= times_s[0]
    places = np.where(table.stacked("bpogv") == 1, table.stacked("bpogx", "bpogy"), np.nan)
    # The mean of both only, since the eyes differ and either alone would be a step.
    valid = (table.stacked(*(f"{name}v" for name in PUPILS)) == 1).all(axis=1)
    pupil_mm = np.where(valid, table.stacked(*PUPILS).mean(axis=1), np.nan)
    how = how._replace(units="share", origin="top-left")
    trace, notes = eye_trace(f"{path}: BPOGX", times_s, places, pupil_mm, how)
    marks = [
        m for name in MARKERS if name in table for m in changes(times_s, table.text(name), name)
    ]
    annotations = sorted(marks, key=lambda mark: mark.time_s)
    return Traces(str(path), {BOTH_EYES: trace}, annotations=annotations, notes=tuple(notes))

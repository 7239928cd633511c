"""The tables of `gazed events`."""

from pathlib import Path

import numpy as np
import polars as pl

from tracker.core.errors import InputError
from tracker.core.events import Event
from tracker.core.eyes import EYES_OR_BOTH
from tracker.core.outputs import atomic_write, refuse_foreign
from tracker.events.saccades import LABELS
from tracker.stream.messages import Message
from tracker.traces.events import detect_events
from tracker.traces.options import Reading
from tracker.traces.reading import read_traces

LABELS_HEADER = "t_s,x_deg,y_deg,label,event"
EVENTS_HEADER = (
    "event,label,start_s,duration_s,x_deg,y_deg,amplitude_deg,peak_velocity_deg_s,dispersion_deg,"
    "start_x_deg,start_y_deg,end_x_deg,end_y_deg,direction_deg,eye"
)


def write_events(source: Path, out: Path, listing: Path | None, eye: int, how: Reading) -> Message:
    """A label for each of the input's rows, and with `listing` a row for each event."""
    if len({path.resolve() for path in (source, out, listing) if path}) < 2 + bool(listing):
        raise InputError("the input and each output need names of their own")
    refuse_foreign(out, LABELS_HEADER)
    if listing:
        refuse_foreign(listing, EVENTS_HEADER)
    traces = read_traces(source, **how._asdict())
    traces.require_gaze()
    found = detect_events(traces, eye)
    times_s, samples = found.times_s, np.arange(len(found.times_s))
    trace = traces.eyes.get(eye, next(iter(traces.eyes.values())))
    if rows := trace.rows:
        own_s = trace.times_s[rows.samples]
        middles_s = (found.times_s[1:] + found.times_s[:-1]) / 2
        times_s, samples = rows.times_s, np.searchsorted(middles_s, own_s)
    names = pl.Series(LABELS).gather(found.labels[samples])
    columns = times_s, *found.degrees[samples].T, names, found.numbers[samples]
    with atomic_write(out) as draft:
        table = pl.DataFrame(dict(zip(LABELS_HEADER.split(","), columns, strict=True)))
        table.fill_nan(None).write_csv(draft)
    if listing:
        events = pl.DataFrame(found.events, Event._fields, orient="row", infer_schema_length=None)
        with atomic_write(listing) as draft:
            events = events.with_columns(eye=pl.Series(EYES_OR_BOTH).gather(events["eye"]))
            table = events.with_row_index("event").select(EVENTS_HEADER.split(","))
            table.write_csv(draft, float_precision=4)
    labels = [event.label for event in found.events]
    return {
        "input": str(source),
        "out": str(out),
        "samples": len(samples),
        "events": {label: labels.count(label) for label in LABELS},
        "notes": traces.notes,
    }

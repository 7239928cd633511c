"""Another tracker's traces in a recording's tables, so that they can be reported and exported."""

from pathlib import Path

import numpy as np

from calibration.observations import GLINTS
from firmware_config.screen import NO_SCREEN
from tracker.core.arrays import Records
from tracker.core.clock import SECOND
from tracker.core.eyes import BOTH_EYES, LEFT, RIGHT
from tracker.recording.columns import GAZE_COLUMNS, PUPIL_3D_COLUMNS, PUPIL_COLUMNS
from tracker.recording.gaze_tables import aimed, both_eyes, table_like
from tracker.recording.reader import Entry
from tracker.recording.tables import Recording
from tracker.stream.schemas import Status
from tracker.stream.topics import ANNOTATION
from tracker.traces.traces import EyeTrace, Traces


def _unknown(table: Records, *known: str) -> Records:
    for name in table.dtype.names or ():
        if table.dtype[name].kind == "f" and name not in known:
            table[name] = np.nan
    return table


def _tables(eye: int, trace: EyeTrace, calibrated: bool) -> tuple[Records, Records, Records]:
    pupils = _unknown(np.zeros(len(trace.times_s), PUPIL_COLUMNS))
    pupils["eye"], pupils["valid"], pupils["confidence"] = eye, trace.valid, trace.valid
    pupils["seq"] = pupils["frame_id"] = np.arange(len(pupils))
    pupils["timestamp"], pupils["capture_ns"] = trace.times_s, np.rint(trace.times_s * SECOND)
    sized = _unknown(table_like(pupils, PUPIL_3D_COLUMNS), "timestamp")
    sized["diameter_mm"] = trace.pupil_mm
    level = trace.degrees if trace.has_y else trace.degrees[:, :1] * (1, 0)
    gaze = aimed(table_like(pupils, GAZE_COLUMNS), level, NO_SCREEN)
    gaze["calibrated"], gaze["y_deg"] = calibrated, trace.degrees[:, 1]
    return pupils, sized[np.isfinite(trace.pupil_mm)], gaze


def as_recording(traces: Traces) -> Recording:
    """Its pupils have no places in any picture."""
    eyes = {eye: t for eye, t in traces.eyes.items() if eye != BOTH_EYES} or traces.eyes
    tables = {
        eye: _tables(eye, trace, not (traces.unconfirmed or traces.from_iris))
        for eye, trace in eyes.items()
    }
    pupils, pupils_3d, gaze = map(np.concatenate, zip(*tables.values(), strict=True))
    if len(eyes) == 2:
        both = both_eyes(tables[RIGHT][2], tables[LEFT][2], NO_SCREEN)
        both["y_deg"] *= 1 if eyes[RIGHT].has_y else np.nan
        gaze = np.concatenate([gaze, both])
    annotations = [
        Entry(
            ANNOTATION,
            {**fields, "label": label, "timestamp": at_s, "duration": lasts_s},
            round(at_s * SECOND),
        )
        for at_s, label, lasts_s, fields in traces.annotations
    ]
    return Recording(
        path=Path(traces.name),
        pupils=pupils,
        glints=np.broadcast_to(np.float32("nan"), (len(pupils), GLINTS, 2)),
        slips=np.broadcast_to(np.float32("nan"), (len(pupils), 4)),
        pupils_3d=pupils_3d,
        gaze=gaze,
        annotations=annotations,
        messages=[],
        status={},
        rig=Status(traces.subject, []),
        pictures={},
        subjects=[traces.subject] * bool(traces.subject),
        missed={},
        clock_offset_ns=0,
        span_ns=(int(pupils["capture_ns"].min()), int(pupils["capture_ns"].max())),
    )

"""Gaze tables that are made afterwards, as the stream would have had them."""

import numpy as np

from firmware_config.screen import Screen
from tracker.core.arrays import Floats, Records
from tracker.core.eyes import BOTH_EYES
from tracker.core.gaze import PAIRED_WITHIN
from tracker.recording.movements import from_between


def table_like(samples: Records, columns: list[tuple[str, str]]) -> Records:
    """A table of `columns`, with those that `samples` has filled in."""
    table = np.zeros(len(samples), columns)
    for name in dict(columns).keys() & set(samples.dtype.names or ()):
        table[name] = samples[name]
    return table


def aimed(gaze: Records, degrees: Floats, screen: Screen, from_mm: float = 0.0) -> Records:
    gaze["valid"] = np.isfinite(degrees[:, 0])
    gaze["confidence"] *= gaze["valid"]
    gaze["x_deg"], gaze["y_deg"] = degrees.T
    places = np.reshape([screen.place(x, y, from_mm) for x, y in degrees.tolist()], (-1, 2))
    gaze["norm_x"], gaze["norm_y"] = places.T
    gaze["point_x"], gaze["point_y"], gaze["point_z"] = screen.point_mm(*places.T)
    return gaze


def both_eyes(right: Records, left: Records, screen: Screen) -> Records:
    """Paired and averaged as they are live."""
    if min(len(right), len(left)) < 2:
        return right[:0]
    right_ns, left_ns = right["capture_ns"], left["capture_ns"]
    period_ns = max(np.median(np.diff(right_ns)), np.median(np.diff(left_ns)))
    nearest = np.searchsorted(left_ns[:-1] + np.diff(left_ns) // 2, right_ns)
    close = np.flatnonzero(abs(left_ns[nearest] - right_ns) <= PAIRED_WITHIN * period_ns)
    fellows, once = np.unique(nearest[close], return_index=True)
    pairs = np.stack([right[close[once]], left[fellows]])
    both = pairs[pairs["capture_ns"].argmax(axis=0), np.arange(len(once))]
    both["eye"], both["seq"] = BOTH_EYES, np.arange(len(both))
    both["timestamp"], both["calibrated"] = pairs["timestamp"].mean(0), pairs["calibrated"].any(0)
    used = pairs["valid"] & (pairs["calibrated"] == both["calibrated"])
    counts = np.where(used.any(axis=0), used.sum(axis=0), np.nan)
    x, y, confidence = (
        np.where(used, values, 0).sum(axis=0) / counts
        for values in (*from_between(pairs), pairs["confidence"])
    )
    both["confidence"] = np.nan_to_num(confidence)
    return aimed(both, np.column_stack([x, y]), screen)

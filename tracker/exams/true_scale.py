"""A headset's degrees at their true size, for measures of speed.

The eye model alone is a few percent out. Comparing two eyes does not mind that; a velocity does.
"""

from dataclasses import replace

import numpy as np

from tracker.core.arrays import Floats
from tracker.core.targets import PEN, Presentation
from tracker.traces.traces import EyeTrace, Traces

SETTLED_S = 0.55
LEAST_ASIDE_DEG = 5.0
GAINS = (0.75, 1.3)  # beyond these, the eye did not get there
UNEVEN = 1.15  # between two sides, from which the shorter is taken for a weak muscle's


def _gain(seen: Floats, wanted: Floats) -> float:
    """Along one axis, from the places of holds."""
    if not (ahead := abs(wanted) < LEAST_ASIDE_DEG).any():
        return 1.0
    seen, wanted = seen - np.median(seen[ahead]), wanted - np.median(wanted[ahead])
    sides = [~ahead & (way * wanted > 0) for way in (1, -1)]
    gains = [float(np.median(seen[side] / wanted[side])) for side in sides if side.any()] or [1.0]
    gain = max(gains) if max(gains) > UNEVEN * min(gains) else float(np.mean(gains))
    return gain if GAINS[0] < gain < GAINS[1] else 1.0


def _scaled(eye: int, trace: EyeTrace, shown: list[Presentation]) -> EyeTrace:
    holds = []
    for target, start_s, end_s in shown:
        rows = trace.degrees[slice(*np.searchsorted(trace.times_s, [start_s + SETTLED_S, end_s]))]
        steady = target.to_x_deg is None and not target.stripes_deg_s and target.covered is None
        if (
            steady
            and not target.name.startswith(PEN)
            and len(rows := rows[np.isfinite(rows[:, 0])])
        ):
            holds.append((np.median(rows, axis=0), target.seen_by(eye)))
    if holds:
        gains = np.array([_gain(*each) for each in np.array(holds).transpose(2, 1, 0)])
        return replace(trace, degrees=trace.degrees / gains)
    if trace.filmed and (model := trace.filmed.calibration) and model.calibrated:
        return replace(trace, degrees=model.degrees(trace.filmed.seen.ellipses))
    return trace


def in_true_scale(traces: Traces) -> Traces:
    """By the targets that were held, or else by a calibration. Other inputs are as they were."""
    eyes = {
        eye: _scaled(eye, trace, traces.presentations) if trace.filmed else trace
        for eye, trace in traces.eyes.items()
    }
    return replace(traces, eyes=eyes)

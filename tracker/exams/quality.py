"""Whether traces are good enough to be examined."""

import math

import numpy as np

from tracker.core.arrays import Floats
from tracker.core.eyes import EYES
from tracker.exams.estimates import MAD_TO_SIGMA
from tracker.exams.results import EyeQuality, Quality
from tracker.traces.traces import EyeTrace, Traces

LEAST_SEEN_PERCENT = 50.0  # an eye that is mostly lost may be lost just where it matters
UNNAMED = "recorded"  # the eye of an input that does not say which it is
NOISIEST_DEG = 1.5  # three times that of the poorest real tracker that was tried


def noise_deg(values: Floats) -> float:
    """One sample's scatter. Second differences leave steady movement out of it."""
    bends = abs(np.diff(values[np.isfinite(values)], 2))
    return float(MAD_TO_SIGMA * np.median(bends) / math.sqrt(6)) if len(bends) else math.inf


def _expected_samples(traces: Traces, eye: int) -> float:
    """Over the time that either eye has rows for, less any in which this one was to be hidden."""
    own, longest_s = traces.eyes[eye], 0.0
    for trace in traces.eyes.values():
        steps_s = np.diff(trace.times_s)
        longest_s = max(longest_s, steps_s[steps_s < 1].sum())
    for target, start_s, end_s in traces.presentations:
        longest_s -= (min(end_s, traces.span_s[1]) - start_s) * (target.covered == eye)
    return longest_s / own.period_s + 1 if len(own.times_s) > 1 else math.inf


def _eye_quality(trace: EyeTrace, expected: float) -> EyeQuality:
    if not trace.has_gaze:
        return EyeQuality(min(100 * np.isfinite(trace.pupil_mm).sum() / expected, 100), None, None)
    x, noise = trace.degrees[trace.valid, 0], noise_deg(trace.degrees[:, 0])
    return EyeQuality(
        seen_percent=min(100 * len(x) / max(expected, 1), 100),
        noise_deg=noise if math.isfinite(noise) else None,
        span_deg=float(np.ptp(np.percentile(x, [1, 99]))) if len(x) else None,
    )


def quality_of(traces: Traces) -> Quality:
    eyes = {
        (*EYES, UNNAMED)[eye]: _eye_quality(trace, _expected_samples(traces, eye))
        for eye, trace in traces.eyes.items()
    }
    fullest = max(traces.eyes.values(), key=lambda trace: len(trace.times_s))
    return Quality(*traces.span_s, 1 / fullest.period_s, eyes)


def unusable(quality: Quality, by_share: bool = True) -> str | None:
    """Why not, and what to do. A test that checks its own targets need not go `by_share` seen."""
    for side, eye in quality.eyes.items():
        if (by_share and eye.seen_percent < LEAST_SEEN_PERCENT) or eye.noise_deg is None:
            return (
                f"the {side} eye was seen in only {eye.seen_percent:.0f}% of the frames; "
                "check its picture and its camera, or choose a better stretch"
            )
        if eye.noise_deg > NOISIEST_DEG:
            return f"the {side} eye's trace is too noisy; check its focus and light, and repeat"
    return None

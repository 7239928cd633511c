"""Telling degrees from what is often saved in their place."""

import math

import numpy as np

from tracker.core.arrays import Floats
from tracker.core.errors import InputError

WIDEST_DEG = 90.0
FASTEST_DEG_S = 1200.0  # the largest saccades reach about 700
# Drift and noise move a fixating eye by 0.02° or more in 0.1 s, on the best of trackers.
WANDER_S, LEAST_WANDER_DEG = 0.1, 0.012
LOOKS_AROUND = 20  # times its wander


def in_degrees(name: str, times_s: Floats, values: Floats, units: str | None) -> Floats:
    """Unless `units` are stated, values that no eye could make in degrees are refused.

    What is beyond ±90° is a tracker's word for a lost eye, and becomes NaN.
    """
    values = np.degrees(values) if units == "rad" else values
    found = values[np.isfinite(values[:, 0])]
    low, high = (found >= 0) & (found < WIDEST_DEG), (found > 360 - WIDEST_DEG) & (found <= 360)
    if (low | high).all() and (low.any(axis=0) & high.any(axis=0)).any():
        values, found = (np.where(each > 180, each - 360, each) for each in (values, found))
    if (abs(found) > WIDEST_DEG).any(axis=1).sum() > len(found) / 2:
        raise InputError(
            f"{name} is beyond ±{WIDEST_DEG:g}; give degrees, not pixels, or state --units px"
        )
    if not units and len(found) > 2:
        period_s = float(np.median(np.diff(times_s)))
        _refuse_too_fast(name, values, period_s)
        _refuse_too_small(name, values, period_s)
    return np.where(np.any(abs(values) > WIDEST_DEG, axis=1, keepdims=True), np.nan, values)


def _refuse_too_fast(name: str, values: Floats, period_s: float) -> None:
    """A glitch leaps for one step. A saccade in millimetres or pixels keeps its speed up."""
    span = max(round(0.01 / period_s), 1)
    velocity = (values[span:] - values[:-span]) / (span * period_s)
    sustained = np.sqrt((velocity[span:] * velocity[:-span]).sum(axis=1).clip(0))
    impossible = (sustained > FASTEST_DEG_S).sum()
    if impossible > max(0.25 * (sustained > FASTEST_DEG_S / 3).sum(), 3 * span):
        raise InputError(
            f"{name} moves at over {FASTEST_DEG_S:g} a second, so its units cannot be degrees; "
            "convert millimetres or pixels to degrees, or state --units mm or --units px"
        )


def _refuse_too_small(name: str, values: Floats, period_s: float) -> None:
    span, found = max(round(WANDER_S / period_s), 1), values[np.isfinite(values[:, 0])]
    wander = np.linalg.norm(values[span:] - values[:-span], axis=1)
    if not len(wander := wander[np.isfinite(wander)]):
        return
    usual, (low, high) = np.median(wander), np.percentile(found, [1, 99], axis=0)
    if (
        max(-low.min(), high.max()) < math.pi / 2
        and usual < LEAST_WANDER_DEG
        and (high - low).max() > LOOKS_AROUND * usual
    ):
        raise InputError(
            f"{name} looks around within ±1.6, so its units seem to be radians or shares of a "
            "screen; convert it to degrees, or state --units rad or --units deg"
        )

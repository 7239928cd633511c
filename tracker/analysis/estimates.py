"""A figure with its 95% interval."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tracker.core.arrays import Floats

Z, MAD_TO_SIGMA, OUTLYING = 1.96, 1.4826, 2.0


class Estimate(NamedTuple):
    value: float
    error: float  # standard
    size: int  # of the sample

    @property
    def low(self) -> float:
        return self.value - Z * self.error

    @property
    def high(self) -> float:
        return self.value + Z * self.error

    def minus(self, other: "Estimate") -> "Estimate":
        size = self.size + other.size
        return Estimate(self.value - other.value, math.hypot(self.error, other.error), size)


def shown(
    estimate: Estimate | None, unit: Callable[[float], float] = float
) -> dict[str, float] | None:
    if not estimate:
        return None
    low, high = sorted(map(unit, (estimate.low, estimate.high)))
    return {"value": unit(estimate.value), "low": low, "high": high, "n": estimate.size}


def pooled(values: Floats, errors: Floats | float) -> Estimate | None:
    """A robust mean. Its error grows if the values scatter by more than their own errors say."""
    kept = np.isfinite(values + errors)
    values, errors = values[kept], np.broadcast_to(errors, kept.shape)[kept]
    if not len(values):
        return None
    weights = errors**-2.0
    middle = np.quantile(values, 0.5, weights=weights, method="inverted_cdf")
    for _ in range(3):
        scatter = max(MAD_TO_SIGMA * float(np.median(abs(values - middle) / errors)), 1.0)
        reach = OUTLYING * scatter * errors
        middle += np.average((values - middle).clip(-reach, reach), weights=weights)
    return Estimate(float(middle), scatter / math.sqrt(weights.sum()), len(values))

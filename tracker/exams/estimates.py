"""A figure with its 95% interval, and robust ways to get one."""

import math
from collections.abc import Callable
from typing import NamedTuple

import msgspec
import numpy as np

from tracker.core.arrays import Floats

Z = 1.96  # standard errors in half a 95% interval
MAD_TO_SIGMA = 1.4826  # for a normal distribution
HUBER = 2.0  # standard deviations, beyond which a value pulls no harder
TUKEY = 4.685  # standard deviations, beyond which a value does not count; the usual choice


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

    def negated(self) -> "Estimate":
        return self._replace(value=-self.value)

    def plus(self, other: "Estimate") -> "Estimate":
        size = self.size + other.size
        return Estimate(self.value + other.value, math.hypot(self.error, other.error), size)

    def widened(self, error: float) -> "Estimate":
        """With another, independent source of error."""
        return self._replace(error=math.hypot(self.error, error))

    def exceeds(self, limit: float, surely: float) -> bool:
        """Whether it is over `limit`, with its whole interval over `surely`."""
        return self.value > limit and self.low > surely

    def within(self, limit: float) -> bool:
        return -limit < self.low and self.high < limit


class Interval(msgspec.Struct, frozen=True):
    """An estimate as it is reported."""

    value: float
    low: float
    high: float
    n: int


def interval(estimate: Estimate | None, unit: Callable[[float], float] = float) -> Interval | None:
    if not estimate:
        return None
    value, *ends = (float(unit(each)) for each in (estimate.value, estimate.low, estimate.high))
    return Interval(value, min(ends), max(ends), estimate.size)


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
        reach = HUBER * scatter * errors
        middle += np.average((values - middle).clip(-reach, reach), weights=weights)
    # A few values cannot show their own scatter.
    few = math.sqrt(1 + (weights**2).sum() / weights.sum() ** 2)
    return Estimate(float(middle), few * scatter / math.sqrt(weights.sum()), len(values))


def regression(terms: Floats, values: Floats, errors: Floats, spread: float) -> list[Estimate]:
    """A robust coefficient for each column of `terms`, each of which is within about `spread`."""
    design, scaled = terms / errors[:, None], values / errors
    prior = np.eye(terms.shape[1]) / spread**2
    weights, scatter = np.ones(len(values)), 1.0
    for step in range(30):
        normal = (design.T * weights) @ design / scatter**2 + prior
        found = np.linalg.solve(normal, design.T @ (weights * scaled) / scatter**2)
        residuals = abs(scaled - design @ found)
        scatter = max(MAD_TO_SIGMA * float(np.median(residuals)), 1.0)
        # Least absolute deviations first, since Tukey's weights need a start that is near.
        weights = (1 - (residuals / (TUKEY * scatter)).clip(max=1) ** 2) ** 2
        weights = weights if step >= 20 else 1 / np.maximum(residuals / scatter, 0.3)
    spreads, sizes = np.sqrt(np.diag(np.linalg.inv(normal))), np.count_nonzero(terms, axis=0)
    return list(map(Estimate, found.tolist(), spreads.tolist(), sizes.tolist()))

"""Saccades and their post-saccadic oscillations (PSO), in a trace sampled at RATE_HZ."""

import math
from typing import NamedTuple

import numpy as np

from tracker.core.arrays import Floats, Integers
from tracker.kernels import kernel

RATE_HZ = 500
FIXATION, SACCADE, PSO, PURSUIT, BLINK, MISSING = range(6)
LABELS = ("fixation", "saccade", "pso", "pursuit", "blink", "missing")
LONGEST_HALF, FLANK = 50, 10  # samples


class Thresholds(NamedTuple):
    """Speeds are degrees a second. `_noise` is a multiple of the usual speed nearby."""

    smoothing_ms: float
    peak: float
    peak_noise: float
    onset: float
    onset_noise: float
    onset_share: float  # of the peak
    offset: float
    offset_share: float
    least_deg: float
    least_noise_s: float
    pso: float
    pso_noise: float
    pso_ms: float  # the longest
    rest_ms: float  # before a smaller saccade can follow
    blink_ms: float  # movements this close to a gap are the lid's


@kernel
def _edge(
    velocity: Floats, labels: Integers, peak: int, direction: int, heading: Floats, least: float
) -> int:
    """The last sample, going `direction` from the peak, that still moves along the heading."""
    at = peak
    while abs(at - peak) < LONGEST_HALF and 0 <= at + direction < len(labels):
        ahead = velocity[at + direction, 0] * heading[0] + velocity[at + direction, 1] * heading[1]
        if ahead < least or labels[at + direction] != FIXATION:
            break
        at += direction
    return at


@kernel
def _displacement(position: Floats, first: int, last: int) -> float:
    """Between the places where the eye rested before and after. A spike has none."""
    x = y = 0.0
    for step in range(FLANK):
        before, after = max(first - step, 0), min(last + step, len(position) - 1)
        x += position[after, 0] - position[before, 0]
        y += position[after, 1] - position[before, 1]
    return math.hypot(x, y) / FLANK


@kernel
def mark_saccades(
    position: Floats,
    velocity: Floats,
    speed: Floats,
    noise: Floats,
    peaks: Integers,
    limits: Thresholds,
    labels: Integers,
) -> None:
    """Take `peaks` fastest first, so that a saccade claims its PSO before that passes for more."""
    resting, heading = np.zeros(len(labels), np.bool_), np.empty(2)
    for peak in peaks:
        if labels[peak] != FIXATION or resting[peak]:
            continue
        top, usual = speed[peak], noise[peak]
        heading[0], heading[1] = velocity[peak, 0] / top, velocity[peak, 1] / top
        floor = limits.onset_noise * usual
        least = limits.onset + floor + limits.onset_share * top
        first = _edge(velocity, labels, peak, -1, heading, min(least, top / 2))
        least = limits.offset + floor + limits.offset_share * top
        last = _edge(velocity, labels, peak, 1, heading, min(least, top / 2))
        if _displacement(position, first, last) < limits.least_deg + limits.least_noise_s * usual:
            continue
        end = last
        for at in range(last + 1, min(last + int(limits.pso_ms * RATE_HZ / 1000), len(labels))):
            if labels[at] != FIXATION or at - end > FLANK:
                break
            if speed[at] > limits.pso + limits.pso_noise * usual:
                end = at
        for at in range(first, end + 1):
            labels[at] = SACCADE if at <= last else PSO
        for at in range(max(first - FLANK, 0), last + int(limits.rest_ms * RATE_HZ / 1000)):
            resting[min(at, len(labels) - 1)] = True

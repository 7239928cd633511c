"""A Kalman filter for the slip, as in a robot's mapping: each keyframe's slip is a state too.

So when the eye comes back to an old keyframe, those made in between are corrected as well. There is
a filter for each of four channels, all in millimetres: across, down, zoom and roll.
"""

import math

import numpy as np

from tracker.core.arrays import Floats
from tracker.kernels import kernel

CHANNELS, KEYFRAMES = 4, 40
SHIFT, STRETCH = 0, 2  # the first channel of each pair
SKIN, GLINTS = 0, 1
# The states. Each cue has two: the share of the eye's movement that it follows, and its bias.
SLIP, SPEED, FOLLOWS, BIAS, KEYS = 0, 1, 2, 4, 6
STATES = KEYS + KEYFRAMES

CREEP_LASTS_S = 5.0
WANDER_MM, CREEP_MM_S = 0.022, 0.07  # by how much the slip and its speed change in a second
_SHARES = np.array([1.0, 1.0, 0.2, 0.2])  # of that, in each channel
SKIN_FOLLOWS, GLINT_FOLLOWS = 0.1, 0.5
Index = int | np.int64  # Numba would compile a kernel anew for each constant that is an int


def start() -> tuple[Floats, Floats]:
    """Each channel's means and covariances."""
    means, covariances = np.zeros((CHANNELS, STATES)), np.zeros((CHANNELS, STATES, STATES))
    for cue, follows, spread in ((SKIN, SKIN_FOLLOWS, 0.3), (GLINTS, GLINT_FOLLOWS, 0.08)):
        means[:STRETCH, FOLLOWS + cue] = follows
        covariances[:STRETCH, FOLLOWS + cue, FOLLOWS + cue] = spread**2
    return means, covariances


@kernel
def _mix(
    mean: Floats, covariance: Floats, state: Index, kept: float, other: Index, share: float
) -> None:
    """Make a state `kept` times itself plus `share` times another."""
    mean[state] = kept * mean[state] + share * mean[other]
    for at in range(STATES):
        covariance[state, at] = kept * covariance[state, at] + share * covariance[other, at]
    for at in range(STATES):
        covariance[at, state] = kept * covariance[at, state] + share * covariance[at, other]


@kernel
def advance(means: Floats, covariances: Floats, elapsed_s: float) -> None:
    kept, slip, speed = math.exp(-elapsed_s / CREEP_LASTS_S), np.int64(SLIP), np.int64(SPEED)
    for channel in range(CHANNELS):
        mean, covariance, share = means[channel], covariances[channel], _SHARES[channel] ** 2
        _mix(mean, covariance, slip, 1.0, speed, min(elapsed_s, 1.0))
        _mix(mean, covariance, speed, kept, speed, 0.0)
        covariance[SLIP, SLIP] += share * WANDER_MM**2 * elapsed_s
        covariance[SPEED, SPEED] += share * CREEP_MM_S**2 * CREEP_LASTS_S * (1 - kept * kept) / 2


@kernel
def remember(means: Floats, covariances: Floats, key: int) -> None:
    """The present slip is that keyframe's, and no cue is biased against it yet."""
    for channel in range(CHANNELS):
        _mix(means[channel], covariances[channel], KEYS + key, 0.0, np.int64(SLIP), 1.0)
        for state in range(BIAS, KEYS):
            _mix(means[channel], covariances[channel], state, 0.0, state, 0.0)


@kernel
def observe(
    means: Floats,
    covariances: Floats,
    first: int,
    key: int,
    cue: int,
    sighting: Floats,
    bias_kept: float,
) -> complex:
    """Take in what a cue shows, against a keyframe, in two channels.

    `sighting` is complex: how far the cue and the pupil have moved, and the spreads of the cue's
    noise and bias. Returns the slip that the cue alone shows, less the estimate.
    """
    shown, links, bias_state = 0j, np.empty(STATES), BIAS + cue
    for side in range(2):
        mean, covariance, axis = (
            means[first + side],
            covariances[first + side],
            -1j if side else 1 + 0j,
        )
        moved, pupil_moved = (sighting[0] * axis).real, (sighting[1] * axis).real
        noise, bias = (sighting[2] * axis).real, (sighting[3] * axis).real
        _mix(mean, covariance, bias_state, bias_kept, bias_state, 0.0)
        covariance[bias_state, bias_state] += bias * bias * (1 - bias_kept * bias_kept)
        slipped, gain = mean[SLIP] - mean[KEYS + key], 1 - min(mean[FOLLOWS + cue], 0.8)
        turned = pupil_moved - slipped
        unexplained = moved - slipped - (1 - gain) * turned
        surprise, variance = unexplained - mean[bias_state], 1.0
        for again in range(2):
            # A cue that leaps has met a lid or the wrong glint, so its bias takes the blame.
            covariance[bias_state, bias_state] += again * max(surprise**2 / 2 - 2 * variance, 0.0)
            for at in range(STATES):
                links[at] = gain * (covariance[at, SLIP] - covariance[at, KEYS + key])
                links[at] += turned * covariance[at, FOLLOWS + cue] + covariance[at, bias_state]
            variance = gain * (links[SLIP] - links[KEYS + key]) + noise * noise
            variance += turned * links[FOLLOWS + cue] + links[bias_state]
        for at in range(STATES):
            share = links[at] / variance
            mean[at] += share * surprise
            for other in range(STATES):
                covariance[at, other] -= share * links[other]
        shown += unexplained / gain * axis.conjugate()
    return shown

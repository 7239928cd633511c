"""From Hough candidates to at most one verified ellipse."""

import math

import numpy as np

from tracker.core.arrays import Bytes, Floats, Integers
from tracker.detection import candidates as peak
from tracker.detection import verifier as net
from tracker.detection.ellipse import Ellipse, axes, mean_diameter, stretched
from tracker.detection.prefetch import prefetch
from tracker.detection.refine import refine
from tracker.kernels import kernel

LEAST_SCORE = 0.13  # the paper's threshold on the accumulator

# The verifier's verdicts are log odds.
WORTH_A_SECOND_LOOK = -2.5
WORTH_FITTING = 0.0
CERTAIN = 4.0  # enough to stop trying candidates
WELL_CENTRED = 0.2  # a patch this near the pupil's centre and size needs no second look

PEAK_SPREAD = 0.06  # of a Hough peak's position, in diameters
CUT_OFF_SUPPORT = 0.45  # on less of an arc, a pupil at the frame's edge is placed too far in
HELD = 0.08  # of its minor axis; a pupil that has moved further is left to the Hough transform
PLAIN_SUPPORT, PLAIN_CHANGE = 0.88, 0.06

FIELDS = 14 + net.SECTORS
(
    X, Y, MAJOR, MINOR, ANGLE_DEG, DIAMETER, ODDS, SUPPORT, VISIBLE, SPREAD,
    SCORE, PATTERN, LEVEL, VERIFIED, FIRST_SECTOR,
) = range(15)  # fmt: skip


@kernel
def _probability(odds: float) -> float:
    return 1 / (1 + math.exp(-odds))


@kernel
def locate(
    frame: Bytes,
    peaks: Integers,
    levels: Floats,
    most: int,
    bright: bool,
    weights: Floats,
    plan: Integers,
    activations: Floats,
) -> Floats:
    """The best of the first `most` candidates, as FIELDS numbers; or none, if all are hopeless."""
    network, kind = net.Network(weights, plan, activations), net.BRIGHT if bright else net.DARK
    found = np.zeros(FIELDS)
    best: Floats = np.zeros(net.OUTPUTS)
    best_odds = WORTH_FITTING
    for candidate in peak.candidates(peaks, levels, most):
        if candidate[peak.SCORE] < LEAST_SCORE:
            break
        x, y, diameter = candidate[peak.X], candidate[peak.Y], candidate[peak.DIAMETER]
        for _ in range(2):
            said = net.judge(network, net.cut_patch(frame, x, y, diameter))
            x, y = x + said[net.OFFSET_X] * diameter, y + said[net.OFFSET_Y] * diameter
            diameter *= math.exp(said[net.SIZE])
            off_centre = max(abs(said[net.OFFSET_X]), abs(said[net.OFFSET_Y]), abs(said[net.SIZE]))
            if said[kind] < WORTH_A_SECOND_LOOK or (
                off_centre < WELL_CENTRED and said[kind] > CERTAIN
            ):
                break
        if said[kind] > best_odds:
            best, best_odds = said, said[kind]
            found[X], found[Y], found[DIAMETER] = x, y, diameter
            found[SCORE], found[PATTERN] = candidate[peak.SCORE], candidate[peak.PATTERN]
            found[LEVEL] = candidate[peak.LEVEL]
            if best_odds > CERTAIN:
                break
    if best_odds == WORTH_FITTING:
        return found[:0]
    guess = stretched(found[X], found[Y], found[DIAMETER], best[net.PLUS], best[net.CROSS])
    seen = found[FIRST_SECTOR:]
    for sector in range(len(seen)):
        seen[sector] = _probability(best[net.FIRST_SECTOR + sector])
    found[ODDS], found[VISIBLE] = best_odds, _probability(best[net.VISIBLE])
    found[SPREAD] = math.exp(best[net.SPREAD])
    spread_px = found[SPREAD] * found[DIAMETER]
    ellipse, found[SUPPORT] = refine(frame, guess, spread_px, -1.0 if bright else 1.0, seen)
    if found[SUPPORT] < CUT_OFF_SUPPORT and _reaches_outside(ellipse, frame):
        return found[:0]
    _record(ellipse, found)
    found[VERIFIED] = 1
    return found


@kernel
def _refitted(frame: Bytes, x: float, y: float, bright: bool, last: Floats) -> Floats:
    """The pupil near (x, y), fitted without the verifier, if it is plainly the one that `last` was.

    That takes an edge nearly all the way round, and nearly the same size.
    """
    prefetch(frame, x, y, 0.6 * last[MAJOR], 1)
    found = last.copy()
    elongation, turn = math.log(last[MAJOR] / last[MINOR]) / 2, math.radians(2 * last[ANGLE_DEG])
    guess = stretched(
        x, y, last[DIAMETER], elongation * math.cos(turn), elongation * math.sin(turn)
    )
    spread_px, seen = PEAK_SPREAD * last[DIAMETER], last[FIRST_SECTOR:]
    ellipse, found[SUPPORT] = refine(frame, guess, spread_px, -1.0 if bright else 1.0, seen)
    _record(ellipse, found)
    found[VERIFIED] = 0
    change = max(abs(found[MAJOR] / last[MAJOR] - 1), abs(found[MINOR] / last[MINOR] - 1))
    return found if found[SUPPORT] >= PLAIN_SUPPORT and change < PLAIN_CHANGE else found[:0]


@kernel
def follow(frame: Bytes, peaks: Integers, levels: Floats, bright: bool, last: Floats) -> Floats:
    """The last pupil at the best peak, or nothing."""
    for candidate in peak.candidates(peaks, levels, 1):
        found = _refitted(frame, candidate[peak.X], candidate[peak.Y], bright, last)
        if len(found):
            found[SCORE], found[PATTERN] = candidate[peak.SCORE], candidate[peak.PATTERN]
            found[LEVEL] = candidate[peak.LEVEL]
        return found
    return last[:0].copy()


@kernel
def hold(frame: Bytes, bright: bool, last: Floats) -> Floats:
    """The last pupil about where it was, or nothing."""
    found = _refitted(frame, last[X], last[Y], bright, last)
    near = (
        len(found) > 0 and math.hypot(found[X] - last[X], found[Y] - last[Y]) < HELD * last[MINOR]
    )
    return found if near else found[:0]


@kernel
def _reaches_outside(ellipse: Ellipse, frame: Bytes) -> bool:
    across, down = math.hypot(ellipse.xx, ellipse.xy), math.hypot(ellipse.xy, ellipse.yy)
    height, width = frame.shape
    return not (across <= ellipse.x <= width - across and down <= ellipse.y <= height - down)


@kernel
def _record(ellipse: Ellipse, found: Floats) -> None:
    found[X], found[Y], found[DIAMETER] = ellipse.x, ellipse.y, mean_diameter(ellipse)
    found[MAJOR], found[MINOR], found[ANGLE_DEG] = axes(ellipse)

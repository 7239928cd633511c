"""Labelling each sample of a gaze trace: fixation, saccade, PSO, pursuit, blink or missing."""

import functools
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.interpolate import PchipInterpolator

from tracker.core.arrays import Floats, Integers, Mask
from tracker.core.events import Event
from tracker.core.eyes import BOTH_EYES
from tracker.events.saccades import (
    BLINK,
    FIXATION,
    LABELS,
    MISSING,
    PSO,
    PURSUIT,
    RATE_HZ,
    SACCADE,
    Thresholds,
    mark_saccades,
)

SETTINGS_FILE = Path(__file__).with_name("classifier.json")
BLINK_S = (0.05, 0.7)  # shorter or longer gaps are lost tracking
LONGEST_STEP_S = 0.2  # longer pauses are shortened to this, so that they cost no memory
SKIPPED = 2.5  # sample periods between rows; more means that frames were dropped
SPEED_SPAN_S = 0.006  # a speed over less measures noise
BLOCK, NOISE_BLOCKS, DRIFT_BLOCKS = 10, 41, 9  # medians are taken over every BLOCKth sample
PURSUIT_REACHES_S = (0.1, 0.25, 0.6)
AXIS_WEIGHTS = (1.0, 0.7)  # lids and a changing pupil make false drift, most of it vertical
# Jumps too small to be called saccades must still not add up to a pursuit.
MICROSACCADES = Thresholds(
    4.0, 15.0, 2.0, 8.0, 1.5, 0.04, 5.0, 0.03, 0.1, 0.01, 8.0, 2.0, 40.0, 40.0, 40.0
)


class Fitted(NamedTuple):
    thresholds: Thresholds
    pursuit_weights: Floats


class EvenTrace(NamedTuple):
    """A trace at RATE_HZ, with its gaps bridged but labelled."""

    position: Floats
    gaps: Integers  # FIXATION, BLINK or MISSING
    rows: Integers  # where each of the trace's own samples fell


@functools.cache
def fitted_settings() -> Fitted:
    stored = json.loads(SETTINGS_FILE.read_text())
    return Fitted(Thresholds(**stored["thresholds"]), np.array(stored["pursuit_weights"]))


def runs(values: Integers | Mask) -> tuple[Integers, Integers]:
    """Where each stretch of equal values starts, and where the next does."""
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    return starts, np.append(starts[1:], len(values))


def gap_labels(times_s: Floats, found: Mask, occluded: Mask | None = None) -> Integers:
    """A blink is a gap of a blink's length, with sight of the eye at both ends and no lost frames.

    Where `occluded` is known, it must also be true of a sample at one of those ends.
    """
    starts, ends = runs(found)
    before, after = np.maximum(starts - 1, 0), np.minimum(ends, len(found) - 1)
    period_s = float(np.median(np.diff(times_s)))
    length_s = times_s[ends - 1] - times_s[starts] + period_s
    blink = (length_s >= BLINK_S[0]) & (length_s <= BLINK_S[1]) & found[before] & found[after]
    blink &= times_s[after] - times_s[before] < 1.25 * period_s * (after - before)
    if occluded is not None:
        blink &= occluded[before] | occluded[after]
    kinds = np.where(found[starts], FIXATION, np.where(blink, BLINK, MISSING))
    return np.repeat(kinds, ends - starts).astype(np.int8)


def resample_evenly(times_s: Floats, degrees: Floats, gaps: Integers) -> EvenTrace:
    steps_s, found = np.diff(times_s), gaps == FIXATION
    period_s = np.median(steps_s)
    ticks = np.append(0, np.cumsum(np.minimum(steps_s, LONGEST_STEP_S))) * RATE_HZ
    rows, grid = np.rint(ticks).astype(np.int64), np.arange(round(ticks[-1]) + 1.0)
    known = degrees[found]
    if period_s * RATE_HZ > 1.2:  # straight lines would put corners in every saccade
        position = PchipInterpolator(ticks[found], known)(grid.clip(*ticks[found][[0, -1]]))
    else:
        size = max(round(1 / period_s / RATE_HZ), 1)
        breaks = np.diff(times_s[found], prepend=times_s[found][0]) > SKIPPED * period_s
        beside = ndimage.maximum_filter1d(breaks, size + 2)[:, None]  # no mean may span one
        known = np.where(beside, known, ndimage.uniform_filter1d(known, size, axis=0))
        position = np.column_stack([np.interp(grid, ticks[found], axis) for axis in known.T])
    previous = np.searchsorted(rows, grid, "right") - 1
    following = np.minimum(previous + (rows[previous] != grid), len(rows) - 1)
    between = np.maximum(gaps[previous], gaps[following])
    skipped = np.append(steps_s > SKIPPED * period_s, False)[previous] & (following != previous)
    between = np.where(skipped, np.maximum(between, MISSING), between)
    return EvenTrace(_without_unseen_moves(position, between), between, rows)


def _without_unseen_moves(position: Floats, gaps: Integers) -> Floats:
    """How far the eye went while it was lost for long is no movement of the samples beside."""
    starts, ends = runs(gaps)
    lost = (gaps[starts] == MISSING) & (ends - starts >= BLINK_S[0] * RATE_HZ)
    if not lost.any():
        return position
    unseen = ndimage.maximum_filter1d(np.repeat(lost, ends - starts), 3)
    steps = np.diff(position, axis=0, prepend=position[:1])
    return position - np.cumsum(steps * unseen[:, None], axis=0)


def _running_median(values: Floats, blocks: int) -> Floats:
    middles = ndimage.median_filter(values[::BLOCK], blocks, mode="reflect")
    return np.repeat(middles, BLOCK)[: len(values)]


def quick_movements(even: EvenTrace, limits: Thresholds) -> Integers:
    """Labels with all slow movement still called fixation."""
    sigma, labels = limits.smoothing_ms * RATE_HZ / 1000, even.gaps.astype(np.int8)
    velocity = RATE_HZ * ndimage.gaussian_filter1d(even.position, sigma, 0, 1, mode="nearest")
    velocity -= np.column_stack([_running_median(axis, DRIFT_BLOCKS) for axis in velocity.T])
    speed = np.hypot(*velocity.T)
    usual = np.median(speed[::BLOCK][labels[::BLOCK] == FIXATION]) if not labels.all() else 0
    noise = _running_median(np.where(labels == FIXATION, speed, usual), NOISE_BLOCKS)
    fast = speed > limits.peak + limits.peak_noise * noise
    peaks = np.flatnonzero(fast[1:-1] & (speed[1:-1] >= speed[:-2]) & (speed[1:-1] > speed[2:])) + 1
    peaks = peaks[np.argsort(-speed[peaks], kind="stable")]
    mark_saccades(even.position, velocity, speed, noise, peaks, limits, labels)
    # A moving lid drags the pupil's centre with it, which looks like a saccade.
    reach = 2 * round(limits.blink_ms * RATE_HZ / 2000) + 1
    moving = ndimage.maximum_filter1d(fast | ((labels != FIXATION) & (labels != MISSING)), reach)
    starts, ends = runs(ndimage.minimum_filter1d(moving, reach))
    in_blink = np.repeat(np.add.reduceat(labels == BLINK, starts) > 0, ends - starts)
    labels[in_blink & (labels != MISSING)] = BLINK
    return labels


def pursuit_features(even: EvenTrace, labels: Integers) -> Floats:
    """For every BLOCKth sample, how steadily the eye is gliding once quick moves are cut out."""
    labels = np.maximum(labels, quick_movements(even, MICROSACCADES))
    slow = ~ndimage.maximum_filter1d(labels != FIXATION, 2 * BLOCK + 1)
    smooth = ndimage.uniform_filter1d(even.position, BLOCK, axis=0, mode="nearest") * AXIS_WEIGHTS
    steps = np.diff(smooth, axis=0, prepend=smooth[:1]) * slow[:, None]
    glide, spent_s = np.cumsum(steps, axis=0)[::BLOCK], np.cumsum(slow)[::BLOCK] / RATE_HZ
    glide = ndimage.gaussian_filter1d(glide, 2, axis=0, mode="nearest")
    path = np.append(0, np.cumsum(np.hypot(*np.diff(glide, axis=0).T)))
    here, last = np.arange(len(glide)), len(glide) - 1

    def between(first: Integers, end: Integers) -> list[Floats]:
        far = np.hypot(*(glide[end] - glide[first]).T)
        speed = far / (spent_s[end] - spent_s[first] + 0.04)
        return [np.log(speed + 0.7), far / (path[end] - path[first] + 0.1)]

    starts, ends = runs(labels[::BLOCK] == FIXATION)
    first, end = np.repeat(starts, ends - starts), np.repeat(ends - 1, ends - starts)
    features = [np.ones(len(glide)), *between(first, end)]
    features.append(np.log(np.hypot(*(glide[end] - glide[first]).T) + 0.3))
    for reach in (round(seconds * RATE_HZ / BLOCK) for seconds in PURSUIT_REACHES_S):
        features += between(np.maximum(here - reach, 0), np.minimum(here + reach, last))
    # In pursuit the saccades go the way of the glide. Against a drift, they go back.
    first, end = np.maximum(here - reach, 0), np.minimum(here + reach, last)
    whole, gliding = smooth[::BLOCK], glide[end] - glide[first]
    travel = np.append(0, np.cumsum(np.hypot(*np.diff(whole, axis=0).T)))
    agreement = (gliding * (whole[end] - whole[first])).sum(axis=1) / (np.hypot(*gliding.T) + 0.2)
    return np.column_stack([*features, agreement / (travel[end] - travel[first] + 0.3)])


def classify(
    times_s: Floats,
    degrees: Floats,
    occluded: Mask | None = None,
    settings: Fitted | None = None,
) -> Integers:
    """An index into LABELS for each row of x, y. Times must rise; a missing sample is NaN."""
    found = np.isfinite(degrees[:, 0]) & np.isfinite(degrees[:, 1])
    if found.sum() < 2:
        return np.where(found, FIXATION, MISSING)
    limits, weights = settings or fitted_settings()
    gaps = gap_labels(times_s, found, occluded)
    even = resample_evenly(times_s, degrees, gaps)
    labels = quick_movements(even, limits)
    odds = ndimage.uniform_filter1d(pursuit_features(even, labels) @ weights, DRIFT_BLOCKS)
    labels[(labels == FIXATION) & np.repeat(odds > 0, BLOCK)[: len(labels)]] = PURSUIT
    own = labels[even.rows]
    return _with_whole_blinks(np.where(found, np.where(own == MISSING, FIXATION, own), gaps))


def _with_whole_blinks(labels: Integers) -> Integers:
    """A pupil that flickers under the lid does not make one blink into several."""
    starts, ends = runs(labels)
    kinds = labels[starts]
    kinds[1:-1][(kinds[:-2] == BLINK) & (kinds[1:-1] == MISSING) & (kinds[2:] == BLINK)] = BLINK
    return np.repeat(kinds, ends - starts)


def stretches(times_s: Floats, labels: Integers) -> tuple[Integers, Integers]:
    """Where each event starts, and where the next does. None runs on across absent samples."""
    steps_s = np.diff(times_s)
    absent = (steps_s > SKIPPED * np.median(steps_s)) & (labels[1:] != MISSING)
    absent &= (labels[1:] != BLINK) | (steps_s > BLINK_S[0])
    return runs(np.cumsum(np.append(False, absent | (labels[1:] != labels[:-1]))))


def describe(times_s: Floats, degrees: Floats, labels: Integers) -> list[Event]:
    """Each stretch of one label as an event."""
    if len(labels) < 2:
        return []
    starts, ends = stretches(times_s, labels)
    steps_s = np.diff(times_s)
    period_s = float(np.median(steps_s))
    span = min(max(round(SPEED_SPAN_S / period_s), 1), len(labels) - 1)
    speed = np.hypot(*(degrees[span:] - degrees[:-span]).T) / (times_s[span:] - times_s[:-span])
    speed = np.pad(speed, (span // 2, span - span // 2), "edge")

    # A quick movement is measured from the samples on either side of it, where they are there.
    quick = np.isin(labels[starts], (SACCADE, PSO))
    joined = np.concatenate([[False], steps_s <= SKIPPED * period_s, [False]])
    before, after = starts - (quick & joined[starts]), ends - 1 + (quick & joined[ends])
    # A saccade ends where the eye comes to rest, which is short of any overshoot.
    rings = np.flatnonzero((labels[starts[:-1]] == SACCADE) & (labels[starts[1:]] == PSO))
    after[rings] = np.where(
        np.isfinite(degrees[after[rings + 1], 0]), after[rings + 1], after[rings]
    )
    spreads = np.fmax.reduceat(degrees, starts) - np.fmin.reduceat(degrees, starts)
    table = np.column_stack(
        [
            times_s[starts],
            times_s[ends - 1] - times_s[starts] + period_s,
            np.add.reduceat(degrees, starts) / (ends - starts)[:, None],
            np.hypot(*(degrees[after] - degrees[before]).T),
            np.fmax(np.fmax.reduceat(speed, starts), speed[before]),
            np.hypot(*spreads.T),
            degrees[before],
            degrees[after],
            np.degrees(np.arctan2(*(degrees[after] - degrees[before]).T[::-1])) % 360,
        ]
    )
    table[labels[starts] >= BLINK, 2:] = np.nan
    cells = table.astype(object)
    cells[np.isnan(table)] = None
    rows = zip(labels[starts].tolist(), cells.tolist(), strict=True)
    return [
        Event._make((LABELS[label], *row[:7], False, False, *row[7:], BOTH_EYES))
        for label, row in rows
    ]

"""A subject looking around: fixations, saccades, pursuit, blinks and a restless pupil."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from tracker.core.arrays import Floats
from tracker.simulation.anatomy import Pose

RANGE_DEG = np.array([20.0, 14.0])
PURSUIT_SHARE = 0.15
DRIFT_DEG_S = 0.25
BLINK_CLOSING_S, BLINK_SHUT_S, BLINK_OPENING_S = 0.07, 0.05, 0.16
BLINK_GAP_S = (2.0, 6.0)


def saccade_duration_s(amplitude_deg: float) -> float:
    """The main sequence: 21 ms, and 2.2 ms for each degree."""
    return 0.021 + 0.0022 * amplitude_deg


def minimum_jerk(phase: float) -> float:
    phase = min(max(phase, 0.0), 1.0)
    return phase**3 * (10 - 15 * phase + 6 * phase**2)


def _legs(rng: np.random.Generator) -> Iterator[tuple[float, Floats, bool]]:
    """Each stretch of gaze: its duration, where it ends, and whether it is a saccade."""
    gaze = np.zeros(2)
    while True:
        fixation_s = 0.15 + rng.gamma(2, 0.12)
        gaze = gaze + rng.normal(0, DRIFT_DEG_S * fixation_s, 2)
        yield fixation_s, gaze, False
        goal = gaze + rng.uniform(0.2, 1) * (rng.uniform(-RANGE_DEG, RANGE_DEG) - gaze)
        amplitude, gaze = math.dist(goal, gaze), goal
        if rng.random() < PURSUIT_SHARE:
            yield amplitude / rng.uniform(8, 20), gaze, False
        else:
            yield saccade_duration_s(amplitude), gaze, True


def _gaze(rng: np.random.Generator, fps: float) -> Iterator[Floats]:
    start: Floats = np.zeros(2)
    began_s, frame = 0.0, 0
    for duration_s, end, is_saccade in _legs(rng):
        while (phase := (frame / fps - began_s) / duration_s) < 1:
            yield start + (end - start) * (minimum_jerk(phase) if is_saccade else phase)
            frame += 1
        start, began_s = end, began_s + duration_s


def _closure(rng: np.random.Generator, fps: float) -> Iterator[float]:
    """0 for open lids, 1 for shut."""
    blink_s = rng.uniform(1, 2)
    for frame in itertools.count():
        since = frame / fps - blink_s
        opening = minimum_jerk((since - BLINK_CLOSING_S - BLINK_SHUT_S) / BLINK_OPENING_S)
        yield minimum_jerk(since / BLINK_CLOSING_S) - opening
        if opening == 1:
            blink_s += rng.uniform(*BLINK_GAP_S)


def moments(seed: int, fps: float) -> Iterator[tuple[float, Floats, float]]:
    """Each frame's time, gaze and lid closure. A seed gives the same behaviour at any rate."""
    gaze_rng, blink_rng = np.random.default_rng(seed).spawn(2)
    times_s = (frame / fps for frame in itertools.count())
    return zip(times_s, _gaze(gaze_rng, fps), _closure(blink_rng, fps), strict=True)


def pose_at(time_s: float, x_deg: float, y_deg: float, closure: float) -> Pose:
    rest = Pose()
    pupil_mm = rest.pupil_mm + 0.5 * math.sin(0.6 * time_s) + 0.15 * math.sin(2.3 * time_s)
    upper = rest.upper_lid_mm + 0.16 * y_deg  # the upper lid follows the gaze
    lower = rest.lower_lid_mm + 0.15 * min(y_deg + 10, 0)  # and the lower, when it is far down
    return Pose(x_deg, y_deg, pupil_mm, upper + closure * (lower - upper), lower)


def poses(seed: int, fps: float) -> Iterator[Pose]:
    """A pose for each frame, for ever."""
    return (pose_at(time_s, x, y, closure) for time_s, (x, y), closure in moments(seed, fps))

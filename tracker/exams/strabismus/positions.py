"""The deviation in each position of gaze, once that straight ahead is known."""

import numpy as np

from tracker.core.arrays import Floats
from tracker.core.eyes import LEFT, RIGHT
from tracker.exams.strabismus.cover_test import NO_COVER, Solution
from tracker.exams.strabismus.holds import Hold
from tracker.exams.strabismus.results import Position, deviation, dioptres, further_off

OFF_TARGET_DEG = 2.0  # from where its other holds put it; the model's own bends are under half that
LEAST_HOLDS = 2  # aside, for an eye's scale to be known


def _undisturbed(holds: list[Hold], solution: Solution) -> list[Hold]:
    """With a turn or slip taken out, and without the holds of which it may be either side."""
    left_out, moved_at = solution.mishap.left_out, solution.mishap.moved_at
    if moved_at is None:
        return [hold for index, hold in enumerate(holds) if index not in left_out]
    before = max(index for index in range(moved_at) if holds[index].name == "centre")
    later = [hold._replace(degrees=hold.degrees - solution.moves_deg) for hold in holds[moved_at:]]
    return holds[: before + 1] + later


def _zeros(holds: list[Hold], eye: int, ahead_deg: Floats) -> dict[str, Floats]:
    """Where an eye would point if it were on each target.

    That is where it did point when alone, unless it fell short there or looked away.
    """
    centre = next(hold.target for hold in holds if hold.name == "centre")
    aside = {hold.name: hold for hold in holds if hold.name != "centre"}
    wanted = {
        name: np.subtract(hold.target.seen_by(eye), centre.seen_by(eye))
        for name, hold in aside.items()
    }
    reached = {
        hold.name: hold.degrees[eye] - ahead_deg
        for hold in holds
        if hold.name in aside
        and hold.target.covered == 1 - eye
        and np.isfinite(hold.degrees[eye, 0])
    }
    zeros = {"centre": ahead_deg}
    if len(reached) >= LEAST_HOLDS:
        gains = [reached[name] @ wanted[name] / (wanted[name] @ wanted[name]) for name in reached]
        gain = sorted(gains)[len(gains) // 2]
        for name, degrees in wanted.items():
            own = reached.get(name, np.full(2, np.inf))
            on_target = np.hypot(*(own - gain * degrees)) < OFF_TARGET_DEG
            zeros[name] = ahead_deg + (own if on_target else gain * degrees)
    return zeros


def positions_of(holds: list[Hold], solution: Solution) -> dict[str, Position]:
    """Those in which both eyes were seen."""
    holds = _undisturbed(holds, solution)
    if solution.mishap.cause == NO_COVER:
        holds = [hold for hold in holds if hold.target.covered is None or hold.seen_hidden]
    right, left = (_zeros(holds, eye, solution.zeros_deg[eye]) for eye in (RIGHT, LEFT))

    def apart_pd(name: str, covered: int | None) -> Floats | None:
        """The last time that it was seen, when a cover has had longest."""
        own = (h.apart_deg for h in holds[::-1] if (h.name, h.target.covered) == (name, covered))
        apart_deg = next((each for each in own if np.isfinite(each).all()), None)
        return None if apart_deg is None else dioptres(apart_deg - left[name] + right[name])

    positions = {}
    for name in (name for name in right if name in left):
        open_pd = dioptres(solution.deviation_deg) if name == "centre" else apart_pd(name, None)
        fixing = [apart_pd(name, 1 - eye) for eye in (RIGHT, LEFT)]
        under = [pd for pd in fixing if pd is not None]
        if open_pd is not None:
            covered = deviation(np.mean(under, axis=0)) if under else None
            by_right, by_left = (None if pd is None else deviation(pd) for pd in fixing)
            gaze_deg = next(hold.target[:2] for hold in holds if hold.name == name)
            positions[name] = Position(deviation(open_pd), covered, by_right, by_left, gaze_deg)
    return positions


def deviating_eye(holds: list[Hold], solution: Solution) -> str | None:
    """The one that is off its zero while both are open, if it is always the same one."""
    sides = {
        further_off(hold.degrees - solution.zeros_deg, solution.deviation_deg)
        for hold in _undisturbed(holds, solution)
        if hold.name == "centre" and hold.target.covered is None and np.isfinite(hold.degrees).all()
    }
    return sides.pop() if len(sides) == 1 else None

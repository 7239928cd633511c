"""The deviation straight ahead, from a cover test in which one thing may have gone wrong.

Three things are measured, each several times: the angle between the open eyes, and where each eye
points when it alone sees the target. That is its zero, with angle kappa and convergence in it.
The deviation is the first less the difference of the zeros. If the repeats disagree, every
single mishap that would explain them is tried, and all that do must give the same answer.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tracker.core.arrays import Floats
from tracker.core.eyes import EYES, LEFT, RIGHT
from tracker.exams.strabismus.holds import Hold
from tracker.exams.strabismus.results import dioptres

REPEATS_WITHIN_DEG = 1.0  # a steady head and a steady eye; it is under 2 PD
SAME_ANSWER_PD = 4.0  # two examiners agree to 6 or 7 with prisms
APART = 2  # the unknown that follows each eye's zero
TURN, SLIP = "the head turned", "the headset slipped"
GLANCE, NO_COVER = "the eyes left a target", "a cover was not on its eye"


class CoverTestError(Exception):
    """Why there is no answer, and what to do."""


class Mishap(NamedTuple):
    cause: str = ""
    left_out: frozenset[int] = frozenset()  # indices of holds
    moved_at: int | None = None  # the first hold after a TURN or a SLIP


class Solution(NamedTuple):
    mishap: Mishap
    zeros_deg: Floats  # by eye and axis
    moves_deg: Floats  # what the mishap added to each eye from then on
    deviation_deg: Floats  # the left eye less the right


def _readings(holds: list[Hold]) -> Iterator[tuple[int, int, Floats]]:
    """For each usable hold straight ahead: its index, the unknown that it measures, and that."""
    for index, hold in enumerate(holds):
        covered = hold.target.covered
        unknown = APART if covered is None else 1 - covered
        value = hold.apart_deg if covered is None else hold.degrees[unknown]
        if hold.name == "centre" and np.isfinite(value).all():
            yield index, unknown, value


def _solved(holds: list[Hold], mishap: Mishap) -> Solution | None:
    """None unless the mishap explains every reading, and leaves enough of them to go by."""
    rows, values = [], []
    for index, unknown, value in _readings(holds):
        if index not in mishap.left_out:
            after = mishap.moved_at is not None and index >= mishap.moved_at
            moved = after * np.array([(1, 0), (0, 1), (-1, 1)][unknown])
            extra = {SLIP: moved, TURN: [moved.sum()]}.get(mishap.cause, [])
            rows.append([*np.eye(3)[unknown], *extra])
            values.append(value)
    if not rows:
        return None
    found, _, rank, _ = np.linalg.lstsq(np.array(rows), np.array(values))
    if rank < len(found) or np.hypot(*(rows @ found - values).T).max() > REPEATS_WITHIN_DEG:
        return None
    moves = np.broadcast_to(found[3:] if len(found) > 3 else 0.0, (2, 2))
    return Solution(mishap, found[:2], moves, found[APART] - found[LEFT] + found[RIGHT])


def _single_mishaps(holds: list[Hold]) -> Iterator[Mishap]:
    indices = [index for index, *_ in _readings(holds)]
    trusted = {i for i, hold in enumerate(holds) if hold.target.covered is None or hold.seen_hidden}
    yield from (Mishap(GLANCE, frozenset([index])) for index in indices)
    yield from (Mishap(TURN, moved_at=index) for index in indices[1:])
    for eyes in ((RIGHT,), (LEFT,), (RIGHT, LEFT)):
        under_cover = {i for i, hold in enumerate(holds) if hold.target.covered in eyes}
        yield Mishap(NO_COVER, frozenset(under_cover - trusted))
    yield from (Mishap(SLIP, moved_at=index) for index in indices[1:])


def _require_evidence(holds: list[Hold]) -> None:
    readings = [(holds[index], unknown) for index, unknown, _ in _readings(holds)]
    if not any(unknown == APART for _, unknown in readings):
        raise CoverTestError(
            "the open eyes were not both seen to rest on the middle target; check that each "
            "camera still sees its pupil there, and repeat"
        )
    for eye in (RIGHT, LEFT):
        alone = [hold for hold, unknown in readings if unknown == eye]
        if not any(hold.seen_hidden for hold in alone):
            raise CoverTestError(
                f"the {EYES[1 - eye]} eye was never seen to be closed or covered while the other "
                "held the target; repeat, closing each eye when asked"
            )
        if len({hold.phase for hold in alone}) < 2:
            raise CoverTestError(
                f"the {EYES[eye]} eye held the target alone only once, so a turn of the head "
                "could pass for a squint; repeat to the end, closing each eye when asked"
            )


def straight_ahead(holds: list[Hold]) -> Solution:
    """Raises CoverTestError unless one answer explains all that was seen."""
    _require_evidence(holds)
    if clean := _solved(holds, Mishap()):
        return clean
    solutions = list(filter(None, (_solved(holds, each) for each in _single_mishaps(holds))))
    if not solutions:
        raise CoverTestError(
            "the eyes did not come back to the same places: the head turned or the headset "
            "slipped more than once, or the deviation comes and goes; repeat, with a chin rest"
        )
    answers_pd = np.array([dioptres(solution.deviation_deg) for solution in solutions])
    if np.ptp(answers_pd, axis=0).max() > SAME_ANSWER_PD:
        causes = ", or ".join(dict.fromkeys(solution.mishap.cause for solution in solutions))
        raise CoverTestError(f"either {causes}, and the answer depends on which; repeat")
    return solutions[0]

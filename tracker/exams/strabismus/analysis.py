"""The eyes' alignment: from a cover test, or from traces in which they share a zero."""

import math
from typing import NamedTuple

import numpy as np

from tracker.core.arrays import Floats
from tracker.core.eyes import LEFT, RIGHT
from tracker.exams.quality import quality_of, unusable
from tracker.exams.results import INCONCLUSIVE, NONE, Quality
from tracker.exams.strabismus import ALIGNMENT, POSITIONS
from tracker.exams.strabismus.cover_test import NO_COVER, CoverTestError, straight_ahead
from tracker.exams.strabismus.holds import apart_on_reopening, holds_of
from tracker.exams.strabismus.positions import deviating_eye, positions_of
from tracker.exams.strabismus.results import (
    Alignment,
    Deviation,
    Latent,
    Position,
    deviation,
    dioptres,
    further_off,
    in_words,
    named,
)
from tracker.exams.timeline import on_one_timeline, resting_places
from tracker.procedures.layouts import GRID
from tracker.traces.recordings import UNKNOWN_DIRECTION
from tracker.traces.traces import Traces

LIMITS_PD = 8.0, 6.0  # horizontal and vertical; less is within what a tracker's offsets give
ASIDE_DEG = 8.0
BEARINGS = {name: GRID[name] for name in POSITIONS}
COMITANT_PD = 8.0  # between positions or fixing eyes; the measure's own error stays under it
LEAST_POSITIONS = {"right", "left"}  # for comitance to be judged
STRETCHES, LEAST_RESTS = 4, 2  # over which a deviation must stay the same, and in each
CHANGED_PD = 7.0  # more than the volunteers' traces change by
EXAMINE = "run `gazed strabismus` with the subject, which has each eye look alone"


class StrabismusResult(Alignment, kw_only=True):
    quality: Quality
    latent: Latent | None = None
    positions: dict[str, Position] = {}  # noqa: RUF012
    incomitance_pd: float | None = None  # the most that it changes with gaze, or the fixing eye
    comitant: bool | None = None

    def figures(self) -> list[str]:
        found = super().figures()
        if (latent := self.latent) and latent.finding != NONE:
            found.insert(
                0,
                f"Under cover there is a latent deviation: {latent.finding}, {in_words(latent)}.",
            )
        if self.comitant is not None:
            change = f"it changes by {self.incomitance_pd:.0f} PD with gaze and the fixing eye"
            found.append(f"It is {'comitant' if self.comitant else 'incomitant'}: {change}.")
        return found


class _Measured(NamedTuple):
    positions: dict[str, Position]
    problem: str | None = None  # why they cannot be relied on
    deviating_eye: str | None = None


def _free_viewing(traces: Traces) -> _Measured:
    """The deviation wherever the eyes rested."""
    times_s, places = resting_places(on_one_timeline([traces.eyes[RIGHT], traces.eyes[LEFT]]))
    apart_deg = places[:, LEFT] - places[:, RIGHT]
    # Which eye fixes is not known, so gaze is aside only as far as both are.
    level = np.nan_to_num(places)
    bearings = (level.min(axis=1) > ASIDE_DEG).astype(int) - (level.max(axis=1) < -ASIDE_DEG)
    groups = {name: (bearings == way).all(axis=1) for name, way in BEARINGS.items()}
    positions = {
        name: Position(
            deviation(dioptres(np.median(apart_deg[rows], axis=0))),
            gaze_deg=tuple(np.median(level[rows], axis=(0, 1)).tolist()),
        )
        for name, rows in groups.items()
        if rows.any()
    }
    if "centre" not in positions:
        return _Measured(
            positions, "the eyes never rested straight ahead; repeat with a target there"
        )
    ahead = apart_deg[groups["centre"]]
    parts = np.array_split(ahead, max(min(STRETCHES, len(ahead) // LEAST_RESTS), 1))
    each_pd = np.nan_to_num([dioptres(np.median(part, axis=0)) for part in parts])
    change_pd = np.ptp(each_pd, axis=0).max()
    if change_pd > CHANGED_PD and len({named(pd, LIMITS_PD) for pd in each_pd}) > 1:
        return _Measured(
            positions,
            f"the angle between the eyes changes by {change_pd:.0f} PD: a camera slipped, or the "
            f"deviation comes and goes; {EXAMINE}",
        )
    offsets = places - traces.target.at(times_s)[:, None] if traces.target else places[:0]
    if not len(offsets := offsets[np.isfinite(offsets[:, 0, 0])]) or not ahead.any():
        return _Measured(positions)
    usual = np.median(np.nan_to_num(offsets), axis=0)
    return _Measured(positions, None, further_off(usual, np.median(ahead, axis=0)))


def _cover_test(traces: Traces, notes: list[str]) -> _Measured:
    holds = holds_of(traces)
    try:
        solution = straight_ahead(holds)
    except CoverTestError as error:
        return _Measured({}, str(error))
    positions, cause = positions_of(holds, solution), solution.mishap.cause
    reopened_deg = apart_on_reopening(traces)
    if (
        reopened_deg is not None
        and "centre" in positions
        and (covered := positions["centre"].covered)
    ):
        # A cover that passes infrared cannot be seen, but a closed eye shows what it should have.
        zeros_deg = solution.zeros_deg[LEFT] - solution.zeros_deg[RIGHT]
        open_pd = _pd(positions["centre"].manifest)[0]
        drifts_pd = dioptres(reopened_deg - zeros_deg)[0] - open_pd, _pd(covered)[0] - open_pd
        if abs(drifts_pd[0]) > LIMITS_PD[0] and abs(drifts_pd[1]) < abs(drifts_pd[0]) / 4:
            notes.append(
                "A closed eye drifted and a covered one did not, so the cover may not have been on."
            )
            positions = {
                name: Position(each.manifest, gaze_deg=each.gaze_deg)
                for name, each in positions.items()
            }
    if cause == NO_COVER:
        notes.append("A cover was not on its eye, so only the closing of each eye was used.")
    elif cause:
        notes.append(f"It seems that {cause} during the test. That is allowed for.")
    if unseen := [name for name in BEARINGS if name in {h.name for h in holds} - positions.keys()]:
        notes.append(f"The deviation could not be measured in gaze to the {', '.join(unseen)}.")
    return _Measured(positions, None, deviating_eye(holds, solution))


def _incomitance_pd(positions: dict[str, Position]) -> float | None:
    """Open and covered are kept apart, since a latent deviation is no incomitance."""
    if not positions.keys() >= LEAST_POSITIONS:
        return None
    opened = [_pd(each.manifest) for each in positions.values()]
    covered = [
        _pd(d) for each in positions.values() for d in (each.right_fixing, each.left_fixing) if d
    ]
    return max(float(np.ptp(np.nan_to_num(pds), axis=0).max()) for pds in (opened, covered) if pds)


def _pd(deviation: Deviation) -> Floats:
    return np.array([deviation.horizontal_pd, deviation.vertical_pd], float)


def _conclude(result: StrabismusResult, ahead: Position) -> None:
    open_pd = _pd(ahead.manifest)
    result.horizontal_pd, result.vertical_pd = (
        ahead.manifest.horizontal_pd,
        ahead.manifest.vertical_pd,
    )
    result.finding = named(np.nan_to_num(open_pd), LIMITS_PD)
    result.reason = (
        f"with both eyes open they are {math.hypot(*np.nan_to_num(open_pd)):.0f} PD apart"
    )
    if result.vertical_pd is None:
        result.notes.append("There are no y columns, so a vertical deviation was not measured.")
        if result.finding == NONE:
            result.finding = INCONCLUSIVE
            result.reason += (
                " horizontally, but nothing rules out a vertical deviation; add left_y and right_y"
            )
    if not ahead.covered:
        result.notes.append("No covered eye was seen, so a latent deviation was not measured.")
        return
    added = deviation(latent_pd := _pd(ahead.covered) - open_pd)
    result.latent = Latent(
        added.horizontal_pd,
        added.vertical_pd,
        finding=named(latent_pd, LIMITS_PD).replace("tropia", "phoria"),
    )
    if result.finding == result.latent.finding == NONE:
        result.notes.append("No eye moved under the cover. The cameras cannot tell if it was on.")


def analyse(traces: Traces) -> StrabismusResult:
    """`traces` hold one examination."""
    result = StrabismusResult(
        input=traces.name,
        subject=traces.subject,
        finding=INCONCLUSIVE,
        reason="",
        notes=list(traces.notes),
        quality=quality_of(traces),
    )
    examined = any(each.target.purpose == ALIGNMENT for each in traces.presentations)
    if len(traces.eyes) < 2:
        problem: str | None = "only one eye was recorded, and alignment needs both"
    elif not (examined or traces.shared_zero):
        problem = f"nothing shows where each eye points when it is on target; {EXAMINE}"
    elif examined and UNKNOWN_DIRECTION in (traces.unconfirmed or ""):
        problem = (
            "the eyes did not follow the targets; check that the subject sees them, and repeat"
        )
    elif not (problem := unusable(result.quality, by_share=not examined)):
        result.positions, problem, deviating = (
            _cover_test(traces, result.notes) if examined else _free_viewing(traces)
        )
    if problem:
        result.reason = problem
        return result
    _conclude(result, result.positions["centre"])
    result.deviating_eye = deviating if result.finding not in (NONE, INCONCLUSIVE) else None
    change_pd = result.incomitance_pd = _incomitance_pd(result.positions)
    # Free viewing has few rests far aside, and a tracker's gains alone differ by that much there.
    if examined and change_pd is not None:
        deviates = result.finding != NONE or (result.latent and result.latent.finding != NONE)
        result.comitant = change_pd < COMITANT_PD if deviates or change_pd >= COMITANT_PD else None
    if traces.unconfirmed:  # the signs would name a side
        result.horizontal_pd = result.vertical_pd = result.latent = result.deviating_eye = None
        result.positions = {}
        if result.finding != NONE:
            result.finding = INCONCLUSIVE
            result.reason += (
                f", but nothing confirms {traces.unconfirmed}; repeat, closing each eye when asked"
            )
    return result

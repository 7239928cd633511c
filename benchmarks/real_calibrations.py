"""Calibrations of real people, on the ellipses and markers that Pupil Capture stored."""

from collections.abc import Iterator

import numpy as np

from benchmarks.peers import Setup
from benchmarks.scoring import print_table
from calibration import targets
from calibration.mapping import quadratic_terms, separation_deg
from calibration.observations import Observations
from tracker.core.arrays import Floats
from tracker.processing.pupil_calibrations import Run, stored_runs

FOLDERS = ("pupil-core-vedb", "pupil-core-five-targets", "pupil-core-reading")
LEAST_SEEN = 0.5  # of a target's samples


def _on_targets(run: Run, seen: Observations, values: Floats) -> tuple[Floats, Floats]:
    """The median of `values` on each target that the eye was seen on, and where those were."""
    parts = ((values[targets.settled(seen.times_s, each)], each) for each in run.references)
    rows = [
        (*np.nanmedian(part, axis=0), each.x_deg, each.y_deg)
        for part, each in parts
        if len(part) and np.isfinite(part[:, 0]).mean() > LEAST_SEEN
    ]
    return np.reshape(rows, (-1, 4))[:, :2], np.reshape(rows, (-1, 4))[:, 2:]


def _polynomial_error(first: Run, later: Run, eye: int) -> float:
    """Of a quadratic in the pupil's centre, which is what Pupil's 2D gaze is."""
    (places, wanted), (later_places, truth) = (
        _on_targets(run, run.seen[eye], run.seen[eye].ellipses[:, :2] / 100)
        for run in (first, later)
    )
    weights = np.linalg.lstsq(quadratic_terms(places), wanted)[0]
    return float(separation_deg(quadratic_terms(later_places) @ weights, truth).mean())


def _rows(name: str, runs: list[Run]) -> Iterator[list[object]]:
    for number, (run, later) in enumerate(zip(runs, [*runs[1:], None], strict=True), 1):
        for eye, seen in sorted(run.seen.items()):
            outcome, next_ = run.outcome(eye), "-"
            if outcome.model and later:
                degrees = outcome.model.degrees(later.seen[eye].ellipses)
                error = separation_deg(*_on_targets(later, later.seen[eye], degrees)).mean()
                next_ = f"{error:.2f} / {_polynomial_error(run, later, eye):.2f}"
            count = (
                f"{len(_on_targets(run, seen, seen.ellipses[:, :2])[0])} of {len(run.references)}"
            )
            own = f"{outcome.error_deg:.2f}" if outcome.model else "refused"
            yield [f"{name}, run {number}, eye {eye}", count, own, next_]


def real_calibrations(setup: Setup) -> None:
    rows = (
        row
        for name in FOLDERS
        for row in _rows(name, list(stored_runs(setup.data / "others" / name)))
    )
    header = ["", "targets seen", "each left out, °", "on the next run, °: gazed / polynomial"]
    print_table("Real calibrations", header, rows)

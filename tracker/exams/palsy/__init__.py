"""Sixth nerve palsy: steps to each side, some up and down, and a slow sweep."""

from tracker.core.targets import Target
from tracker.exams.registry import Examination, later
from tracker.procedures.layouts import GRID, STEP_S, Field, preamble

STEP, SWEEP = "step", "sweep"
SWEEP_S = 2.0


def script(field: Field, repeats: int = 5) -> list[Target]:
    across = ["centre", *["right", "centre", "left", "centre"] * repeats]
    vertical = ["top", "bottom", "top", "bottom", "centre"]  # these time the two cameras
    steps = [field.target(*GRID[name], STEP_S, STEP, name) for name in (*across, *vertical, "left")]
    left, right = (field.target(*GRID[side], SWEEP_S, SWEEP, side) for side in ("left", "right"))
    there = left._replace(to_x_deg=right.x_deg, name="slowly to the right")
    back = right._replace(to_x_deg=left.x_deg, name="slowly to the left")
    return [*preamble(field), *steps, *[there, back] * repeats]


EXAMINATION = Examination(
    name="palsy",
    title="Sixth nerve examination",
    summary="Look for a sixth nerve palsy: live, or in recordings, CSV traces and face videos.",
    words={
        "none": "No abduction deficit was found.",
        "right": "The right eye shows an abduction deficit.",
        "left": "The left eye shows an abduction deficit.",
        "both": "Both eyes show an abduction deficit.",
        "other": "There is an asymmetry, but not that of a sixth nerve palsy.",
    },
    purposes=(STEP, SWEEP),
    script=script,
    analyse=later("tracker.exams.palsy.analysis:analyse"),
    page=later("tracker.exams.palsy.page:parts"),
    demo="sim:palsy:left:0.4",
    repeats=5,
    combine=later("tracker.exams.palsy.analysis:combined"),
    compared={
        path.format(side): (name.format(side), margin)
        for side in ("right", "left")
        for path, name, margin in (
            ("abduction.{}.range_ratio", "Range of the {} eye ÷ its fellow's", 0.08),
            ("abduction.{}.lag_ms", "Lag of the {} eye, ms", 5.0),
            ("abduction.{}.peak_velocity_ratio", "Peak velocity of the {} eye ÷ its fellow's", 0.1),
            ("limits.{}.reached_deg", "Abduction reached by the {} eye, °", 3.0),
        )
    },
)

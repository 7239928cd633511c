"""Nystagmus: straight ahead, in gaze to each side, and before drifting stripes."""

from tracker.exams.registry import Examination, later
from tracker.procedures.layouts import GRID, Field, Step, preamble

HOLDING, OPTOKINETIC = "gaze holding", "optokinetic"
AHEAD_S, ASIDE_S, STRIPES_S = 8.0, 5.0, 7.0
STRIPES_DEG_S = 20.0
WARNING = (
    "Moving stripes follow. They can bring on dizziness, migraine or a seizure in people who are "
    "prone to those. Go on only if that is safe."
)


def script(field: Field, _repeats: int = 0) -> list[Step]:
    """Stripes come last, since the eyes go on beating for a while after them."""
    holds = [
        field.target(*GRID[name], AHEAD_S if name == "centre" else ASIDE_S, HOLDING, name)
        for name in ("centre", "right", "left", "top", "bottom")
    ]
    if field.by_hand:
        return [*preamble(field), *holds]
    stripes = field.target(0, 0, STRIPES_S, OPTOKINETIC, "")
    drifts = [
        stripes._replace(name=f"stripes to the {name}", stripes_deg_s=way * STRIPES_DEG_S)
        for name, way in (("right", 1), ("left", -1))
    ]
    return [*preamble(field), *holds, WARNING, *drifts]


EXAMINATION = Examination(
    name="nystagmus",
    title="Nystagmus",
    summary="Measure spontaneous, gaze-evoked and optokinetic nystagmus: live, or in files.",
    words={
        "none": "No jerk nystagmus was found.",
        "left": "There is a nystagmus that beats to the left.",
        "right": "There is a nystagmus that beats to the right.",
        "up": "There is a nystagmus that beats upwards.",
        "down": "There is a nystagmus that beats downwards.",
    },
    purposes=(HOLDING, OPTOKINETIC),
    script=script,
    analyse=later("tracker.exams.nystagmus.analysis:analyse"),
    page=later("tracker.exams.nystagmus.page:parts"),
    demo="sim:nystagmus:left:8",
    needs_sides=False,
    draws=True,
    compared={
        "slow_phase_deg_s": ("Slow phase, °/s", 2.0),
        "frequency_hz": ("Frequency, Hz", 0.5),
        "amplitude_deg": ("Amplitude, °", 1.0),
    },
)

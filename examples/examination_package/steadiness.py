"""An examination for gazed: how still are the eyes on one target? gazed steadiness"""

import numpy as np

from tracker import Traces
from tracker.exams.registry import Examination
from tracker.exams.results import Result
from tracker.procedures.layouts import Field, Step, preamble
from tracker.reports import pages

STEADY_DEG = 1.0


class Steadiness(Result, kw_only=True):
    scatter_deg: float | None


def script(field: Field, _repeats: int) -> list[Step]:
    return [*preamble(field), field.target(0, 0, 4.0, "steadiness", "centre")]


def analyse(traces: Traces) -> Steadiness:
    start_s = traces.presentations[-1].start_s + 1 if traces.presentations else None
    held = [eye.degrees[eye.valid, 0] for eye in traces.between(start_s, None).eyes.values()]
    scatter = max((float(np.std(x)) for x in held if len(x)), default=None)
    finding, reason = "inconclusive", "no eye was seen; check the cameras"
    if scatter is not None:
        finding = "steady" if scatter < STEADY_DEG else "unsteady"
        reason = f"the eyes scatter by {scatter:.2f}°"
    return Steadiness(
        input=traces.name,
        subject=traces.subject,
        finding=finding,
        reason=reason,
        notes=list(traces.notes),
        scatter_deg=scatter,
    )


EXAMINATION = Examination(
    name="steadiness",
    title="Steadiness of fixation",
    summary="Measure how still the eyes hold one target.",
    words={"steady": "Fixation is steady.", "unsteady": "Fixation is unsteady."},
    purposes=("steadiness",),
    script=script,
    analyse=analyse,
    page=lambda result: [pages.table(["Scatter, °"], [[result.scatter_deg]])],
)

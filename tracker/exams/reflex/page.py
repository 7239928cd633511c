"""The light reflex report's own parts."""

from tracker.exams.reflex.analysis import ReflexResult
from tracker.exams.report import with_its_interval
from tracker.reports import pages

MEASURES = {
    "latency_s": ("Latency, s", 2),
    "initial_mm": ("Initial size, mm", 1),
    "least_mm": ("Least size, mm", 1),
    "constriction_percent": ("Constriction, %", 0),
    "mean_velocity_mm_s": ("Mean constriction velocity, mm/s", 1),
    "peak_velocity_mm_s": ("Peak constriction velocity, mm/s", 1),
    "dilation_mm_s": ("Dilation velocity, mm/s", 1),
    "t75_s": ("75% recovery, s", 1),
}


def parts(result: ReflexResult) -> list[str]:
    columns = {f"{side} pupil": each for side, each in result.eyes.items()}
    if result.right_less_left:
        columns["right less left"] = result.right_less_left
    rows = (
        [label, *(pages.number(getattr(each, name), decimals) for each in columns.values())]
        for name, (label, decimals) in MEASURES.items()
    )
    found = [pages.heading("The response"), pages.table(["", *columns], rows)] if columns else []
    if result.afferent:
        ratio = with_its_interval(result.afferent.left_to_right)
        words = f"The response to light in the left eye, over that to light in the right: {ratio}."
        found += [pages.heading("Each eye lit alone"), pages.paragraph(words)]
    if result.rig:
        scale = "Millimetres take the iris to be of average width, which is good to about 4%."
        found.append(pages.paragraph(scale, "quiet"))
    return found

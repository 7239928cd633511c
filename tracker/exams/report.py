"""An examination's page: what every one has, around its own parts."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tracker.core.eyes import EYES
from tracker.exams.registry import Examination
from tracker.exams.results import INCONCLUSIVE, Quality, Result
from tracker.reports import pages

if TYPE_CHECKING:
    from tracker.traces.traces import Traces


def words_for(exam: Examination, result: Result) -> str:
    return "Inconclusive." if result.finding == INCONCLUSIVE else exam.words[result.finding]


def _traces(traces: "Traces") -> str:
    figure, axes = pages.panels(2, 1, 3.7)
    for axis, panel in enumerate(axes):
        if traces.target:
            times_s = max((eye.times_s for eye in traces.eyes.values()), key=len)
            pages.draw_trace(
                panel, times_s, traces.target.at(times_s)[:, axis], pages.GREY, "target"
            )
        for eye, trace in traces.eyes.items():
            label = f"{EYES[eye]} eye"
            pages.draw_trace(
                panel, trace.times_s, trace.degrees[:, axis], pages.COLOURS[eye], label
            )
    axes[0].set(ylabel="to the right, °")
    axes[1].set(ylabel="upwards, °", xlabel="s")
    axes[1].sharex(axes[0])
    axes[0].legend(ncols=3, frameon=False, loc="lower right", bbox_to_anchor=(1, 1))
    return pages.picture(figure, "Each eye's position over time")


def _quality(quality: Quality) -> Iterator[str]:
    yield pages.heading("Data quality")
    yield pages.paragraph(
        f"From {quality.from_s:.1f} to {quality.to_s:.1f} s, at {quality.rate_hz:.0f} Hz."
    )
    rows = (
        [f"{side} eye", eye.seen_percent, eye.noise_deg, eye.span_deg]
        for side, eye in quality.eyes.items()
    )
    yield pages.table(["", "Seen, %", "Noise, °", "Horizontal span, °"], rows)


def page(exam: Examination, result: Result, traces: list["Traces"], photo: bytes | None) -> str:
    parts = [
        pages.paragraph(words_for(exam, result), "finding"),
        pages.paragraph(result.reason[0].upper() + result.reason[1:] + "."),
        *map(pages.paragraph, result.notes),
        pages.paragraph(pages.NO_DIAGNOSIS, "caution"),
    ]
    if photo:
        parts.append(pages.image(photo, "jpeg", "Both eyes, with the measured points"))
    parts += exam.page(result)
    if traces:
        parts += [pages.heading("Traces"), *map(_traces, traces)]
    if isinstance(quality := getattr(result, "quality", None), Quality):
        parts += _quality(quality)
    return pages.page(exam.title, f"{result.input} · subject {result.subject or 'unnamed'}", *parts)

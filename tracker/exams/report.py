"""An examination's page: what every one has, around its own parts."""

from datetime import datetime
from typing import TYPE_CHECKING

import numpy as np

from tracker.core.eyes import EYES
from tracker.exams.estimates import Interval
from tracker.exams.registry import Examination
from tracker.exams.results import INCONCLUSIVE, Mark, Quality, Result
from tracker.reports import pages
from tracker.traces.traces import EyeTrace, Traces

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LIT = "#facc15"
AXES = ("to the right, °", "upwards, °")
CLOSE_UP_S = 4.0


def words_for(exam: Examination, result: Result) -> str:
    return "Inconclusive." if result.finding == INCONCLUSIVE else exam.words[result.finding]


def with_its_interval(estimate: Interval | None) -> str | None:
    if not estimate:
        return None
    numbers, margin = (
        (estimate.value, estimate.low, estimate.high),
        (estimate.high - estimate.low) / 2,
    )
    return "{} ({} to {}), n = ".format(*(pages.earned(n, margin) for n in numbers)) + str(
        estimate.n
    )


def _shade(panel: "Axes", traces: Traces) -> None:
    """While an eye was covered or closed, in its own colour; and while a light was on."""
    named = set[str]()
    for target, start_s, end_s in traces.presentations:
        shades = {"light": LIT} if (target.brightness or 0) > 0.5 else {}
        if target.covered is not None:
            shades[f"{EYES[target.covered]} eye covered"] = pages.COLOURS[target.covered]
        for label, colour in shades.items():
            span_s = start_s, min(end_s, traces.span_s[1])
            alpha = 0.4 if colour == LIT else 0.1
            panel.axvspan(
                *span_s, color=colour, alpha=alpha, lw=0, label="_" * (label in named) + label
            )
            named.add(label)


def _draw_eye(panel: "Axes", eye: int, trace: EyeTrace, axis: int, marks: list[Mark]) -> None:
    times_s, colour = trace.times_s, pages.COLOURS[eye]
    pages.draw_trace(
        panel, times_s, trace.degrees[:, axis], colour, (*(f"{e} eye" for e in EYES), "eye")[eye]
    )
    marked = np.full(len(times_s), np.nan)
    for mark in (each for each in marks if each.axis == axis):
        rows = slice(*np.searchsorted(times_s, mark[:2]))
        marked[rows] = trace.degrees[rows, axis]
    if np.isfinite(marked).any():
        panel.plot(
            *pages.line_of(times_s, marked),
            color="black",
            lw=1.4,
            label="_" * (eye == 1) + "slow phase",
        )


def _traces(exam: Examination, traces: Traces, marks: list[Mark]) -> str:
    figure, axes = pages.panels(*((2, 1, 4.2) if exam.needs_gaze else (1, 1, 3.0)))
    for axis, panel in enumerate(axes):
        _shade(panel, traces)
        if traces.target and exam.needs_gaze:
            times_s = max((eye.times_s for eye in traces.eyes.values()), key=len)
            pages.draw_trace(
                panel, times_s, traces.target.at(times_s)[:, axis], pages.GREY, "target"
            )
        for eye, trace in traces.eyes.items():
            if exam.needs_gaze:
                _draw_eye(panel, eye, trace, axis, marks)
            else:
                sizes = trace.pupil_mm if trace.pupil_au is None else trace.pupil_au
                pages.draw_trace(
                    panel, trace.times_s, sizes, pages.COLOURS[eye], (*EYES, "the")[eye] + " pupil"
                )
                panel.set(ylabel="mm" if trace.pupil_au is None else "the tracker's units")
        if exam.needs_gaze:
            panel.set(ylabel=AXES[axis])
        else:
            for mark in marks:
                panel.axvline(mark.start_s, color="black", lw=0.6)
        panel.set_xlim(*traces.span_s)
    axes[-1].set(xlabel="s")
    entries = {k: v for p in axes for v, k in zip(*p.get_legend_handles_labels(), strict=True)}
    figure.legend(
        entries.values(), entries, ncols=6, frameon=False, loc="outside upper right", fontsize=8
    )
    return pages.picture(figure, "Each eye over time")


def _close_up(traces: Traces, marks: list[Mark]) -> str:
    """A few seconds from the first mark on, since the whole is too dense to judge them by."""
    figure, (panel,) = pages.panels(1, 1, 2.0)
    start_s, _, axis = marks[0]
    for eye, trace in traces.between(start_s - 0.5, start_s + CLOSE_UP_S).eyes.items():
        _draw_eye(panel, eye, trace, axis, marks)
    panel.set(xlabel="s", ylabel=AXES[axis])
    return pages.picture(figure, "The first slow phases, in black")


def _quality(result: Result) -> str:
    if not isinstance(quality := getattr(result, "quality", None), Quality):
        iris_px = getattr(quality, "iris_px", None)
        return f"irises {iris_px:.0f} px wide" if iris_px else "not measured"
    eyes = (
        f"{side} eye seen in {eye.seen_percent:.0f}%"
        + (f", with noise of {max(eye.noise_deg, 0.01):.2f}°" if eye.noise_deg else "")
        for side, eye in quality.eyes.items()
    )
    stretch = f"{quality.from_s:z.1f} to {quality.to_s:.1f} s at {quality.rate_hz:.0f} Hz"
    return "; ".join([stretch, *eyes])


def _circumstances(result: Result, now: str) -> str:
    def dated(text: str) -> str:
        return f"{datetime.fromisoformat(text):%Y-%m-%d %H:%M %z}"

    unknown, distance_mm = "not in the input", result.viewing_distance_mm
    return pages.facts(
        {
            "Subject": result.subject or "unnamed",
            "Examined": dated(result.recorded_at) if result.recorded_at else unknown,
            "Viewing distance": f"{distance_mm / 10:.0f} cm" if distance_mm else unknown,
            "Rig": result.rig or unknown,
            "Recording": result.input,
            "Data quality": _quality(result),
            "Analysed": f"{dated(now)}, by gazed {result.version}",
        }
    )


def page(
    exam: Examination, result: Result, traces: list[Traces], photo: bytes | None, now: str
) -> str:
    parts = [
        _circumstances(result, now),
        pages.paragraph(words_for(exam, result), "finding"),
        pages.paragraph(result.reason[0].upper() + result.reason[1:] + "."),
        *map(pages.paragraph, [*result.figures(), *result.notes]),
        pages.paragraph(pages.NO_DIAGNOSIS, "caution"),
    ]
    if photo:
        parts.append(pages.image(photo, "jpeg", "Both eyes, with the measured points"))
    parts += exam.page(result)
    if traces:
        parts.append(pages.heading("Traces"))
        parts += [_traces(exam, each, result.marks()) for each in traces]
        if exam.needs_gaze and result.marks():
            parts.append(_close_up(traces[0], result.marks()))
    return pages.page(exam.title, "", *parts)

"""A measurement as a picture, or as a page."""

from html import escape
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter

from tracker.core.clock import MILLISECOND, SECOND
from tracker.core.outputs import atomic_write
from tracker.reports import pages
from tracker.stream.messages import Message
from tracker.tools.latency.measure import Measurement
from tracker.tools.latency.report import BUDGET_MS, STAGES, as_text


def _figure(measured: Measurement, report: Message) -> Figure:
    figure = Figure(figsize=(11, 4.5), layout="constrained")
    over_time, spread = figure.subplots(1, 2, sharey=True)
    time_s = (np.array(measured.arrival_ns) - measured.arrival_ns[0]) / SECOND
    over_time.plot(time_s, np.array(measured.total_ns) / MILLISECOND, "k.", markersize=2)
    over_time.set(xlabel="time, s", ylabel="latency, ms", yscale="log", ylim=(0.01, None))
    over_time.yaxis.set_major_formatter(FormatStrFormatter("%g"))
    curves = {
        "frame to subscriber": (measured.total_ns, "k-"),
        **{label: (getattr(measured, f"{name}_ns"), "-") for name, label in STAGES.items()},
        "bare ZeroMQ hop": (measured.hop_ns, "k:"),
    }
    for label, (durations, style) in curves.items():
        shares = np.linspace(0, 100, len(durations))
        spread.plot(shares, np.sort(durations) / MILLISECOND, style, label=label)
    spread.set(xlabel="percentile")
    for axes in (over_time, spread):
        axes.axhline(BUDGET_MS, color="tab:red", linestyle="--", label=f"{BUDGET_MS:g} ms budget")
        axes.set_ylim(top=2 * max(BUDGET_MS, report["latency_ms"]["max"]))
        axes.grid(alpha=0.3)
    figure.legend(*spread.get_legend_handles_labels(), loc="outside right center")
    sources = ", ".join(f"{Path(e['source']).name} at {e['fps']:.1f} fps" for e in report["eyes"])
    figures = ", ".join(f"{name} {value:.2f} ms" for name, value in report["latency_ms"].items())
    figure.suptitle(f"{sources}: {figures}", parse_math=False)
    figure.supxlabel(f"Leaves out {report['leaves_out']}.", fontsize="small")
    return figure


def plot(measured: Measurement, report: Message, path: Path) -> None:
    with atomic_write(path) as draft:
        _figure(measured, report).savefig(draft, dpi=120)


def write_page(measured: Measurement, report: Message, path: Path) -> None:
    """All that someone who cites the figures needs."""
    about, _, figures = as_text(report).partition("\n")
    parts = [
        pages.paragraph(f"Measured for {report['seconds']:g} s, with `gazed bench latency`."),
        f"<pre>{escape(figures)}</pre>",
        pages.picture(_figure(measured, report), "Latency over time, and its percentiles"),
        pages.heading("The rig"),
        f"<pre>{escape(report['rig'] or '')}</pre>",
    ]
    with atomic_write(path) as draft:
        draft.write_text(pages.page("Latency", about, *parts), encoding="utf-8")

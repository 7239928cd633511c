"""Printable HTML reports that need no other file."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tracker.core.arrays import Floats
from tracker.core.version import VERSION

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

COLOURS = ("#c2410c", "#1d4ed8", "#0f766e")  # the right eye, the left, and both as one
GREY = "#94a3b8"
MOST_COLUMNS = 2000
LONGEST_STEP = 2.5  # sample periods that a line may span
NO_DIAGNOSIS = (
    "This is a research measure, not a diagnosis. Its sensitivity was measured on modelled "
    "conditions only, and it has not been tried on patients."
)


def cell(value: object) -> str:
    if value is None:
        return "\N{EN DASH}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:z.{3 if 0 < abs(value) < 0.1 else 2 if 0 < abs(value) < 20 else 1}f}"
    return str(value)


def number(value: float | None, decimals: int) -> str:
    return cell(None) if value is None else f"{value:z.{decimals}f}"


def earned(value: float, margin: float) -> str:
    """To the place of its margin's first digit, or the second if the first is a 1."""
    return number(value, int(np.clip(-np.floor(np.log10(max(margin, 1e-9) / 2)), 0, 3)))


def heading(text: str) -> str:
    return f"<h2>{escape(text)}</h2>"


def paragraph(text: str, kind: str = "") -> str:
    return f'<p class="{kind}">{escape(text)}</p>'


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    head = "".join(f"<th>{escape(name)}</th>" for name in header)
    body = ("".join(f"<td>{escape(cell(value))}</td>" for value in row) for row in rows)
    return f"<table><tr>{head}</tr>{''.join(f'<tr>{row}</tr>' for row in body)}</table>"


def facts(rows: dict[str, str]) -> str:
    cells = (f"<tr><th>{escape(k)}</th><td>{escape(v)}</td></tr>" for k, v in rows.items())
    return f'<table class="about">{"".join(cells)}</table>'


def panels(rows: int, columns: int, height: float) -> tuple["Figure", list["Axes"]]:
    from matplotlib.figure import Figure  # slow to load, and a photo's page has no plot

    figure = Figure((8.2, height), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False).ravel().tolist()
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
        each.grid(color="#e2e8f0", linewidth=0.5)
        each.set_axisbelow(True)
    return figure, axes


def line_of(times_s: Floats, values: Floats) -> tuple[Floats, Floats]:
    """It bridges no gap. That of a long trace has only each column's extremes."""
    if len(times_s) > 2:
        steps_s = np.diff(times_s)
        gaps = np.flatnonzero(steps_s > LONGEST_STEP * np.median(steps_s)) + 1
        times_s, values = np.insert(times_s, gaps, times_s[gaps]), np.insert(values, gaps, np.nan)
    if (step := len(values) // MOST_COLUMNS) > 2:
        starts = np.arange(0, len(values), step)
        extremes = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
        columns = np.column_stack([*extremes, np.maximum.reduceat(values, starts)])
        # A column with a gap in it is joined to neither neighbour.
        columns[:-1, 2] += 0 * columns[1:, 2]
        times_s, values = np.repeat(times_s[starts], 3), columns.ravel()
    return times_s, values


def draw_trace(axes: "Axes", times_s: Floats, values: Floats, colour: str, label: str) -> None:
    axes.plot(*line_of(times_s, values), color=colour, linewidth=0.8, label=label)


def image(data: bytes, kind: str, description: str) -> str:
    source = f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
    return f'<img src="{source}" alt="{escape(description)}">'


def picture(figure: "Figure", description: str) -> str:
    figure.savefig(data := io.BytesIO(), format="png", dpi=170)
    return image(data.getvalue(), "png", description)


def page(title: str, subtitle: str, *parts: str) -> str:
    style = Path(__file__).with_name("report.css").read_text()
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(title)}</title>'
        f'<link rel="icon" href="data:,"><style>{style}</style><h1>{escape(title)}</h1>'
        f"{paragraph(subtitle, 'quiet')}{''.join(parts)}"
        f"{paragraph(f'gazed {VERSION}', 'quiet')}</html>\n"
    )

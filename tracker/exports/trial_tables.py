"""The files of `gazed trials`."""

import csv
from pathlib import Path

import numpy as np
import polars as pl

from tracker.core.errors import InputError
from tracker.core.outputs import as_text, atomic_write, refuse_existing
from tracker.traces.trials import Trials

EPOCH_COLUMNS = ("trial", "time_s", "x_deg", "y_deg", "event", "pupil", "pupil_change", "bridged")
PICTURES = (".png", ".pdf", ".svg")
MOST_CONDITIONS, POINTS = 20, 500


class Outputs:
    """Make it first, so that a bad name is found before the work is done."""

    def __init__(self, source: Path, table: Path, epochs: Path | None, plot: Path | None) -> None:
        self._table, self._epochs, self._plot = table, epochs, plot
        paths = list(filter(None, (table, epochs, plot)))
        if len({path.resolve() for path in (source, *paths)}) <= len(paths):
            raise InputError("the input and each output need names of their own")
        if plot and plot.suffix.lower() not in PICTURES:
            raise InputError(f"{plot}: a plot's name ends in {' or '.join(PICTURES)}")
        for path in paths:
            refuse_existing(path)

    def write(self, trials: Trials, by: str) -> None:
        if by not in trials.rows[0]:
            raise InputError(
                f"the trials have no field {by!r}; choose from {', '.join(trials.rows[0])}"
            )
        conditions = ["" if row[by] is None else str(row[by]) for row in trials.rows]
        if self._plot and len(set(conditions)) > MOST_CONDITIONS:
            raise InputError(
                f"{by} has over {MOST_CONDITIONS} values to plot; choose another with --by"
            )
        with (
            atomic_write(self._table) as draft,
            draft.open("w", newline="", encoding="utf-8", errors="replace") as file,
        ):
            table = csv.writer(file, lineterminator="\n")
            table.writerow(map(as_text, trials.rows[0]))
            for row in trials.rows:
                table.writerow(
                    round(v, 6) if isinstance(v, float) else as_text(v) for v in row.values()
                )
        if self._epochs:
            with atomic_write(self._epochs) as draft:
                _write_epochs(trials, [row[by] for row in trials.rows], draft)
        if self._plot:
            with atomic_write(self._plot) as draft:
                _plot(trials, conditions, by, draft)


def _write_epochs(trials: Trials, conditions: list[object], path: Path) -> None:
    with path.open("wb") as file:
        for epoch, condition in zip(trials.epochs(), conditions, strict=True):
            trial, times_s, degrees, *rest, bridged = epoch
            columns = np.full(len(times_s), trial), times_s, *degrees.T, *rest, bridged.astype(int)
            table = pl.DataFrame(dict(zip(EPOCH_COLUMNS, columns, strict=True))).fill_nan(None)
            cell = None if condition is None else str(as_text(condition))
            table = table.with_columns(condition=pl.Series([cell] * len(table), dtype=pl.String))
            table.write_csv(file, include_header=trial == 1, float_precision=6)


def _plot(trials: Trials, conditions: list[str], by: str, path: Path) -> None:
    """Each condition's mean and its standard error, while at least half of its trials have data."""
    from matplotlib.figure import Figure

    from tracker.events.both_eyes import resampled

    length_s = np.median([row["duration_s"] for row in trials.rows])
    grid_s = np.linspace(-trials.baseline_s, length_s, POINTS)
    curves = np.array(
        [
            resampled(e.times_s, np.column_stack([e.degrees, e.pupil_change]), grid_s)
            for e in trials.epochs()
        ]
    )
    unit = next(filter(None, (row["pupil_unit"] for row in trials.rows)), None)
    labels = ["right, °", "up, °", *[f"pupil's change, {unit}"] * bool(unit)]
    figure = Figure((8.2, 2.2 * len(labels)), layout="constrained")
    panels = figure.subplots(len(labels), sharex=True)
    for name in dict.fromkeys(conditions):
        own = np.ma.masked_invalid(curves[np.equal(conditions, name)])
        counts = own.count(axis=0)
        means = np.where(2 * counts >= len(own), own.mean(axis=0).filled(np.nan), np.nan)
        errors = own.std(axis=0).filled(np.nan) / np.sqrt(np.maximum(counts - 1, 1))
        for panel, mean, error in zip(panels, means.T, errors.T, strict=False):
            (line,) = panel.plot(
                grid_s, mean, linewidth=1.2, label=f" {name} ({len(own)})".replace("$", r"\$")
            )
            panel.fill_between(
                grid_s, mean - error, mean + error, color=line.get_color(), alpha=0.2, linewidth=0
            )
    for panel, label in zip(panels, labels, strict=True):
        panel.axvline(0, color="grey", linewidth=0.6)
        panel.spines[["top", "right"]].set_visible(False)
        panel.set_ylabel(label)
    panels[-1].set_xlabel("s from the marker")
    figure.legend(
        *panels[0].get_legend_handles_labels(),
        title=f"{by} (trials)".replace("$", r"\$"),
        loc="outside right upper",
        frameon=False,
    )
    figure.savefig(path, dpi=150)

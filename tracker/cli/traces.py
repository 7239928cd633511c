"""gazed events, trials and report"""

from pathlib import Path
from typing import Any

import click

from tracker.cli import options
from tracker.core.eyes import BOTH_EYES
from tracker.core.outputs import atomic_write, refuse_existing
from tracker.traces.options import Reading


@click.command()
@click.argument("source", metavar="INPUT", type=options.PATH)
@click.option("--out", required=True, type=options.PATH, help="A label for each row.")
@click.option("--list", "listing", type=options.PATH, help="Also a row for each event.")
@options.eye
@options.as_json
@options.reading
def events(
    source: Path, out: Path, listing: Path | None, eye: int | None, as_json: bool, how: Reading
) -> None:
    """Label the samples of a recording, a trace or another tracker's file."""
    from tracker.exports.event_tables import write_events

    summary = write_events(source, out, listing, BOTH_EYES if eye is None else eye, how)
    for note in summary["notes"]:
        click.echo(f"{source}: {note}", err=True)
    counts = (f"{count} {label}" for label, count in summary["events"].items())
    options.tell(summary, f"{source}: {', '.join(counts)}", as_json)


@click.command()
@click.argument("source", metavar="INPUT", type=options.PATH)
@click.option(
    "--out", required=True, type=options.PATH, help="A CSV file, with a row for each trial."
)
@click.option(
    "--at",
    multiple=True,
    metavar="LABEL",
    help="The markers that begin trials; * stands for anything.",
)
@click.option("--seconds", type=options.Number(0.01, 3600), help="Each trial's length.")
@click.option(
    "--baseline",
    "baseline_s",
    type=options.Number(0, 60),
    default=0.2,
    help="Seconds before each marker.",
)
@click.option(
    "--least-saccade",
    "least_saccade_deg",
    type=options.Number(0, 90),
    default=1.0,
    help="Degrees, for a first saccade.",
)
@click.option("--epochs", type=options.PATH, help="Also a CSV file of every trial's samples.")
@click.option(
    "--plot", type=options.PATH, help="Also a .png, .pdf or .svg of each condition's mean."
)
@click.option("--by", default="label", metavar="FIELD", help="The field that is the condition.")
@options.eye
@options.as_json
@options.reading
def trials(
    source: Path,
    out: Path,
    epochs: Path | None,
    plot: Path | None,
    by: str,
    eye: int | None,
    as_json: bool,
    how: Reading,
    **cutting: Any,
) -> None:
    """Cut an input at its annotations, targets or trial messages, and measure each trial."""
    from tracker.exports.trial_tables import Outputs
    from tracker.traces.reading import read_traces
    from tracker.traces.trials import cut_trials

    outputs = Outputs(source, out, epochs, plot)
    traces = read_traces(source, **how._asdict())
    found = cut_trials(traces, eye=BOTH_EYES if eye is None else eye, **cutting)
    outputs.write(found, by)
    for note in traces.notes:
        click.echo(f"{source}: {note}", err=True)
    summary = {
        "input": str(source),
        "out": str(out),
        "trials": len(found.rows),
        "notes": traces.notes,
    }
    options.tell(summary, f"{source}: {len(found.rows)} trials; wrote {out}", as_json)


@click.command()
@click.argument("source", metavar="INPUT", type=options.PATH)
@click.option("--out", type=options.PATH, help="A new HTML file; by default beside the input.")
@options.calibration
@options.as_json
@options.reading
def report(
    source: Path, out: Path | None, calibration: Path | None, as_json: bool, how: Reading
) -> None:
    """Write the quality of a recording, or of another tracker's file, on one page."""
    from tracker.reports import quality
    from tracker.traces.reading import read_in_pieces

    refuse_existing(
        out := out or (source.resolve() if source.is_dir() else source).with_suffix(".html")
    )
    summary, page = quality.report(read_in_pieces(source, how, calibration))
    with atomic_write(out) as draft:
        draft.write_text(page, encoding="utf-8")
    options.tell({**summary, "out": str(out)}, f"wrote {out}", as_json)

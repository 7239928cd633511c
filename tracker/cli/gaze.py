"""gazed subject, calibrate, events and report"""

import functools
import sys
from pathlib import Path

import click

from firmware_config.screen import Screen
from tracker.cli import options
from tracker.core.errors import InputError
from tracker.core.eyes import EYES
from tracker.core.outputs import atomic_write, refuse_existing, refuse_foreign
from tracker.stream.messages import Message

LABELS_HEADER = "t_s,x_deg,y_deg,label,event"
EVENTS_HEADER = (
    "event,label,start_s,duration_s,x_deg,y_deg,amplitude_deg,peak_velocity_deg_s,dispersion_deg"
)


@click.command()
@click.argument("name", metavar="[ID]", required=False)
@options.port
def subject(name: str | None, port: int) -> None:
    """Begin with a new person: forget the eye models, learned patterns and calibration.

    With no ID, print the present one.
    """
    from tracker.stream.client import Client

    with Client(port) as client:
        if name is not None:
            client.request("subject.set", id=name)
        click.echo(client.status()["subject"] or "no subject is named")


def _print_result(summary: Message) -> None:
    for eye in summary["eyes"]:
        verdict = f"FAILED: {eye['reason']}"
        if eye["passed"]:
            verdict = (
                f"accuracy {eye['accuracy_deg']:.2f}°, precision {eye['precision_deg']:.3f}° RMS, "
                f"data loss {eye['data_loss']:.1%}"
            )
        click.echo(f"{EYES[eye['id']]} eye: {verdict}")
        for name, why in eye["bad_targets"].items():
            click.echo(f"  left out the {name} target: {why}")
    if summary["file"]:
        click.echo(f"saved to {summary['file']}, with its plot beside it")


@click.command()
@click.option("--points", type=click.Choice([5, 9, 13]), default=9)
@click.option(
    "--alone", type=click.Choice(["no", "each", *EYES]), default="no", help="Cover the other eye."
)
@click.option(
    "--reach",
    type=(options.Number(-40, 20), options.Number(-20, 40)),
    default=(-20, 20),
    metavar="LEFT RIGHT",
    help="Keep the targets within these degrees.",
)
@click.option("--drift", is_flag=True, help="Only correct drift, on one target.")
@click.option(
    "--load",
    type=options.PATH,
    is_flag=False,
    flag_value="",
    metavar="[FILE]",
    help="Only load a saved one: the subject's newest, or from a file or a recording.",
)
@options.screen
@options.display
@options.port
@options.as_json
def calibrate(
    points: int,
    alone: str,
    reach: tuple[float, float],
    drift: bool,
    load: Path | None,
    screen: Screen | None,
    display: str | None,
    port: int,
    as_json: bool,
) -> None:
    """Calibrate and validate on the target page. The head must be kept still."""
    from tracker.procedures import calibrating
    from tracker.procedures.session import Session
    from tracker.recording import calibrations
    from tracker.stream.client import Client

    if reach[1] - reach[0] < 10:
        raise click.UsageError("--reach must span at least 10°, from left to right")
    with Session(functools.partial(Client, port), screen) as session:
        if load:
            path = calibrations.newest(session.status["subject"]) if load == Path() else load
            session.client.request("calibration.set", calibration=calibrations.load(path).to_dict())
            return (
                options.print_json({"loaded": str(path)})
                if as_json
                else click.echo(f"loaded {path}")
            )
        if drift:
            with options.opened_display(session, display or "page") as shown:
                found = calibrating.correct_drift(session, shown)
            lines = (
                f"{side} eye: moved by {-x:+.2f}°, {-y:+.2f}°"
                for side, (x, y) in found["drift_deg"].items()
            )
            return options.print_json(found) if as_json else click.echo("\n".join(lines))
        with calibrating.announced(session.client) as results:
            procedure = calibrating.Calibrating(session, points, calibrating.ALONE[alone], reach)
            with options.opened_display(session, display or "page") as shown:
                results.append(procedure.run(shown))
                while sys.stdin.isatty() and any(o.bad for o in results[-1].outcomes.values()):
                    _print_result(results[-1].summary())
                    if not (
                        name := click.prompt("Target to redo, or Enter to finish", "", err=True)
                    ):
                        break
                    try:
                        results.append(procedure.redo(shown, name.strip().lower()))
                    except InputError as error:
                        click.echo(error, err=True)
    summary = results[-1].summary()
    if saved := results[-1].path:
        from tracker.reports.quality import validation_plot

        validation_plot(summary).savefig(saved.with_suffix(".png"), dpi=130)
    (options.print_json if as_json else _print_result)(summary)
    if not summary["passed"]:
        raise click.ClickException(f"the calibration was refused: {results[-1].reason}")
    return None


@click.command()
@click.argument("trace", type=options.PATH)
@click.option("--out", required=True, type=options.PATH, help="A label for each row.")
@click.option("--list", "listing", type=options.PATH, help="Also a row for each event.")
@options.as_json
def events(trace: Path, out: Path, listing: Path | None, as_json: bool) -> None:
    """Label a CSV trace of t_s, x_deg and y_deg."""
    import numpy as np
    import polars as pl

    from tracker.analysis.traces import read_trace
    from tracker.events.classifier import classify, describe, runs
    from tracker.events.saccades import LABELS

    if len({path.resolve() for path in (trace, out, listing) if path}) < 2 + bool(listing):
        raise InputError("the input and each output need names of their own")
    refuse_foreign(out, LABELS_HEADER)
    if listing:
        refuse_foreign(listing, EVENTS_HEADER)
    columns = read_trace(trace, ["x_deg", "y_deg"], [])
    times_s, degrees = columns["t_s"], np.column_stack([columns["x_deg"], columns["y_deg"]])
    labels = classify(times_s, degrees)
    starts, ends = runs(labels)
    numbers = np.repeat(np.arange(len(starts)), ends - starts)
    table = pl.DataFrame({**columns, "label": pl.Series(LABELS).gather(labels), "event": numbers})
    with atomic_write(out) as draft:
        table.fill_nan(None).write_csv(draft)
    if listing:
        found = pl.DataFrame(describe(times_s, degrees, labels), infer_schema_length=None).drop(
            "ongoing", "calibrated"
        )
        with atomic_write(listing) as draft:
            found.with_row_index("event").write_csv(draft, float_precision=4)
    counts = dict(
        zip(LABELS, np.bincount(labels[starts], minlength=len(LABELS)).tolist(), strict=True)
    )
    if as_json:
        return options.print_json(
            {"input": str(trace), "out": str(out), "samples": len(labels), "events": counts}
        )
    return click.echo(f"{trace}: " + ", ".join(f"{n} {label}" for label, n in counts.items()))


@click.command()
@click.argument("recording", type=options.PATH)
@click.option("--out", type=options.PATH, help="A new HTML file; by default beside the recording.")
@options.calibration
@options.as_json
def report(recording: Path, out: Path | None, calibration: Path | None, as_json: bool) -> None:
    """Write a recording's quality on one page."""
    from tracker.reports import quality

    read = options.recording(recording, calibration)
    refuse_existing(out := out or recording.with_suffix(".html"))
    summary, page = quality.report(read)
    with atomic_write(out) as draft:
        draft.write_text(page, encoding="utf-8")
    options.print_json({**summary, "out": str(out)}) if as_json else click.echo(f"wrote {out}")

"""gazed subject and calibrate"""

import functools
import sys
from pathlib import Path

import click

from firmware_config.screen import Screen
from tracker.cli import options
from tracker.core.eyes import EYES
from tracker.stream.messages import Message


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


def _described(summary: Message) -> str:
    lines = []
    for eye in summary["eyes"]:
        verdict = f"FAILED: {eye['reason']}"
        if eye["passed"]:
            verdict = (
                f"accuracy {eye['accuracy_deg']:.2f}°, precision {eye['precision_deg']:.3f}° RMS, "
                f"data loss {eye['data_loss']:.1%}"
            )
        lines.append(f"{EYES[eye['id']]} eye: {verdict}")
        lines += [
            f"  left out the {name} target: {why}" for name, why in eye["bad_targets"].items()
        ]
    if summary["file"]:
        lines.append(f"saved to {summary['file']}, with its plot beside it")
    return "\n".join(lines)


def _target_to_redo(summary: Message, names: list[str]) -> str:
    """Empty if none was left out, nobody is there to ask, or they say so."""
    if not (sys.stdin.isatty() and any(eye["bad_targets"] for eye in summary["eyes"])):
        return ""
    click.echo(_described(summary), err=True)
    choices = click.Choice(["", *names], case_sensitive=False)
    question = "Target to redo, or Enter to finish"
    return click.prompt(question, "", type=choices, show_choices=False, err=True)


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
@click.option(
    "--marker",
    type=options.Number(10, 1000),
    metavar="MM",
    help="With a scene camera: on one printed marker of this width.",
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
@options.framed_screen
@options.display
@options.port
@options.as_json
def calibrate(
    points: int,
    alone: str,
    reach: tuple[float, float],
    marker: float | None,
    drift: bool,
    load: Path | None,
    screen: Screen | None,
    display: str | None,
    port: int,
    as_json: bool,
) -> None:
    """Calibrate and validate on the target page. With no scene camera, keep the head still."""
    from tracker.procedures import calibrating, scene_calibrating
    from tracker.procedures.session import Session
    from tracker.stream.client import Client

    if reach[1] - reach[0] < 10:
        raise click.UsageError("--reach must span at least 10°, from left to right")
    with Session(functools.partial(Client, port), screen) as session:
        if load:
            path = calibrating.load_saved(session.client, None if load == Path() else load)
            return options.tell({"loaded": str(path)}, f"loaded {path}", as_json)
        if drift:
            with options.opened_display(session, display or "page") as shown:
                found = calibrating.correct_drift(session, shown)
            moves = found["drift_deg"].items()
            lines = (f"{side} eye: moved by {-x:+.2f}°, {-y:+.2f}°" for side, (x, y) in moves)
            return options.tell(found, "\n".join(lines), as_json)
        with calibrating.announced(session.client) as results:
            procedure = scene_calibrating.procedure(
                session, points, calibrating.ALONE[alone], reach, marker
            )
            with options.opened_display(
                session, "terminal" if marker else display or "page"
            ) as shown:
                results.append(procedure.run(shown))
                while name := _target_to_redo(results[-1].summary(), procedure.names):
                    results.append(procedure.redo(shown, name))
    summary = results[-1].summary()
    if saved := results[-1].path:
        from tracker.reports.validation import save_validation_plot

        save_validation_plot(summary, saved.with_suffix(".png"))
    options.tell(summary, _described(summary), as_json)
    if not summary["passed"]:
        raise click.ClickException(f"the calibration was refused: {results[-1].reason}")
    return None

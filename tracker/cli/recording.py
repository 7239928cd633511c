"""gazed record, export, lsl and keys"""

import contextlib
import functools
import math
import signal
import sys
import time
from pathlib import Path
from typing import Any

import click

from firmware_config.screen import Screen
from tracker.cli import options
from tracker.core.errors import InputError
from tracker.core.outputs import distinct_names
from tracker.traces.options import Reading


@click.command()
@click.option("--out", required=True, type=options.PATH, help="A new .mcap file.")
@click.option("--subject", help="An id for the person, if `gazed subject` has given none.")
@click.option("--video", is_flag=True, help="Also keep the eye video, which is biometric.")
@options.scene_video
@click.option("--seconds", type=options.Number(0.01), help="Stop after this long.")
@options.remote
@options.as_json
def record(
    out: Path,
    subject: str | None,
    video: bool,
    scene_video: bool,
    seconds: float | None,
    as_json: bool,
    **where: Any,
) -> None:
    """Record the stream until stopped."""
    from tracker.recording.recorder import recording_to
    from tracker.stream.client import Client

    caught: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: caught.append(number))
    with recording_to(functools.partial(Client, **where), out, subject, video, scene_video) as take:
        click.echo(f"recording to {out}; Ctrl-C stops", err=True)
        end_s = time.monotonic() + (seconds or math.inf)
        while not (caught or take.failed) and time.monotonic() < end_s:
            time.sleep(0.02)
    for outcome in take.outcomes():
        written = {"out": outcome["rec_path"], **{n: outcome[n] for n in ("messages", "missed")}}
        if as_json:
            options.print_json(written)
        else:
            click.echo(
                "wrote {messages} messages to {out}; {missed} samples missed".format(**written)
            )


@click.command()
@click.argument("inputs", nargs=-1, required=True, type=options.PATH)
@click.option("--format", "form", type=click.Choice(["csv", "bids", "surfaces"]), default="csv")
@click.option("--out", required=True, type=options.PATH, help="A folder.")
@click.option("--rig", type=options.PATH, help="For surfaces: also look for this rig file's.")
@options.calibration
@options.as_json
@options.reading
def export(
    inputs: tuple[Path, ...],
    form: str,
    out: Path,
    rig: Path | None,
    calibration: Path | None,
    as_json: bool,
    how: Reading,
) -> None:
    """Write recordings, or other trackers' files, as Pupil's CSV files, or as a BIDS data set.

    With a scene camera, --format surfaces gives gaze on each surface, and on the scene's video.
    """
    from firmware_config.rig_file import load_rig
    from tracker.exports.export import export as export_one
    from tracker.traces.reading import read_in_pieces

    def exported(path: Path, folder: Path, name: str) -> dict[str, Any]:
        if form != "surfaces":
            return export_one(read_in_pieces(path, how, calibration), form, folder, name)
        from tracker.exports.surface_tables import export_surfaces

        scene = load_rig(rig).scene if rig else None
        return export_surfaces(
            path, folder, scene.surfaces if scene else (), how.screen and Screen(*how.screen)
        )

    if calibration and form == "surfaces":
        raise click.UsageError("apply the calibration with `gazed process`, and export its result")
    succeeded = True
    for path, name in zip(inputs, distinct_names(list(inputs)), strict=True):
        folder = out / name if form != "bids" and len(inputs) > 1 else out
        try:
            summary = exported(path, folder, name)
        except (InputError, OSError) as error:
            succeeded = False
            options.report_failure(path, error, as_json)
            continue
        if summary["damaged_chunks"]:
            succeeded = False
            click.echo(f"Error: {path} is damaged; only its readable parts were exported", err=True)
        if as_json:
            options.print_json(summary)
            continue
        notes = [
            f"{count} of {topic} never reached it" for topic, count in summary["missed"].items()
        ]
        notes += ["unfinished"] * (not summary["finished"])
        click.echo("; ".join([f"{path}: {summary['samples']} samples to {folder}", *notes]))
    sys.exit(0 if succeeded else 1)


@click.command()
@options.port
def lsl(port: int) -> None:
    """Relay the pupils to Lab Streaming Layer, which anyone on the local network can read."""
    from tracker.exports.lsl import relay
    from tracker.stream.client import Client

    with Client(port) as client, contextlib.suppress(KeyboardInterrupt):
        click.echo("relaying to Lab Streaming Layer; Ctrl-C stops", err=True)
        relay(client)


@click.command()
@click.argument("folder", type=options.PATH)
def keys(folder: Path) -> None:
    """Make the keys that let other machines in, in a new FOLDER."""
    from tracker.stream.access import CLIENT, SERVER, make_keys

    make_keys(folder)
    click.echo(
        f"Run the daemon with --keys {folder / SERVER}, and copy {folder / CLIENT} to its clients."
    )

"""gazed console, and gazed demo"""

import contextlib
import functools
import sys
import time
from pathlib import Path

import click

from firmware_config.rig_file import PROFILES
from tracker.cli import options
from tracker.cli.examinations import Examining
from tracker.cli.subscribe import describe
from tracker.exams import registry
from tracker.stream.samples import PupilSample

DEMO_FRAMES_PER_LINE, DEMO_REPEATS = 50, 3

_http_port = click.option(
    "--http-port",
    type=click.IntRange(0, 65535),
    default=50021,
    help="The page's; 0 takes any free port.",
)


def _serve(port: int, http_port: int, browser: bool) -> None:
    from tracker.core.children import yield_priority

    yield_priority(10)
    with contextlib.suppress(KeyboardInterrupt):
        from tracker.web.console.server import console as serving
        from tracker.web.display.web import open_in_browser

        with serving(port, http_port) as address:
            click.echo(f"The console is at {address} until Ctrl-C.")
            if browser:
                open_in_browser(address)
            while True:
                time.sleep(0.2)  # a signal that another thread takes does not end a sleep


@click.command()
@_http_port
@click.option("--browser/--no-browser", default=True, help="Open it.")
@options.port
def console(http_port: int, browser: bool, port: int) -> None:
    """Serve a page for setting up, calibrating, recording and examining."""
    _serve(port, http_port, browser)


def _show_stream(port: int, seconds: float) -> None:
    from tracker.stream.client import Client
    from tracker.tools.latency import report
    from tracker.tools.latency.measure import measure

    def show(sample: PupilSample) -> None:
        if sample.frame_id % DEMO_FRAMES_PER_LINE == 0:
            click.echo(describe(sample))

    with Client(port) as client:
        click.echo(f"A daemon on port {port} is tracking two simulated eyes. Some of its stream:\n")
        measured = measure(client, seconds, show)
    click.echo("\n" + report.as_text(report.summarise(measured)))
    if not any(tally.valid for tally in measured.eyes.values()):
        sys.exit(1)


def _show_scene(port: int, seconds: float, out: Path | None, as_json: bool) -> None:
    import numpy as np

    from tracker.core.outputs import make_folder, unused_name
    from tracker.exports.surface_tables import export_surfaces
    from tracker.recording.recorder import recording_to
    from tracker.stream.client import Client
    from tracker.tools import scene_demo

    click.echo("Calibrating a simulated subject who turns and leans, in under a minute.", err=True)
    scene_demo.calibrate(port)
    make_folder(out := out or Path())
    path = unused_name(out, "scene-demo", ".mcap", "")
    with recording_to(functools.partial(Client, port), path, scene_video=True):
        errors_deg, _ = scene_demo.score(port, seconds)
    folder = export_surfaces(path, path.with_suffix(""), (), None)["out"]
    found = {"mean_deg": errors_deg.mean(), "p95_deg": np.percentile(errors_deg, 95), "out": folder}
    words = "Gaze on the screen was {mean_deg:.2f}° from its targets ({p95_deg:.2f}° at p95)."
    options.tell(
        found, words.format(**found) + f"\nIts video, heat map and tables are in {folder}", as_json
    )


@click.command()
@click.argument("examination", required=False)
@click.option("--console", "in_console", is_flag=True, help="Open the console on the subject.")
@click.option("--subject", metavar="SRC", help="Another simulated subject, such as sim:ino:right.")
@click.option("--seconds", type=options.Number(0.1, 86_400), default=5.0, help="Of the stream.")
@click.option("--out", type=options.PATH, help="A folder for a report, or for the scene's video.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="0 takes any free port.")
@_http_port
@options.as_json
def demo(
    examination: str | None,
    in_console: bool,
    subject: str | None,
    seconds: float,
    out: Path | None,
    port: int,
    http_port: int,
    as_json: bool,
) -> None:
    """Track a simulated subject and print the latency, or run an EXAMINATION on a patient.

    `gazed demo scene` calibrates one whose head is free, and follows their gaze on a screen.
    """
    from firmware_config.rig_file import load_rig
    from tracker.stream.client import Client
    from tracker.tools.latency.launch import private_daemon

    if examination == "scene":
        with private_daemon([f"--source={subject or 'sim'}", "--scene=sim"], port) as port:
            _show_scene(port, seconds, out, as_json)
            return _serve(port, http_port, browser=True) if in_console else None
    exam = registry.examination(examination) if examination else None
    source = subject or (exam and exam.demo) or "sim"
    with private_daemon([f"--source={source}"], port) as port:
        if not (examination or in_console):
            return _show_stream(port, seconds)
        with Client(port) as client:
            client.request("subject.set", id="demo")
            if screen := load_rig(PROFILES["simulator"]).screen:
                client.request("screen.set", **screen._asdict())
        if in_console or not exam:
            return _serve(port, http_port, browser=True)
        click.echo(f"Examining the simulated subject {source}, in under a minute.", err=True)
        job = Examining(
            exam,
            out=out,
            display="terminal",
            port=port,
            as_json=as_json,
            repeats=DEMO_REPEATS,
        )
        return job.live()

"""The `gazed` command. Each command imports what it needs when it runs, to keep `--help` quick."""

import logging
import os
import signal
from collections.abc import Callable
from typing import Any

import click

from firmware_config.rig import RigError
from tracker.cli.bench import bench
from tracker.cli.cameras import adjust, cameras
from tracker.cli.console import console, demo
from tracker.cli.examinations import command_for, results, visits
from tracker.cli.faces import faces, models
from tracker.cli.gaze import calibrate, subject
from tracker.cli.patterns import patterns
from tracker.cli.process import process
from tracker.cli.recording import export, keys, lsl, record
from tracker.cli.rig import build, doctor, rig
from tracker.cli.run import run
from tracker.cli.scene import scene
from tracker.cli.subscribe import subscribe
from tracker.cli.traces import events, report, trials
from tracker.cli.track import track
from tracker.core.errors import GazedError, explained
from tracker.core.garbage import collect_seldom
from tracker.core.version import VERSION
from tracker.exams.registry import EXAMINATIONS


def _refusing(reason: str) -> Callable[[], None]:
    def refuse() -> None:
        raise click.ClickException(reason)

    return refuse


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*self.commands, *EXAMINATIONS.names()})

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in self.commands and name in EXAMINATIONS:
            try:
                return command_for(EXAMINATIONS[name])
            except GazedError as error:  # a broken package must not take the help down with it
                return click.Command(name, callback=_refusing(str(error)), help=str(error))
        return self.commands.get(name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except (GazedError, RigError, OSError) as error:
            raise click.ClickException(explained(error)) from None


@click.group(
    cls=_Commands,
    commands=[
        run,
        console,
        subscribe,
        subject,
        calibrate,
        events,
        trials,
        report,
        results,
        visits,
        faces,
        models,
        record,
        export,
        lsl,
        keys,
        track,
        process,
        cameras,
        adjust,
        doctor,
        rig,
        scene,
        build,
        patterns,
        bench,
        demo,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(VERSION, prog_name="gazed")
def main() -> None:
    """A real-time driver for head-mounted eye trackers."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    collect_seldom()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("tracker").setLevel(logging.INFO)
    # Unwinding stops child processes and removes half-written files.
    signal.signal(signal.SIGTERM, signal.default_int_handler)

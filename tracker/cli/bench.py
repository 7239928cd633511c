"""gazed bench"""

import contextlib
import sys
from pathlib import Path
from typing import Any

import click

from tracker.cli import options
from tracker.core.errors import InputError
from tracker.core.outputs import refuse_existing

PLOT_SUFFIXES = (".png", ".svg", ".pdf")

_SECONDS = options.Number(0.1, 86_400)


@click.group()
def bench() -> None:
    """Measure gazed on this machine."""


@bench.command()
@options.rig_choice
@options.backend
@click.option("--flash", is_flag=True, help="Also step the illuminator, and time the light itself.")
@click.option("--seconds", type=_SECONDS, default=10.0, help="How long to measure.")
@click.option("--plot", type=options.PATH, help="Also draw it, to a .png, .svg or .pdf.")
@click.option("--report", "page", type=options.PATH, help="Also write an HTML page to cite.")
@options.port
@options.as_json
def latency(
    backend: str,
    seconds: float,
    flash: bool,
    plot: Path | None,
    page: Path | None,
    port: int,
    as_json: bool,
    **choice: Any,
) -> None:
    """Time frames from their source to a subscriber in another process.

    Measures the daemon on --port, or starts its own for --source or --rig. Fails on a p99 over
    20 ms, over 0.1% of frames dropped, under 95% of the rate asked for, or no valid pupil.
    """
    from tracker.stream.client import Client
    from tracker.tools.latency import report
    from tracker.tools.latency.flash import measure_flashes, with_flashes
    from tracker.tools.latency.launch import private_daemon
    from tracker.tools.latency.measure import measure

    if page:
        refuse_existing(page)
    if plot:
        refuse_existing(plot)
        if plot.suffix.lower() not in PLOT_SUFFIXES:
            raise InputError(f"cannot draw to {plot}; end its name in {', '.join(PLOT_SUFFIXES)}")
    feeds = [f"--source={source}" for source in choice["sources"]]
    feeds += [f"--rig={choice['rig']}"] * bool(choice["rig"])
    settings = [f"--{name}={choice[name]}" for name in ("eye", "fps") if choice[name] is not None]
    settings += ["--side-by-side"] * choice["side_by_side"] + ["--face"] * choice["face"]
    settings += [f"--backend={backend}"] * (backend != "auto")
    if settings and not feeds:
        raise click.UsageError(f"a running daemon keeps its own settings; leave out {settings[0]}")
    own = private_daemon([*feeds, *settings, "--loop"]) if feeds else contextlib.nullcontext(port)
    with own as port, Client(port) as client:
        flashes = measure_flashes(client, seconds) if flash else None
        measured = measure(client, seconds)
    summary = report.summarise(measured)
    summary = with_flashes(summary, flashes) if flashes else summary
    if as_json:
        options.print_json(summary)
    else:
        click.echo(report.as_text(summary))
    if plot:
        from tracker.tools.latency.plot import plot as draw

        draw(measured, summary, plot)
    if page:
        from tracker.tools.latency.plot import write_page

        write_page(measured, summary, page)
    sys.exit(0 if summary["passed"] else 1)

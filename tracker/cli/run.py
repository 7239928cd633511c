"""gazed run"""

import contextlib
import dataclasses
from pathlib import Path

import click

from firmware_config.rig import EYES, load_rig, rig_of_sources
from tracker.cli import options
from tracker.stream.messages import LOOPBACK, Message


@click.command()
@options.sources
@click.option("--loop", is_flag=True, help="Start a file again when it ends.")
@options.port
@options.as_json
def run(
    sources: tuple[str, ...],
    rig: Path | None,
    fps: float | None,
    backend: str,
    loop: bool,
    port: int,
    as_json: bool,
) -> None:
    """Track one or two eyes, and stream the pupils.

    With --port 0 it takes any free port, and prints it.
    """
    if bool(sources) == bool(rig):
        raise click.UsageError("give either --source or --rig; try --source sim")
    chosen = load_rig(rig) if rig else rig_of_sources(list(sources))
    chosen = dataclasses.replace(chosen, fps=fps or chosen.fps, loop=loop or chosen.loop)

    def announce(port: int, status: Message) -> None:
        if as_json:
            return options.print_json({"port": port, **status})
        for eye in status["eyes"]:
            click.echo(
                f"eye {eye['id']} ({EYES[eye['id']]}): {eye['source']} "
                f"at {eye['fps_asked']:g} fps, on {eye['backend']} ({eye['backend_note']})"
            )
        return click.echo(f"streaming on {LOOPBACK}:{port}; Ctrl-C stops")

    with contextlib.suppress(KeyboardInterrupt):  # a stop while still starting
        from tracker.daemon import service

        status = service.run(chosen, port, backend, announce)
        if as_json:
            options.print_json(status)
            return
        for eye in status["eyes"]:
            click.echo(
                f"eye {eye['id']}: {eye['frames_in']} frames in, {eye['published']} published, "
                f"{eye['dropped']} dropped"
            )

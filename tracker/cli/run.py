"""gazed run"""

import contextlib
import dataclasses
from pathlib import Path

import click

from firmware_config.rig import EYES, rig_of_sources
from firmware_config.rig_file import load_rig
from tracker.cli import options
from tracker.stream.messages import LOOPBACK, Message


@click.command()
@options.sources
@click.option("--eye", type=click.Choice(EYES), help="The subject's eye that a lone source films.")
@click.option(
    "--side-by-side", is_flag=True, help="One source shows both eyes, facing the subject."
)
@click.option("--loop", is_flag=True, help="Start a file again when it ends.")
@options.port
@options.as_json
def run(
    sources: tuple[str, ...],
    rig: Path | None,
    fps: float | None,
    backend: str,
    eye: str | None,
    side_by_side: bool,
    loop: bool,
    port: int,
    as_json: bool,
) -> None:
    """Track one or two eyes, and stream the pupils.

    With --port 0 it takes any free port, and prints it.
    """
    if bool(sources) == bool(rig):
        raise click.UsageError("give either --source or --rig; try --source sim")
    if rig and (eye or side_by_side):
        raise click.UsageError("a rig file names its own eyes; leave out --eye and --side-by-side")
    chosen = load_rig(rig) if rig else rig_of_sources(list(sources), eye, side_by_side)
    chosen = dataclasses.replace(chosen.at(fps) if fps else chosen, loop=loop or chosen.loop)

    def announce(port: int, status: Message) -> None:
        if as_json:
            return options.print_json({"port": port, **status})
        for each in status["eyes"]:
            rate = f"{each['fps_asked']:g} fps" if each["fps_asked"] else "its own rate"
            click.echo(
                f"eye {each['id']} ({EYES[each['id']]}): {each['source']}, "
                f"{each.get('mode') or rate}, on {each['backend']} ({each['backend_note']})"
            )
        return click.echo(f"streaming on {LOOPBACK}:{port}; Ctrl-C stops")

    with contextlib.suppress(KeyboardInterrupt):  # a stop while still starting
        from tracker.daemon import service

        status = service.run(chosen, port, backend, announce)
        if as_json:
            options.print_json(status)
            return
        for each in status["eyes"]:
            click.echo(
                f"eye {each['id']}: {each['frames_in']} frames in, {each['published']} published, "
                f"{each['dropped']} dropped"
            )

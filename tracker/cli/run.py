"""gazed run"""

import contextlib
import dataclasses
from pathlib import Path
from typing import Any

import click

from tracker.cli import options
from tracker.core.eyes import EYES
from tracker.recording.layout import DEFAULT_FOLDER
from tracker.stream.messages import LOOPBACK, Message


@click.command()
@options.rig_choice
@options.scene
@options.scene_view
@click.option("--loop", is_flag=True, help="Start a file again when it ends.")
@click.option(
    "--speed",
    type=options.Number(0.01, 100),
    default=1.0,
    help="Play files faster or slower, and keep their own time.",
)
@click.option("--recordings", type=options.PATH, default=DEFAULT_FOLDER, help="Where `R` records.")
@click.option("--listen", metavar="ADDRESS", help="Also serve other machines, on this address.")
@click.option(
    "--keys", type=options.PATH, help="Admit only holders of these keys; see `gazed keys`."
)
@click.option("--allow", multiple=True, metavar="ADDRESS", help="Admit only these machines.")
@click.option("--wait/--no-wait", default=True, help="For a camera that is not there yet.")
@click.option("--quiet", is_flag=True, help="Leave subjects and recordings out of the log.")
@options.backend
@options.port
@options.as_json
def run(
    recordings: Path,
    listen: str | None,
    keys: Path | None,
    allow: tuple[str, ...],
    backend: str,
    scene: str | None,
    scene_view: float | None,
    wait: bool,
    quiet: bool,
    loop: bool,
    speed: float,
    port: int,
    as_json: bool,
    **choice: Any,
) -> None:
    """Track one or two eyes, and stream the pupils.

    With --port 0 it takes any free port, and prints it.
    """
    from tracker.stream.access import Access

    if (keys or allow) and not listen:
        raise click.UsageError("--keys and --allow guard --listen; give that too")
    access = Access(listen, keys, allow) if listen else None
    chosen = options.with_scene(options.chosen_rig(**choice), scene, scene_view)
    chosen = dataclasses.replace(chosen, loop=loop or chosen.loop, speed=speed)

    def announce(port: int, status: Message) -> None:
        if as_json:
            return options.print_json({"port": port, **status})
        for each in status["eyes"]:
            rate = f"{each['fps_asked']:g} fps" if each["fps_asked"] else "its own rate"
            click.echo(
                f"eye {each['id']} ({EYES[each['id']]}): {each['source']}, "
                f"{each.get('mode') or rate}, on {each['backend']} ({each['backend_note']})"
            )
        addresses = " and ".join(f"{address}:{port}" for address in (LOOPBACK, listen) if address)
        return click.echo(f"streaming on {addresses}; Ctrl-C stops")

    with contextlib.suppress(KeyboardInterrupt):  # a stop while still starting
        from tracker.daemon import journal, service

        journal.begin(quiet)
        status = service.run(chosen, port, access, backend, recordings.expanduser(), wait, announce)
        if as_json:
            options.print_json(status)
            return
        for each in status["eyes"]:
            click.echo(
                f"eye {each['id']}: {each['frames_in']} frames in, {each['published']} published, "
                f"{each['dropped']} dropped"
            )

"""gazed cameras, and gazed adjust"""

import itertools
from typing import Any

import click

from tracker.cli import options


@click.command()
@options.as_json
def cameras(as_json: bool) -> None:
    """List the USB cameras, the names to give --source, and their modes."""
    from tracker.sources.cameras.usb import lasting_names, plugged_in

    found = plugged_in()
    if not found:
        click.echo("No USB camera is plugged in. Without one, try --source sim.", err=True)
    for camera in found:
        if as_json:
            modes = [mode._asdict() for mode in camera.modes]
            options.print_json(
                {**camera._asdict(), "modes": modes, "sources": lasting_names(camera)}
            )
            continue
        click.echo(f"{camera.node}: {camera.problem or camera.name}")
        for name in lasting_names(camera):
            click.echo(f'  --source "{name}"')
        for (form, width, height), same in itertools.groupby(camera.modes, lambda mode: mode[:3]):
            click.echo(f"  {form} {width}x{height}: {', '.join(f'{m.fps:g}' for m in same)} fps")


@click.command()
@click.option("--exposure-ms", type=float, help="Keep it under a frame's time.")
@click.option("--gain", type=float, help="In the camera's own units.")
@click.option("--dark", type=int, help="The illuminator's dark-pupil bank, 0 to 100.")
@click.option("--bright", type=int, help="Its bright-pupil bank, 0 to 100.")
@options.eye
@options.port
@options.as_json
def adjust(dark: int | None, bright: int | None, port: int, as_json: bool, **camera: Any) -> None:
    """Change a running rig's exposure, gain or light, and print what it took."""
    from tracker.stream.client import Client

    taken: dict[str, Any] = {}
    lights = dark is not None or bright is not None
    with Client(port) as client:
        if lights:
            taken |= client.request("illuminator.set", dark=dark, bright=bright)["levels"]
        if not lights or camera["exposure_ms"] is not None or camera["gain"] is not None:
            taken |= client.request("camera.set", **camera)
    if as_json:
        options.print_json(taken)
    else:
        click.echo(
            ", ".join(f"{name} {'unknown' if v is None else v}" for name, v in taken.items())
        )

"""gazed cameras, and gazed adjust"""

import itertools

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
@options.eye
@options.port
@options.as_json
def adjust(
    exposure_ms: float | None, gain: float | None, eye: int | None, port: int, as_json: bool
) -> None:
    """Change a running camera's exposure or gain, and print what it took."""
    from tracker.stream.client import Client

    with Client(port) as client:
        taken = client.request("camera.set", eye=eye, exposure_ms=exposure_ms, gain=gain)
    if as_json:
        options.print_json(taken)
    else:
        click.echo(
            ", ".join(f"{name} {'unknown' if v is None else v}" for name, v in taken.items())
        )

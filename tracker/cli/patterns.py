"""gazed patterns"""

import json
from pathlib import Path
from typing import Any

import click

from tracker.cli import options
from tracker.core.errors import InputError
from tracker.core.outputs import atomic_write, refuse_existing

LARGEST_FILE_BYTES = 2**20


def _request(port: int, name: str, **fields: Any) -> Any:
    from tracker.stream.client import Client

    with Client(port) as client:
        return client.request(f"patterns.{name}", **fields)


@click.group()
def patterns() -> None:
    """See and change a running daemon's patterns.

    Each eye has its own. Without --eye, a command is for the daemon's first eye.
    """


@patterns.command("list")
@options.eye
@options.port
@options.as_json
def list_patterns(eye: int | None, port: int, as_json: bool) -> None:
    """List them, most used first."""
    if not as_json:
        click.echo(f"{'id':>5} {'uses':>9}  {'':<9}  name")
    for each in sorted(_request(port, "get", eye=eye)["patterns"], key=lambda p: -p["uses"]):
        if as_json:
            options.print_json({key: value for key, value in each.items() if key != "pixels"})
        else:
            protected = "protected" if each["protected"] else ""
            click.echo(f"{each['id']:>5} {each['uses']:>9}  {protected:<9}  {each['name']}")


@patterns.command()
@click.option("--at", type=(float, float), metavar="X Y", help="Its centre, in pixels.")
@click.option("--diameter", type=float, help="Its size, in pixels.")
@click.option("--bright/--dark", default=None, help="Its polarity.")
@options.eye
@options.port
def add(
    at: tuple[float, float] | None,
    diameter: float | None,
    bright: bool | None,
    eye: int | None,
    port: int,
) -> None:
    """Add the pupil in the newest frame. What you leave out is taken from the tracker."""
    x, y = at or (None, None)
    added = _request(port, "add", eye=eye, x=x, y=y, diameter=diameter, bright=bright)
    click.echo(f"added pattern {added['id']}")


@patterns.command()
@click.argument("pattern_id", metavar="ID", type=click.IntRange(0, 2**62))
@click.option("--off", is_flag=True, help="Lift the protection.")
@options.eye
@options.port
def protect(pattern_id: int, off: bool, eye: int | None, port: int) -> None:
    """Keep a pattern from being evicted or blended."""
    _request(port, "protect", eye=eye, id=pattern_id, protected=not off)


@patterns.command()
@click.argument("pattern_id", metavar="ID", type=click.IntRange(0, 2**62))
@options.eye
@options.port
def remove(pattern_id: int, eye: int | None, port: int) -> None:
    """Remove a pattern."""
    _request(port, "remove", eye=eye, id=pattern_id)


@patterns.command()
@click.argument("file", type=options.PATH)
@options.eye
@options.port
def save(file: Path, eye: int | None, port: int) -> None:
    """Save the set to a new JSON file."""
    refuse_existing(file)
    stored = _request(port, "get", eye=eye)
    with atomic_write(file) as draft:
        draft.write_text(json.dumps(stored))


@patterns.command()
@click.argument("file", type=options.PATH)
@options.eye
@options.port
def load(file: Path, eye: int | None, port: int) -> None:
    """Replace the set with a saved one."""
    try:
        if file.stat().st_size > LARGEST_FILE_BYTES:
            raise InputError(f"a pattern set is at most {LARGEST_FILE_BYTES} bytes")
        _request(port, "set", eye=eye, set=json.loads(file.read_bytes()))
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    except (ValueError, RecursionError, OverflowError):
        raise InputError(
            f"{file} is not a pattern set; make one with `gazed patterns save`"
        ) from None
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"cannot open {file}: {error.strerror}; check the path") from None

"""Options and output that commands share."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from firmware_config.rig import FASTEST_FPS, SLOWEST_FPS
from tracker.stream.messages import DEFAULT_PORT

PATH = click.Path(path_type=Path, readable=False)


class Number(click.FloatRange):
    """A range that NaN cannot slip through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


port = click.option(
    "--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, help="The daemon's port."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
fps = click.option(
    "--fps", type=Number(SLOWEST_FPS, FASTEST_FPS), help="Frames a second, if not the source's own."
)
backend = click.option(
    "--backend",
    type=click.Choice(["auto", "cpu", "cuda"]),
    default="auto",
    help="Where the Hough transform runs.",
)
eye = click.option(
    "--eye", type=click.IntRange(0, 1), help="0 is the subject's right eye, 1 the left."
)


def sources(command: Callable[..., None]) -> Callable[..., None]:
    source = click.option(
        "--source",
        "sources",
        multiple=True,
        metavar="SRC",
        help="A camera, an MJPEG URL, a video, a folder of images or sim: eye 0, then eye 1.",
    )
    rig = click.option("--rig", type=PATH, help="A rig file, in place of --source.")
    return source(rig(fps(backend(command))))


def print_json(value: Any) -> None:
    # Images and other bytes that clients publish are shown by their size.
    click.echo(json.dumps(value, default=lambda other: f"<{len(other)} bytes>"))

"""Options and output that commands share."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from firmware_config.rig import EYES, FASTEST_FPS, SLOWEST_FPS, Camera, Rig, rig_of_sources
from firmware_config.rig_file import load_rig
from tracker.recording.layout import is_recording
from tracker.stream.messages import DEFAULT_PORT, LOOPBACK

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


_RIG_OPTIONS = (
    click.option(
        "--source",
        "sources",
        multiple=True,
        metavar="SRC",
        help="A camera, an MJPEG URL, a video, a folder of images or sim: eye 0, then eye 1.",
    ),
    click.option("--rig", type=PATH, help="A rig file, in place of --source."),
    click.option(
        "--eye", type=click.Choice(EYES), help="The subject's eye that a lone source films."
    ),
    click.option("--side-by-side", is_flag=True, help="One source shows both eyes, facing them."),
    fps,
)


def rig_choice(command: Callable[..., None]) -> Callable[..., None]:
    """The options that `chosen_rig` takes."""
    for option in reversed(_RIG_OPTIONS):
        command = option(command)
    return command


def chosen_rig(
    sources: tuple[str, ...],
    rig: Path | None,
    eye: str | None,
    side_by_side: bool,
    fps: float | None,
) -> Rig:
    if bool(sources) == bool(rig):
        raise click.UsageError("give either --source or --rig; try --source sim")
    if rig and (eye or side_by_side):
        raise click.UsageError("a rig file names its own eyes; leave out --eye and --side-by-side")
    chosen = load_rig(rig) if rig else rig_of_sources(list(sources), eye, side_by_side)
    if len(sources) == 1 and is_recording(sources[0]) and not eye:
        from tracker.recording.playback import recorded_eyes

        chosen = Rig(tuple(Camera(each, sources[0]) for each in recorded_eyes(Path(sources[0]))))
    return chosen.at(fps) if fps else chosen


def remote(command: Callable[..., None]) -> Callable[..., None]:
    """The options that `Client` takes, for a daemon that may be on another machine."""
    host = click.option("--host", default=LOOPBACK, help="The daemon's machine.")
    keys = click.option("--keys", type=PATH, help="The client's folder from `gazed keys`.")
    return port(host(keys(command)))


def report_failure(path: Path, error: Exception, as_json: bool) -> None:
    """For one input of several."""
    click.echo(f"Error: {error}", err=True)
    if as_json:
        print_json({"input": str(path), "error": str(error)})


def print_json(value: Any) -> None:
    def stand_in(other: object) -> str:  # clients can publish anything that msgpack holds
        return f"<{len(other)} bytes>" if isinstance(other, bytes) else repr(other)

    click.echo(json.dumps(value, default=stand_in, skipkeys=True))

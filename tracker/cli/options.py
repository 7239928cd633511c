"""Options and output that commands share."""

import contextlib
import dataclasses
import functools
import json
import logging
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec import structs

from firmware_config.rig import FASTEST_FPS, SLOWEST_FPS, Rig, is_simulator, rig_of_sources
from firmware_config.rig_file import load_rig
from firmware_config.scene import Scene
from firmware_config.screen import SIZES_MM, Screen
from tracker.core.errors import explained
from tracker.core.eyes import EYES
from tracker.recording.layout import is_recording
from tracker.stream.messages import DEFAULT_PORT, LOOPBACK
from tracker.traces.options import ORIGINS, TIME_UNITS_S, UNITS, Reading

if TYPE_CHECKING:
    from tracker.procedures.session import Display, Session

log = logging.getLogger(__name__)

PATH = click.Path(path_type=Path, readable=False)


class Number(click.FloatRange):
    """A range that NaN cannot slip through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


class _EyeType(click.Choice[str]):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return self.choices.index(super().convert(str(value), param, ctx)) % len(EYES)


EYE = _EyeType([*EYES, "0", "1"], case_sensitive=False)
port = click.option(
    "--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, help="The daemon's port."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
fps = click.option(
    "--fps",
    type=Number(SLOWEST_FPS, FASTEST_FPS),
    help="Frames a second, in place of the source's own times.",
)
backend = click.option(
    "--backend",
    type=click.Choice(["auto", "cpu", "cuda"]),
    default="auto",
    help="Where the Hough transform runs.",
)
eye = click.option("--eye", type=EYE, help="The subject's: right is 0, and left is 1.")
side_by_side = click.option(
    "--side-by-side", is_flag=True, help="One source shows both eyes, facing them."
)
scene_video = click.option(
    "--scene-video", is_flag=True, help="Also keep the scene's video, which shows bystanders."
)
scene = click.option("--scene", metavar="SRC", help="A scene camera, a video of one, or sim.")
scene_view = click.option(
    "--scene-view",
    type=Number(10, 170),
    metavar="DEG",
    help="Its field of view across, if the rig has no lens.",
)
mirrored = click.option(
    "--mirrored", is_flag=True, help="The picture is mirrored, as a selfie may be."
)
face_overlay = click.option("--overlay", type=PATH, help="An .mp4 or .avi to draw the eyes on.")
calibration = click.option(
    "--calibration", type=PATH, help="Work gaze out again with this saved calibration."
)


class _ScreenType(click.ParamType):
    name = "WxH@D"

    def __init__(self, measured: bool = False) -> None:
        self._measured = measured  # the distance may be left out, and is then NaN

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        sizes = re.fullmatch(r"(\d+\.?\d*)x(\d+\.?\d*)(?:@(\d+\.?\d*))?", value.lower())
        given = [float(mm) for mm in sizes.groups() if mm] if sizes else []
        if len(given) < 3 - self._measured or not all(
            SIZES_MM[0] <= mm <= SIZES_MM[1] for mm in given
        ):
            self.fail(
                "give width, height and distance in millimetres, as in 530x300@600", param, ctx
            )
        return Screen(*[*given, math.nan][:3])


screen = click.option(
    "--screen",
    type=_ScreenType(),
    help="The screen's picture and distance in mm, if not the rig's.",
)
framed_screen = click.option(
    "--screen",
    type=_ScreenType(measured=True),
    help="The screen's picture and distance in mm, if not the rig's. A scene camera needs no @D.",
)
display = click.option(
    "--display",
    type=click.Choice(["page", "terminal"]),
    help="Targets on a full-screen page, or cues on the terminal for a pen or the simulator.",
)


def _columns(
    _context: click.Context, _option: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    if not all("=" in each for each in given):
        raise click.BadParameter("give our name and then the table's, as in time=timestamp")
    return {ours.strip().lower(): theirs for ours, _, theirs in (e.partition("=") for e in given)}


def _resolution(
    _context: click.Context, _option: click.Parameter, given: str | None
) -> tuple[int, int] | None:
    if given and not re.fullmatch(r"[1-9]\d{0,5}x[1-9]\d{0,5}", given.lower()):
        raise click.BadParameter("give the pixels across and down, as in 1920x1080")
    return (
        (int(given.lower().partition("x")[0]), int(given.lower().partition("x")[2]))
        if given
        else None
    )


_TABLE_OPTIONS = (
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="OURS=THEIRS",
        callback=_columns,
        help="A table's own name for time, x, y, left_x, marker…",
    ),
    click.option(
        "--time-unit", type=click.Choice(list(TIME_UNITS_S)), default="s", help="A table's."
    ),
    click.option(
        "--units", type=click.Choice(UNITS), help="Of a table's positions, if not degrees."
    ),
    screen,
    click.option("--resolution", metavar="WxH", callback=_resolution, help="The screen's, for px."),
    click.option(
        "--origin", type=click.Choice(list(ORIGINS)), help="A screen's zero, and y's way."
    ),
)


def reading(command: Callable[..., None]) -> Callable[..., None]:
    """The options for taking another tracker's table. The command gets them as `how`."""

    @functools.wraps(command)
    def with_reading(**given: Any) -> None:
        how = Reading(**{name: given.pop(name) for name in Reading._fields if name in given})
        command(how=how, **given)

    for option in reversed(_TABLE_OPTIONS):
        option(with_reading)
    return with_reading


_RIG_OPTIONS = (
    click.option(
        "--source",
        "sources",
        multiple=True,
        metavar="SRC",
        help="A camera, an MJPEG URL, a video, a folder of images or sim: eye 0, then eye 1.",
    ),
    click.option("--rig", type=PATH, help="A rig file, in place of --source."),
    click.option("--eye", type=EYE, help="The subject's eye that a lone source films."),
    side_by_side,
    click.option("--face", is_flag=True, help="One source, such as a webcam, films the face."),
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
    eye: int | None,
    side_by_side: bool,
    face: bool,
    fps: float | None,
    own_cameras: bool = True,
) -> Rig:
    """With `own_cameras`, a lone recording's are read from it."""
    if bool(sources) == bool(rig):
        raise click.UsageError("give either --source or --rig; try --source sim")
    if rig and (eye is not None or side_by_side or face):
        raise click.UsageError(
            "a rig file names its own eyes; leave out --eye, --side-by-side and --face"
        )
    chosen = load_rig(rig) if rig else rig_of_sources(list(sources), eye, side_by_side, face)
    if own_cameras and len(sources) == 1 and is_recording(sources[0]) and eye is None:
        from tracker.recording.cameras import recorded_cameras

        chosen = Rig(recorded_cameras(Path(sources[0])))
    return chosen.at(fps) if fps else chosen


def with_scene(rig: Rig, source: str | None, view_deg: float | None) -> Rig:
    """The rig's own lens and surfaces are kept."""
    if not (source or rig.scene):
        if view_deg:
            raise click.UsageError("--scene-view is that of a --scene; give that too")
        return rig
    scene, screen = rig.scene or Scene(source or ""), rig.screen
    scene = structs.replace(
        scene, source=source or scene.source, field_of_view_deg=view_deg or scene.field_of_view_deg
    )
    if is_simulator(scene.source):
        from tracker.simulation import room

        scene, screen = (
            structs.replace(scene, lens=scene.lens or (None if view_deg else room.LENS)),
            screen or room.SCREEN,
        )
    elif not (scene.lens or scene.field_of_view_deg):
        log.warning(
            "the scene camera's lens is not known; give --scene-view, or see `gazed scene lens`"
        )
    return dataclasses.replace(rig, scene=scene, screen=screen)


def remote(command: Callable[..., None]) -> Callable[..., None]:
    """The options that `Client` takes, for a daemon that may be on another machine."""
    host = click.option("--host", default=LOOPBACK, help="The daemon's machine.")
    keys = click.option("--keys", type=PATH, help="The client's folder from `gazed keys`.")
    return port(host(keys(command)))


def opened_display(session: "Session", kind: str) -> "contextlib.AbstractContextManager[Display]":
    from tracker.procedures.displays import Spoken
    from tracker.web.display.page import target_page

    return target_page(session) if kind == "page" else contextlib.nullcontext(Spoken())


def report_failure(path: Path, error: Exception, as_json: bool) -> None:
    """For one input of several."""
    click.echo(f"Error: {explained(error)}", err=True)
    if as_json:
        print_json({"input": str(path), "error": explained(error)})


def tell(result: Any, text: str, as_json: bool) -> None:
    if as_json:
        print_json(result)
    else:
        click.echo(text)


def print_json(value: Any) -> None:
    def stand_in(other: object) -> str:  # clients can publish anything that msgpack holds
        return f"<{len(other)} bytes>" if isinstance(other, bytes) else repr(other)

    click.echo(json.dumps(value, default=stand_in, skipkeys=True))

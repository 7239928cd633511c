"""gazed scene"""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from firmware_config.rig import scheme_of
from firmware_config.rig_file import load_rig
from firmware_config.scene import SCREEN_MARKERS, Scene
from tracker.cli import options
from tracker.core.errors import InputError
from tracker.core.outputs import SHARED_FILE, atomic_write, refuse_existing

if TYPE_CHECKING:
    from calibration.lens import Lens
    from tracker.core.arrays import Bytes

FREE_IDS = min(SCREEN_MARKERS)
VIDEO_STEP = 10  # frames


@click.group()
def scene() -> None:
    """Measure a scene camera's lens, and print its markers."""


def _greys(told: Scene) -> Iterator["Bytes"]:
    import cv2

    from tracker.scene.filming import as_filmed
    from tracker.scene.sources import open_scene
    from tracker.sources.files import open_footage
    from tracker.sources.paced import Timeline

    if not scheme_of(told.source):
        footage = open_footage(Path(told.source), colour=True)
        for number, (image, *_) in enumerate(footage):
            if image is not None and not (footage.fps and number % VIDEO_STEP):
                yield cv2.cvtColor(as_filmed(image, told), cv2.COLOR_BGR2GRAY)
        return
    with contextlib.closing(open_scene(told, Timeline(), False, False)) as source:
        source.wait_until_ready()
        click.echo("Hold a checkerboard still before the camera. Ctrl-C gives up.", err=True)
        while frame := source.read():
            yield cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY)


def _pupils_lens(path: Path, size: tuple[int, int] | None) -> "Lens":
    from tracker.processing.pupil_files import lenses

    if not (found := lenses(path)):
        raise InputError(f"{path} cannot be read as one of Pupil's .intrinsics files")
    if not (lens := found.get(size or next(iter(found)))) or (len(found) > 1 and not size):
        raise InputError(f"{path} has {list(found)}; set `size` in the rig's [scene] to one")
    return lens


@scene.command()
@click.option("--rig", required=True, type=options.PATH, help="The rig file to save it in.")
@click.option("--scene", "camera", metavar="SRC", help="The scene camera, if the rig has none yet.")
@click.option(
    "--from",
    "stored",
    type=options.PATH,
    help="A video or pictures of a board, or Pupil's world.intrinsics.",
)
@options.as_json
def lens(rig: Path, camera: str | None, stored: Path | None, as_json: bool) -> None:
    """Measure the lens from a checkerboard, ordinary or fisheye. Stop the daemon first."""
    from tracker.scene.checkerboard import measure_lens
    from tracker.scene.saving import save_in_rig
    from tracker.stream.scene_gaze import table_of

    told = load_rig(rig).scene or Scene(camera or "")
    if not (told := msgspec.structs.replace(told, source=camera or told.source)).source:
        raise click.UsageError(f"{rig} has no [scene] table; give --scene")
    if stored and stored.suffix.lower() == ".intrinsics":
        found, fit = _pupils_lens(stored, told.size), {}
    else:
        greys = _greys(
            msgspec.structs.replace(told, source=str(stored.absolute() if stored else told.source))
        )
        found, error_px, views = measure_lens(greys, lambda text: click.echo(text, err=True))
        fit = {"error_px": error_px, "views": views}
    told = msgspec.structs.replace(told, size=found.size, lens=table_of(found))
    save_in_rig(rig, told, "size", "lens", *["source"] * bool(camera))
    kind = "a fisheye" if found.fisheye else "an ordinary"
    words = "saved {} lens for {}x{} in {}".format(kind, *found.size, rig)
    words += "; {views} views fit within {error_px:.2f} px".format(**fit) if fit else ""
    options.tell({"rig": str(rig), "lens": msgspec.to_builtins(told.lens), **fit}, words, as_json)


@scene.command()
@click.option("--out", type=options.PATH, default="markers.pdf", help="A new PDF file.")
@click.option("--count", type=click.IntRange(1, FREE_IDS), default=12)
@click.option("--first", type=click.IntRange(0, FREE_IDS - 1), default=0, help="Its id.")
@click.option("--mm", "side_mm", type=options.Number(10, 150), default=50.0, help="Their width.")
def markers(out: Path, count: int, first: int, side_mm: float) -> None:
    """Write markers for surfaces, one to calibrate on, and a checkerboard, to print."""
    from tracker.scene.sheets import write_sheets

    if first + count > FREE_IDS:
        raise click.UsageError(f"the ids from {FREE_IDS} on are the target page's; take fewer")
    refuse_existing(out)
    with atomic_write(out, SHARED_FILE) as draft:
        write_sheets(draft, range(first, first + count), side_mm)
    click.echo(f"wrote {out}")

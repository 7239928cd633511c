"""gazed faces and gazed models"""

from pathlib import Path

import click

from tracker.cli import options


@click.command()
@click.argument("source", metavar="INPUT", type=options.PATH)
@click.option("--out", required=True, type=options.PATH, help="A CSV file.")
@click.option("--stills", is_flag=True, help="Treat a video's frames as unrelated, as photos are.")
@options.mirrored
@options.face_overlay
@options.as_json
def faces(
    source: Path, out: Path, stills: bool, mirrored: bool, overlay: Path | None, as_json: bool
) -> None:
    """Find both eyes' centres in a video, a photo or a folder of photos of a face."""
    from tracker.faces.table import write_table

    summary = write_table(source, out, stills, mirrored, overlay)
    if as_json:
        return options.print_json(summary)
    return click.echo(
        "{input}: both eyes in {both_eyes} of {frames} frames; wrote {out}".format(**summary)
    )


@click.group()
def models() -> None:
    """The networks that find faces. GAZED_MODELS names another folder for them."""


@models.command()
@click.option(
    "--from", "source", type=options.PATH, help="A wheel or a folder, in place of a download."
)
def install(source: Path | None) -> None:
    """Take them from Google's mediapipe wheel (36 MB), and check their hashes."""
    from tracker.faces import models as stored

    if source or not stored.installed():
        stored.install(source)
    click.echo(f"the face models are in {stored.folder()}")

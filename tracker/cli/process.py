"""gazed process"""

import contextlib
import dataclasses
import sys
from pathlib import Path
from typing import Any

import click

from firmware_config.screen import Screen
from tracker.cli import options
from tracker.core.errors import InputError
from tracker.recording.layout import SUFFIX, is_recording
from tracker.stream.messages import Message


def _described(outcome: Message) -> str:
    dropped = f", {outcome['dropped']} frames damaged or absent" * bool(outcome["dropped"])
    return (
        "{input}: a pupil in {valid} of {samples} frames, gaze in {with_gaze}".format(**outcome)
        + f"{dropped}; wrote {outcome['out']}"
    )


@click.command()
@click.argument("inputs", nargs=-1, type=options.PATH)
@options.rig_choice
@options.scene
@options.scene_view
@options.scene_video
@click.option(
    "--out", required=True, type=options.PATH, help="A new .mcap file; a folder for several."
)
@click.option("--subject", help="An id for the person.")
@options.calibration
@options.screen
@options.as_json
def process(
    inputs: tuple[Path, ...],
    out: Path,
    scene: str | None,
    scene_view: float | None,
    scene_video: bool,
    subject: str | None,
    calibration: Path | None,
    screen: Screen | None,
    as_json: bool,
    **choice: Any,
) -> None:
    """Turn videos, a Pupil Core folder or an older recording into a recording, with gaze.

    Give one recording's sources with --source. Or give many INPUTS, each a recording of its own.
    """
    from tqdm import tqdm
    from tqdm.contrib.logging import logging_redirect_tqdm

    from tracker.recording import calibrations
    from tracker.stream.schemas import checked_subject
    from tracker.tools.offline.batch import destinations
    from tracker.tools.offline.processing import Job, process_all

    if bool(inputs) == bool(choice["sources"] or choice["rig"]):
        raise click.UsageError("give --source, --rig, or files that are each a recording")
    if scene and len(inputs) > 1:
        raise click.UsageError("a --scene belongs to one recording; give one input")
    choices = [choice | {"sources": (str(path),)} for path in inputs] or [choice]
    paths = list(inputs) or [choice["rig"] or Path(choice["sources"][0])]
    outs = destinations(paths, out, SUFFIX)
    if not is_recording(outs[0]):
        raise InputError(f"{out}: a recording's name ends in {SUFFIX}")
    given = (
        choice["eye"],
        subject and checked_subject(subject),
        calibrations.load(calibration) if calibration else None,
        scene_video,
    )
    rigs = (
        options.with_scene(options.chosen_rig(**each, own_cameras=False), scene, scene_view)
        for each in choices
    )
    jobs = [
        Job(dataclasses.replace(rig, screen=screen or rig.screen), path, *given)
        for rig, path in zip(rigs, outs, strict=True)
    ]
    succeeded = True
    with tqdm(total=0, unit=" frames", leave=False, disable=None) as bar, logging_redirect_tqdm():

        def progress(done: int, more: int) -> None:
            bar.total += more
            bar.update(done)

        with contextlib.closing(process_all(jobs, progress)) as outcomes:
            for path, outcome in zip(paths, outcomes, strict=True):
                with tqdm.external_write_mode():
                    if isinstance(outcome, InputError):
                        succeeded = False
                        options.report_failure(path, outcome, as_json)
                    else:
                        options.tell(outcome, _described(outcome), as_json)
    sys.exit(0 if succeeded else 1)

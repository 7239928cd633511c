"""gazed track"""

import contextlib
import dataclasses
import functools
import sys
from pathlib import Path
from typing import Any

import click

from firmware_config.rig import HALVES, ROTATIONS, View
from tracker.cli import options
from tracker.core.errors import InputError, explained


@click.command()
@click.argument("inputs", nargs=-1, required=True, type=options.PATH)
@click.option("--out", required=True, type=options.PATH, help="A CSV file; a folder for several.")
@click.option(
    "--overlay", type=options.PATH, help="An .mp4 or .avi to draw on; a folder for several."
)
@click.option("--stills", is_flag=True, help="Treat the frames as unrelated.")
@click.option(
    "--half", type=click.Choice(HALVES), help="Of a picture of two eyes, track this half."
)
@options.side_by_side
@click.option("--crop", type=click.IntRange(0), nargs=4, metavar="LEFT TOP WIDTH HEIGHT")
@click.option("--rotate", type=click.Choice(ROTATIONS), default=0, help="Degrees clockwise.")
@click.option("--mirror", is_flag=True, help="Flip left and right, after rotating.")
@click.option("--eye", type=options.EYE, help="Which of a recording's two eyes.")
@options.fps
@options.backend
@options.as_json
def track(
    inputs: tuple[Path, ...],
    out: Path,
    overlay: Path | None,
    stills: bool,
    side_by_side: bool,
    eye: int | None,
    fps: float | None,
    backend: str,
    as_json: bool,
    **view: Any,
) -> None:
    """Track videos or folders of images, and write a row for each frame."""
    from tqdm import tqdm
    from tqdm.contrib.logging import logging_redirect_tqdm

    from tracker.detection.backends import choose_backend
    from tracker.detection.warmup import warm_up
    from tracker.recording.layout import is_recording
    from tracker.sources.files import open_footage
    from tracker.sources.playback import RecordedVideo
    from tracker.tools.offline.batch import destinations, track_all
    from tracker.tools.offline.track import STILLS_PER_BATCH, Job, Summary

    def report(path: Path, outcome: Summary | InputError) -> bool:
        if isinstance(outcome, InputError):
            options.report_failure(path, outcome, as_json)
            return False
        if as_json:
            options.print_json(dataclasses.asdict(outcome))
        else:
            click.echo(
                f"{path}: a pupil in {outcome.valid} of {outcome.frames} frames, "
                f"{outcome.frames / outcome.seconds:.0f} fps on {outcome.backend}; "
                f"wrote {outcome.out}"
            )
        return not outcome.damaged

    if side_by_side and view["half"]:
        raise click.UsageError("--side-by-side tracks both halves; leave out --half")
    new_backend = functools.partial(choose_backend, backend, STILLS_PER_BATCH if stills else 1)
    new_backend()  # a missing GPU stops everything before anything is written
    tables = destinations(list(inputs), out, ".csv")
    videos = destinations(list(inputs), overlay, ".mp4") if overlay else [None] * len(inputs)
    plans: list[Job | InputError] = []
    for path, table, video in zip(inputs, tables, videos, strict=True):
        try:
            footage = (
                RecordedVideo(path, eye)
                if is_recording(path)
                else open_footage(path, all_cores=len(inputs) == 1)
            )
            plans.append(Job(footage, table, video, stills, fps, View(**view), side_by_side))
        except (InputError, OSError) as error:
            plans.append(InputError(explained(error)))
    jobs = [plan for plan in plans if isinstance(plan, Job)]
    if jobs:
        warm_up()
    total, succeeded = sum(job.footage.claimed_frames or 0 for job in jobs), True
    with (
        tqdm(total=total, unit=" frames", leave=False, disable=None) as bar,
        logging_redirect_tqdm(),
        contextlib.closing(track_all(jobs, new_backend, bar.update)) as outcomes,
    ):
        for path, plan in zip(inputs, plans, strict=True):
            outcome = next(outcomes) if isinstance(plan, Job) else plan
            with tqdm.external_write_mode():
                succeeded &= report(path, outcome)
    sys.exit(0 if succeeded else 1)

"""gazed palsy and gazed strabismus"""

import functools
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from firmware_config.screen import Screen
from tracker.analysis import examinations
from tracker.cli import options
from tracker.core.errors import InputError

_SHARED = (
    click.argument("inputs", nargs=-1, type=options.PATH),
    click.option("--out", type=options.PATH, help="A folder for the HTML and JSON reports."),
    click.option("--from", "from_s", type=options.Number(), help="Analyse from this second on."),
    click.option("--to", "to_s", type=options.Number(), help="Analyse up to this second."),
    click.option("--sides-checked", is_flag=True, help="Trust a recording's left, right and up."),
    options.mirrored,
    options.face_overlay,
    options.screen,
    options.display,
    options.port,
    options.as_json,
)


def _shared(command: Callable[..., None]) -> Callable[..., None]:
    return functools.reduce(lambda wrapped, option: option(wrapped), reversed(_SHARED), command)


@dataclass
class Job:
    kind: str
    inputs: tuple[Path, ...] = ()
    out: Path | None = None
    from_s: float | None = None
    to_s: float | None = None
    sides_checked: bool = False
    mirrored: bool = False
    overlay: Path | None = None
    screen: Screen | None = None
    display: str | None = None
    port: int = 0
    as_json: bool = False
    repeats: int = 5

    def live(self) -> None:
        from tracker.core.outputs import refuse_unwritable
        from tracker.procedures import examining
        from tracker.procedures.session import Session
        from tracker.stream.client import Client

        refuse_unwritable(folder := self.out or Path())  # before the subject's time is spent
        with Session(functools.partial(Client, self.port), self.screen) as session:
            display = self.display or ("page" if session.screen else "terminal")
            if not session.screen:
                click.echo("No screen is known. Hold a pen at arm's length, as cued.", err=True)
            with options.opened_display(session, display) as shown:
                traces = examining.examine(self.kind, session, shown, self.repeats)
        self.tell(
            examinations.of_traces(self.kind, traces.between(self.from_s, self.to_s)),
            folder,
            traces.subject,
        )

    @property
    def reading(self) -> examinations.Reading:
        return examinations.Reading(
            self.from_s, self.to_s, self.sides_checked, self.mirrored, self.overlay
        )

    def run(self) -> None:
        if (self.overlay and len(self.inputs) != 1) or (self.mirrored and not self.inputs):
            raise click.UsageError(
                "--overlay is for one video, and --mirrored for videos and photos"
            )
        if not self.inputs:
            return self.live()
        succeeded = True
        for path in self.inputs:
            try:
                self.tell(examinations.of_file(self.kind, path, self.reading), self.out, path.stem)
            except InputError as error:
                succeeded = False
                options.report_failure(path, error, self.as_json)
        sys.exit(0 if succeeded else 1)

    def tell(self, finding: examinations.Finding, folder: Path | None, name: str) -> None:
        if folder:
            finding.save(folder, name)
        result, words = finding.result, finding.words
        if self.as_json:
            return options.print_json(result)
        lines = [
            f"{result['input']}: {result['finding']}. {words}",
            f"Because {result['reason']}.",
            *result["notes"],
        ]
        if result.get("horizontal_pd") is not None:
            lines.append(
                "{horizontal_pd:+.1f} PD inwards, {vertical_pd:+.1f} PD vertical.".format(**result)
            )
        if (latent := result.get("latent")) and latent["finding"] != "none":
            lines.append(f"Under cover it shows a latent deviation: {latent['finding']}.")
        lines.append(f"Report: {result['report']}" if folder else "For a report, give --out.")
        return click.echo("\n  ".join([*lines, "A research measure, not a diagnosis."]))


@click.command()
@_shared
@click.option("--combine", is_flag=True, help="Join two one-eye inputs into one report.")
@click.option("--repeats", type=click.IntRange(1, 20), default=5, help="Movements each way, live.")
def palsy(combine: bool, **given: Any) -> None:
    """EyeRotation for a sixth nerve palsy: live, or in recordings, CSV traces and face videos.

    A research measure, not a diagnosis.
    """
    job = Job("palsy", **given)
    if combine:
        traces = [examinations.read(job.kind, path, job.reading) for path in job.inputs]
        return job.tell(examinations.combined(traces), job.out, traces[0].subject)
    return job.run()


@click.command()
@_shared
def strabismus(**given: Any) -> None:
    """Measure the eyes' alignment: live with a cover test, or in recordings, traces and photos.

    A research measure, not a diagnosis.
    """
    Job("strabismus", **given).run()

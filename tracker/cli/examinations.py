"""A command for each registered examination."""

import functools
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

from firmware_config.screen import Screen
from tracker.cli import options
from tracker.core.errors import InputError
from tracker.exams.registry import Examination
from tracker.traces.options import Reading

if TYPE_CHECKING:
    from tracker.exams.runner import Finding

_SHARED = (
    click.argument("inputs", nargs=-1, type=options.PATH),
    click.option("--out", type=options.PATH, help="A folder for the HTML and JSON reports."),
    click.option("--from", "from_s", type=options.Number(), help="Analyse from this second on."),
    click.option("--to", "to_s", type=options.Number(), help="Analyse up to this second."),
    click.option("--sides-checked", is_flag=True, help="Trust a recording's left, right and up."),
    options.mirrored,
    options.face_overlay,
    options.display,
    options.port,
    options.as_json,
)


@dataclass
class Examining:
    exam: Examination
    inputs: tuple[Path, ...] = ()
    out: Path | None = None
    from_s: float | None = None
    to_s: float | None = None
    how: Reading = Reading()
    screen: Screen | None = None
    display: str | None = None
    port: int = 0
    as_json: bool = False
    repeats: int = 0
    combine: bool = False
    marks_s: tuple[float, ...] = ()

    def run(self) -> None:
        if (self.how.overlay and len(self.inputs) != 1) or (self.how.mirrored and not self.inputs):
            raise click.UsageError(
                "--overlay is for one video, and --mirrored for videos and photos"
            )
        if self.marks_s and not self.inputs:
            raise click.UsageError("a time can be given only for a file")
        if self.combine:
            return self._combined()
        if not self.inputs:
            return self.live()
        succeeded = True
        for path in self.inputs:
            try:
                self._tell(self._findings(path), self.out, path.stem)
            except (InputError, OSError) as error:
                succeeded = False
                options.report_failure(path, error, self.as_json)
        sys.exit(0 if succeeded else 1)

    def live(self) -> None:
        from tracker.exams import live
        from tracker.procedures.session import Session
        from tracker.stream.client import Client

        with Session(functools.partial(Client, self.port), self.screen) as session:
            path = live.recording_path(self.exam, session, self.out or Path())
            if not session.screen:
                click.echo("No screen is known. Hold a pen at arm's length, as cued.", err=True)
            kind = self.display or ("page" if session.screen else "terminal")
            with options.opened_display(session, kind) as display:
                click.echo(f"recording to {path}", err=True)
                live.perform(self.exam, session, display, self.repeats, path)
        findings = self._findings(path)
        for finding in findings:
            finding.result.recording = str(path)
        self._tell(findings, path.parent, session.status["subject"])

    def _findings(self, path: Path) -> list["Finding"]:
        from tracker.exams.runner import of_file

        return of_file(self.exam, path, self.how, (self.from_s, self.to_s), self.marks_s)

    def _combined(self) -> None:
        from tracker.exams.runner import Finding, foremost

        assert self.exam.combine
        halves = [foremost(self._findings(path)) for path in self.inputs]
        result = self.exam.combine([half.result for half in halves])
        whole = Finding(self.exam, result, [half.traces[0] for half in halves])
        self._tell([whole], self.out, result.subject)

    def _tell(self, findings: list["Finding"], folder: Path | None, name: str) -> None:
        """The findings are printed even if their reports cannot be written."""
        from tracker.exams.runner import foremost

        try:
            for finding in findings if folder else ():
                finding.save(folder or Path(), name)
        finally:
            if self.as_json:
                each = {"examinations": [f.to_dict() for f in findings]} if findings[1:] else {}
                options.print_json(foremost(findings).to_dict() | each)
            for number, finding in enumerate([] if self.as_json else findings, 1):
                click.echo(_text(finding, f" ({number} of {len(findings)})" * (len(findings) > 1)))


def _text(finding: "Finding", count: str) -> str:
    result = finding.result
    lines = [
        f"{result.input}{count}: {result.finding}. {finding.words}",
        f"Because {result.reason}.",
        *result.notes,
        *result.figures(),
        f"Report: {result.report}" if result.report else "For a report, give --out.",
        "A research measure, not a diagnosis.",
    ]
    return "\n  ".join(lines)


def command_for(exam: Examination) -> click.Command:
    @options.reading
    def run(how: Reading, **given: Any) -> None:
        Examining(exam, how=how, screen=how.screen and Screen(*how.screen), **given).run()

    wanted = list(_SHARED)
    if exam.combine:
        joins = "Join two one-eye inputs into one report."
        wanted.append(click.option("--combine", is_flag=True, help=joins))
    if exam.marker:
        name, meaning = exam.marker
        wanted.append(
            click.option(f"--{name}", "marks_s", type=options.Number(), multiple=True, help=meaning)
        )
    if exam.repeats:
        counts, kind = "Times that each stimulus is shown, live.", click.IntRange(1, 20)
        wanted.append(click.option("--repeats", type=kind, default=exam.repeats, help=counts))
    for option in reversed(wanted):
        option(run)
    text = f"{exam.summary}\n\nA research measure, not a diagnosis."
    return click.command(exam.name, help=text)(run)


_REPORTS = click.argument("reports", nargs=-1, required=True, type=options.PATH)


@click.command()
@_REPORTS
@click.option("--out", required=True, type=options.PATH, help="A new CSV file.")
@options.as_json
def results(reports: tuple[Path, ...], out: Path, as_json: bool) -> None:
    """Make one table of examinations' JSON reports, or of folders of them."""
    from tracker.exams import filed

    filed.write_table(found := filed.read_reports(reports), out)
    options.tell(
        {"out": str(out), "results": len(found)}, f"wrote {len(found)} rows to {out}", as_json
    )


@click.command()
@_REPORTS
@click.option("--subject", help="Whose, if the reports are of several people.")
@click.option("--out", type=options.PATH, help="Also a new HTML page.")
@options.as_json
def visits(reports: tuple[Path, ...], subject: str | None, out: Path | None, as_json: bool) -> None:
    """Compare one subject's examinations over time, with each change beside its uncertainty."""
    from tracker.exams import filed
    from tracker.exams import visits as comparing

    found = comparing.compare(filed.read_reports(reports), subject)
    if out:
        comparing.write_page(found, out)
    options.tell(msgspec.to_builtins(found), comparing.as_words(found), as_json)

"""One subject's results over time, with each change set against its uncertainty."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from tracker.core.errors import InputError
from tracker.core.outputs import atomic_write, refuse_existing
from tracker.exams.filed import when
from tracker.exams.registry import examination
from tracker.exams.results import INCONCLUSIVE
from tracker.reports import pages
from tracker.stream.messages import Message

PICTURE_DOUBT = 3.0  # times a headset's margin, for a result that came from a face's picture
OTHER_DISTANCE = 1.2  # a ratio of viewing distances, from which two visits are unlike


class Change(Struct):
    measure: str
    before: float
    after: float
    change: float
    margin: float  # 95%
    beyond_margin: bool


class Visit(Struct):
    examination: str
    date: str
    input: str
    finding: str
    changes: list[Change]  # since the last conclusive one of its kind
    notes: list[str]


class Visits(Struct):
    subject: str
    visits: list[Visit]


def _measure(row: Message, path: str) -> tuple[float, float] | None:
    """Its value, and half of its own interval."""
    if (value := row.get(f"{path}.value")) is not None:
        return value, (row[f"{path}.high"] - row[f"{path}.low"]) / 2
    return None if row.get(path) is None else (row[path], 0.0)


def _changes(before: Message, after: Message) -> Iterator[Change]:
    doubt = PICTURE_DOUBT if "method" in before or "method" in after else 1.0
    for path, (name, between_visits) in examination(after["examination"]).compared.items():
        if (was := _measure(before, path)) and (now := _measure(after, path)):
            change, margin = now[0] - was[0], math.hypot(was[1], now[1], doubt * between_visits)
            yield Change(
                name, was[0], now[0], round(change, 3), round(margin, 3), abs(change) > margin
            )


def _cautions(before: Message, after: Message) -> Iterator[str]:
    near, far = sorted(row.get("viewing_distance_mm") or 0 for row in (before, after))
    if far > OTHER_DISTANCE * near > 0:
        yield "The viewing distance differs, which can itself change a result."
    if not (before.get("recorded_at") and after.get("recorded_at")):
        yield "An input has no date, so the order is that in which they were analysed."


def compare(rows: list[Message], subject: str | None) -> Visits:
    """`rows` are in order of time."""
    people = sorted({row["subject"] for row in rows})
    if subject not in people and (subject is not None or len(people) > 1):
        raise InputError(
            f"the reports are of {', '.join(map(repr, people))}; choose one with --subject"
        )
    subject = people[0] if subject is None else subject
    # A recording that was analysed twice is one visit.
    own = {
        (
            row["examination"],
            row.get("recorded_at") or (row["input"], row.get("quality.from_s")),
        ): row
        for row in rows
        if row["subject"] == subject
    }
    visits, last = [], dict[str, Message]()
    for row in sorted(own.values(), key=lambda row: row["examination"]):
        visit = Visit(
            row["examination"], f"{when(row):%Y-%m-%d %H:%M}", row["input"], row["finding"], [], []
        )
        if row.get("latent.finding", "none") != "none":
            visit.notes.append(f"Latent deviation: {row['latent.finding']}.")
        if visit.finding != INCONCLUSIVE:
            if before := last.get(visit.examination):
                visit.changes = list(_changes(before, row))
                visit.notes += _cautions(before, row)
            last[visit.examination] = row
        visits.append(visit)
    return Visits(subject, visits)


def _cells(change: Change) -> list[str]:
    numbers = change.before, change.after, change.change, change.margin
    before, after, step, margin = (pages.earned(each, change.margin) for each in numbers)
    judged = "a change" if change.beyond_margin else "within its uncertainty"
    return [change.measure, before, after, f"{step} ± {margin}", judged]


def as_words(found: Visits) -> str:
    lines = [f"Subject {found.subject or 'unnamed'}"]
    for visit in found.visits:
        lines.append(f"{visit.date} {visit.examination}: {visit.finding} ({visit.input})")
        lines += ["  {}: {} to {}, by {}; {}".format(*_cells(each)) for each in visit.changes]
        lines += [f"  {note}" for note in visit.notes]
    return "\n".join(lines)


def write_page(found: Visits, out: Path) -> None:
    refuse_existing(out)
    parts = [pages.paragraph(pages.NO_DIAGNOSIS, "caution")]
    for name, own in itertools.groupby(found.visits, lambda visit: visit.examination):
        parts.append(pages.heading(examination(name).title))
        for visit in own:
            parts.append(pages.paragraph(f"{visit.date}: {visit.finding} ({visit.input})"))
            parts += [pages.paragraph(note, "quiet") for note in visit.notes]
            if visit.changes:
                header = ["", "Last time", "Now", "Change, with its 95% margin", ""]
                parts.append(pages.table(header, map(_cells, visit.changes)))
    with atomic_write(out) as draft:
        text = pages.page("Visits compared", f"Subject {found.subject or 'unnamed'}", *parts)
        draft.write_text(text, encoding="utf-8", errors="replace")

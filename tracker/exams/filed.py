"""Saved reports, read back and set out as one table."""

import csv
import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from tracker.core.errors import InputError
from tracker.core.outputs import as_text, atomic_write, refuse_existing
from tracker.stream.messages import Message

FIRST = ("subject", "examination", "recorded_at", "finding", "latent.finding", "reason", "input")
LARGEST_BYTES = 20_000_000


def _flat(fields: Message, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested names are joined by dots. Lists of figures, such as each beat's, are left out."""
    for key, value in fields.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        elif not isinstance(value, list):
            yield prefix + key, value
        elif value and all(isinstance(each, str) for each in value):
            yield prefix + key, " ".join(value)


def when(row: Message) -> datetime:
    return datetime.fromisoformat(row.get("recorded_at") or row["analysed_at"]).astimezone()


def _report(path: Path) -> Message | None:
    """None if it is some other JSON file."""
    if path.stat().st_size > LARGEST_BYTES:
        return None
    try:
        fields = json.loads(path.read_bytes())
        if not isinstance(fields, dict) or not {"finding", "reason", "subject"} <= fields.keys():
            return None
        saved = datetime.fromtimestamp(path.stat().st_mtime).astimezone()
        named = {"examination": path.stem.partition("-")[0], "analysed_at": saved.isoformat()}
        when(row := named | dict(_flat(fields)))
    except (ValueError, TypeError, RecursionError):
        raise InputError(f"{path} is damaged; move it away, or examine its input again") from None
    return row


def read_reports(paths: Iterable[Path]) -> list[Message]:
    """A flat row for each, by subject and time. A folder stands for all the reports within it."""
    rows = dict[Path, Message]()
    for path in paths:
        files = sorted(path.rglob("*.json")) if path.is_dir() else [path.with_suffix(".json")]
        if not (found := {file.resolve(): row for file in files if (row := _report(file))}):
            raise InputError(f"{path} holds no examination's report; save some with --out")
        rows |= found
    return sorted(rows.values(), key=lambda row: (str(row["subject"]), when(row)))


def write_table(rows: list[Message], out: Path) -> None:
    refuse_existing(out)
    filled = (name for row in rows for name, value in row.items() if value is not None)
    names = list(dict.fromkeys([*FIRST, *filled]))
    with atomic_write(out) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(map(as_text, names))
        table.writerows([as_text(row.get(name)) for name in names] for row in rows)

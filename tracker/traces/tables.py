"""Columns of numbers, as people and spreadsheets save them."""

import contextlib
import csv
import gzip
import itertools
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import polars as pl

from tracker.core.arrays import Floats
from tracker.core.errors import InputError

LARGEST_FILE_BYTES = 2**30
HEADER_WITHIN_LINES, LONGEST_LINE = 100, 100_000
SEPARATORS = ",;\t| "
NO_VALUE = ["", "nan", "na", "n/a", "#n/a", "null", "none", ".", "-"]
SLOWEST_HZ = 10.0


class Header(NamedTuple):
    lines: int  # up to the first row
    separator: str
    names: list[str]


@contextlib.contextmanager
def opened_text(path: Path) -> Iterator[IO[str]]:
    try:
        opener = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path} is damaged or cut short; copy or compress it again") from None
    except OSError as error:
        raise InputError(f"cannot open {path}: {error.strerror}; check the path") from None


def refuse_too_large(path: Path, size: int) -> None:
    if size > LARGEST_FILE_BYTES:
        raise InputError(f"{path} is over {LARGEST_FILE_BYTES >> 20} MiB; split it")


def column_name(cell: str) -> str:
    return "_".join(cell.lower().replace("-", " ").split())


def first_lines(path: Path) -> list[str]:
    with opened_text(path) as file:
        return list(
            itertools.islice(iter(lambda: file.readline(LONGEST_LINE), ""), HEADER_WITHIN_LINES)
        )


def header_with(lines: list[str], needed: Iterable[str]) -> Header | None:
    """The first of a file's `lines` that has all those names."""
    for (index, line), separator in itertools.product(enumerate(lines), SEPARATORS):
        if any(map(str.isalpha, line[:200])):
            names = list(map(column_name, next(csv.reader([line], delimiter=separator))))
            if set(needed) <= set(names):
                return Header(index + 1, separator, names)
    return None


class Table:
    """The wanted columns of a file, where it has them. Empty rows are left out."""

    def __init__(self, path: Path, header: Header, wanted: Iterable[str]) -> None:
        self.path, names = path, header.names
        kept = [name for name in dict.fromkeys(wanted) if name in names]
        for name in kept:
            if names.count(name) > 1:
                raise InputError(f"{path} has two columns called {name}; rename one")
        with opened_text(path) as file:
            refuse_too_large(path, path.stat().st_size)
            refuse_too_large(path, len(text := file.read(LARGEST_FILE_BYTES + 1)))
        # Our own header goes in the place of theirs, which BIDS leaves out.
        *_, rows = (text + "\n" * header.lines).encode().split(b"\n", header.lines)
        ours = header.separator.join(map(str, range(len(names)))) + "\n"
        try:
            table = pl.read_csv(
                ours.encode() + rows, separator=header.separator, infer_schema=False
            )
        except pl.exceptions.PolarsError as error:
            cause = str(error).splitlines()[0]
            raise InputError(
                f"{path} is not a regular table ({cause}); save it again as CSV"
            ) from None
        table = table.select(
            pl.nth(names.index(name)).str.strip_chars().alias(name) for name in kept
        )
        self._cells = table.with_row_index(" line", header.lines + 1).filter(
            pl.any_horizontal(pl.col(kept) != "")
        )

    def __len__(self) -> int:
        return len(self._cells)

    def __contains__(self, name: str) -> bool:
        return name in self._cells

    def text(self, name: str) -> pl.Series:
        return self._cells[name].fill_null("")

    def numbers(self, name: str) -> Floats:
        """A missing value is NaN, and so is all of a column that is absent."""
        if name not in self:
            return np.full(len(self), np.nan)
        cells = self._cells[name]
        numbers = cells.cast(pl.Float64, strict=False)
        if (numbers.is_null() & cells.is_not_null()).any():
            cells = cells.str.replace("\N{MINUS SIGN}", "-", literal=True)
            # Beside decimal points, a comma could be a thousands mark, so it is left to be refused.
            if not cells.str.contains(r"\d\.\d").any():
                cells = cells.str.replace(",", ".", literal=True)
            numbers = cells.cast(pl.Float64, strict=False)
            odd = numbers.is_null() & ~cells.fill_null("").str.to_lowercase().is_in(NO_VALUE)
            for line, cell in self._cells.filter(odd)[" line", name].head(1).rows():
                raise InputError(
                    f"{self.path}, line {line}: {name} is {cell[:40]!r}; give a plain number"
                )
        return numbers.to_numpy(writable=True)

    def stacked(self, *names: str) -> Floats:
        return np.column_stack([self.numbers(name) for name in names])

    def refuse_short(self) -> None:
        if len(self) < 2:
            raise InputError(
                f"{self.path} has fewer than two samples under its header; check the file"
            )

    def times_s(self, name: str, unit_s: float = 1.0) -> Floats:
        """A column that must rise, at a rate that an eye tracker could have."""
        self.refuse_short()
        steps_s = np.diff(times_s := unit_s * self.numbers(name))
        if len(bad := np.flatnonzero(~np.isfinite(times_s) | ~(np.append(1, steps_s) > 0))):
            raise InputError(
                f"{self.path}, line {self._cells[' line'][int(bad[0])]}: {name} is missing or does "
                "not rise; give each sample its own time, in order"
            )
        if np.median(steps_s) > 1.01 / SLOWEST_HZ:
            raise InputError(
                f"{self.path} has under {SLOWEST_HZ:g} samples a second; is {name} in "
                "milliseconds? Give seconds, or state --time-unit"
            )
        return times_s

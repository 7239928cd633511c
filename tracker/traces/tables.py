"""Columns of numbers, as people and spreadsheets save them."""

import csv
import itertools
from pathlib import Path

import numpy as np
import polars as pl

from tracker.core.arrays import Floats
from tracker.core.errors import InputError

TIME = "t_s"
LARGEST_FILE_BYTES = 2**30
HEADER_WITHIN_LINES, LONGEST_LINE = 100, 100_000
SEPARATORS = ",;\t| "
NO_VALUE = ["", "nan", "na", "n/a", "#n/a", "null", "none", ".", "-"]
SLOWEST_HZ = 10.0


def _header(path: Path, needed: list[str]) -> tuple[int, str, list[str]]:
    """Its line's index, the separator, and the names."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = itertools.islice(iter(lambda: file.readline(LONGEST_LINE), ""), HEADER_WITHIN_LINES)
        for (index, line), separator in itertools.product(enumerate(lines), SEPARATORS):
            cells = next(csv.reader([line], delimiter=separator))
            names = ["_".join(cell.lower().replace("-", " ").split()) for cell in cells]
            if set(needed) <= set(names):
                return index, separator, names
    raise InputError(
        f"{path} has no header with {', '.join(needed)}; "
        "name the columns so, and save it as UTF-8 CSV"
    )


def _cells(path: Path, needed: list[str], optional: list[str]) -> pl.DataFrame:
    """The wanted columns as text, with each row's line number. Empty rows are left out."""
    try:
        if path.stat().st_size > LARGEST_FILE_BYTES:
            raise InputError(f"{path} is over {LARGEST_FILE_BYTES >> 20} MiB; split it")
        index, separator, names = _header(path, needed)
        wanted = [name for name in needed + optional if name in names]
        for name in wanted:
            if names.count(name) > 1:
                raise InputError(f"{path} has two columns called {name}; rename one")
        table = pl.read_csv(
            path.read_text(encoding="utf-8-sig", errors="replace").encode(),
            separator=separator,
            skip_lines=index,
            infer_schema=False,
        )
    except OSError as error:
        raise InputError(f"cannot open {path}: {error.strerror}; check the path") from None
    except (pl.exceptions.PolarsError, csv.Error) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path} is not a regular table ({cause}); save it again as CSV") from None
    table = table.select(pl.nth(names.index(name)).str.strip_chars().alias(name) for name in wanted)
    filled = pl.any_horizontal(pl.col(wanted) != "")
    return table.with_row_index("line", index + 2).filter(filled)


def _numbers(path: Path, table: pl.DataFrame, name: str) -> Floats:
    cells = table[name]
    numbers = cells.cast(pl.Float64, strict=False)
    odd = numbers.is_null() & cells.is_not_null()
    if odd.any():
        cells = cells.str.replace("\N{MINUS SIGN}", "-", literal=True)
        # Beside decimal points, a comma could be a thousands mark, so it is left to be refused.
        if not cells.str.contains(r"\d\.\d").any():
            cells = cells.str.replace(",", ".", literal=True)
        numbers = cells.cast(pl.Float64, strict=False)
        odd = numbers.is_null() & ~cells.fill_null("").str.to_lowercase().is_in(NO_VALUE)
        for line, cell in table.filter(odd)["line", name].head(1).rows():
            raise InputError(f"{path}, line {line}: {name} is {cell[:40]!r}; give a plain number")
    return numbers.to_numpy(writable=True)


def read_columns(path: Path, wanted: list[str]) -> dict[str, Floats]:
    """`t_s`, and those of `wanted` that the table has. A missing value is NaN."""
    table = _cells(path, [TIME], wanted)
    if len(table) < 2:
        raise InputError(f"{path} has fewer than two samples under its header; check the file")
    columns = {name: _numbers(path, table, name) for name in table.columns[1:]}
    steps_s = np.diff(columns[TIME])
    if len(bad := np.flatnonzero(~np.isfinite(columns[TIME]) | ~(np.append(1, steps_s) > 0))):
        raise InputError(
            f"{path}, line {table['line'][int(bad[0])]}: {TIME} is missing or does not rise; "
            "give each sample its own time, in order"
        )
    if np.median(steps_s) > 1 / SLOWEST_HZ:
        raise InputError(
            f"{path} has under {SLOWEST_HZ:g} samples a second; is {TIME} in milliseconds? "
            "Give seconds"
        )
    return columns

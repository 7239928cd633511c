"""Errors in percent, and tables of them."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.clips import Clip
from benchmarks.detectors import VALID, X, Y
from tracker.core.arrays import Floats

NEAR_PX = 5.0


class Errors(NamedTuple):
    missed: float  # labelled pupils not reported valid within NEAR_PX
    wrong: float  # labelled pupils reported valid, but further off
    closed: float  # frames with no pupil reported valid

    def __str__(self) -> str:
        return " / ".join("-" if math.isnan(share) else f"{share:.1f}" for share in self)


def distances(clip: Clip, rows: Floats) -> Floats:
    """From each label to its detection: infinite if there was none, NaN if there is no label."""
    away = np.hypot(*(rows[:, [X, Y]] - clip.centres).T)
    return np.where(np.isnan(clip.centres[:, 0]), np.nan, np.where(rows[:, VALID], away, np.inf))


def score(clip: Clip, rows: Floats) -> Errors:
    away = distances(clip, rows)
    away = away[~np.isnan(away)]
    cases = away > NEAR_PX, (away > NEAR_PX) & np.isfinite(away), rows[clip.closed, VALID]
    return Errors(*(100 * float(case.mean()) if len(case) else math.nan for case in cases))


def mean(errors: Iterable[Errors]) -> Errors:
    return Errors(*np.nanmean(list(errors), axis=0))


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, a row at a time."""
    print(f"\n{title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def cell(findings: list[tuple[str, str]]) -> str:
    """How many of some findings, each with the truth, are right, inconclusive and wrong."""
    right = sum(found == truth for found, truth in findings)
    undecided = sum(found == "inconclusive" for found, _ in findings)
    return f"{right} / {undecided} / {len(findings) - right - undecided}"

"""Errors on labelled frames, beside the peers."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from benchmarks import blind_spots, clips, detectors, hard_cases, sheets
from benchmarks.clips import Clip
from benchmarks.detectors import GAZED, VALID
from benchmarks.peers import Setup, run_all
from benchmarks.scoring import Errors, mean, print_table, score


def _compare(setup: Setup, cases: Iterable[Clip]) -> Iterator[list[object]]:
    scores: list[list[Errors]] = []
    for clip in cases:
        results = run_all(clip, setup)
        ours = results[GAZED]
        sheets.write_sheet(clip, ours, sheets.worst(clip, ours), _sheet_path(setup, "worst", clip))
        scores.append([score(clip, rows) for rows in results.values()])
        yield [clip.name, *scores[-1]]
    yield ["mean", *map(mean, zip(*scores, strict=True))]


def _sheet_path(setup: Setup, kind: str, clip: Clip) -> Path:
    words = "".join(letter if letter.isalnum() else " " for letter in clip.name).split()
    return setup.out / f"{kind}-{'-'.join(words)}.png"


def accuracy(setup: Setup) -> None:
    groups = [clips.load(setup.data, name) for name in clips.GROUPS]
    print_table("Missed / wrong / closed, %", ["", *setup.names], _compare(setup, groups))
    rows = [
        score(clips.held_out(c), detectors.run(detectors.gazed, c.frames, c.stills)) for c in groups
    ]
    print_table(
        "On the held-out half",
        ["", GAZED],
        zip([*clips.GROUPS, "mean"], [*rows, mean(rows)], strict=True),
    )


def hard(setup: Setup) -> None:
    spoiled = hard_cases.spoiled(clips.load(setup.data, "teyed"))
    cases = itertools.chain(spoiled, map(hard_cases.rendered, hard_cases.RENDERED))
    print_table(
        "Hard cases: missed / wrong / closed, %", ["", *setup.names], _compare(setup, cases)
    )


def blind(setup: Setup) -> None:
    rows = list(_compare(setup, blind_spots.cases(setup.data)))[:-1]
    print_table("Missed / wrong / closed, %", ["", *setup.names], rows)


def unlabelled(setup: Setup) -> None:
    """Sheets to judge by eye: pupils, the ends of runs of them, and frames with none."""

    def rows() -> Iterator[list[object]]:
        for folder in sorted((setup.data / "eyes").iterdir()):
            if (folder / "labels.csv").exists():
                continue
            clip = clips.load(setup.data, folder.name)
            results = run_all(clip, setup)
            ours, third = results[GAZED], sheets.TILES // 3
            valid = ours[:, VALID] > 0
            # The first and last frames of each run of pupils are where mistakes gather.
            borders = np.flatnonzero(valid & ~(np.roll(valid, 1) & np.roll(valid, -1)))
            kinds = np.flatnonzero(valid), borders, np.flatnonzero(~valid)
            chosen = [index for kind in kinds for index in sheets.spread(kind, third)]
            sheets.write_sheet(clip, ours, chosen, _sheet_path(setup, "overlay", clip))
            yield [clip.name, *(f"{100 * each[:, VALID].mean():.1f}" for each in results.values())]

    print_table("Frames with a valid pupil, %", ["", *setup.names], rows())

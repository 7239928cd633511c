"""python -m training: render examples, train the verifier and write its weights."""

import itertools
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click
import numpy as np
from tqdm import tqdm

from tracker.detection import verifier
from training.examples import examples
from training.fit import export, fit

FRAMES_PER_JOB = 2000


@click.command()
@click.option("--frames", default=300_000, show_default=True, help="How many to render.")
@click.option("--epochs", default=6, show_default=True)
@click.option("--out", type=Path, default=Path(verifier.__file__).with_suffix(".npz"))
def main(frames: int, epochs: int, out: Path) -> None:
    seeds = range(max(frames // FRAMES_PER_JOB, 1))
    with ProcessPoolExecutor() as pool:
        jobs = pool.map(examples, seeds, itertools.repeat(FRAMES_PER_JOB))
        patches, targets = zip(*tqdm(jobs, "rendering", len(seeds)), strict=True)
    export(fit(np.concatenate(patches), np.concatenate(targets), epochs), out)


if __name__ == "__main__":
    main()

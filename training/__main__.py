"""python -m training: render examples, train the verifier and write its weights."""

import functools
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click
import numpy as np
from tqdm import tqdm

from tracker.core.arrays import Bytes, Floats
from tracker.core.children import CONTEXT
from tracker.detection import verifier
from training.examples import examples
from training.fit import export, fit, new_model

FRAMES_PER_JOB = 2000


@click.command(context_settings={"show_default": True})
@click.option("--rounds", default=2)
@click.option("--frames", default=120_000, help="How many to render in each round.")
@click.option("--epochs", default=6, help="In each round.")
@click.option("--out", type=Path, default=verifier.WEIGHTS)
def main(rounds: int, frames: int, epochs: int, out: Path) -> None:
    """Train the verifier. Each round adds patches that fool the network of the round before."""
    model, scout, jobs = new_model(), None, max(frames // FRAMES_PER_JOB, 1)
    parts: list[tuple[Bytes, Floats]] = []
    for round_ in range(rounds):
        render = functools.partial(examples, frames=FRAMES_PER_JOB, scout=scout)
        with ProcessPoolExecutor(mp_context=CONTEXT) as pool:
            parts += tqdm(pool.map(render, range(round_ * jobs, (round_ + 1) * jobs)), total=jobs)
        patches, targets = map(np.concatenate, zip(*parts[-2 * jobs :], strict=True))
        fit(model, patches, targets, epochs)
        export(model, out)
        scout = verifier.load_network(out)


if __name__ == "__main__":
    main()

"""python -m training: render examples, train the verifier and write its weights."""

import functools
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click
import numpy as np
from tqdm import tqdm

from tracker.children import CONTEXT
from tracker.detection import verifier
from training.examples import examples
from training.fit import export, fit

FRAMES_PER_JOB = 2000
SCOUT_EPOCHS = 4


def _train(seeds: range, epochs: int, scout: verifier.Network | None, out: Path) -> None:
    with ProcessPoolExecutor(mp_context=CONTEXT) as pool:
        jobs = pool.map(functools.partial(examples, frames=FRAMES_PER_JOB, scout=scout), seeds)
        patches, targets = zip(*tqdm(jobs, "rendering", len(seeds)), strict=True)
    export(fit(np.concatenate(patches), np.concatenate(targets), epochs), out)


@click.command(context_settings={"show_default": True})
@click.option("--frames", default=140_000, help="How many to render for the final network.")
@click.option("--epochs", default=10)
@click.option("--out", type=Path, default=verifier.WEIGHTS)
def main(frames: int, epochs: int, out: Path) -> None:
    """Train a scout, and then the verifier on the patches that fool the scout."""
    jobs = max(frames // FRAMES_PER_JOB, 2)
    with tempfile.TemporaryDirectory() as folder:
        scout = Path(folder, "scout.npz")
        _train(range(jobs // 2), SCOUT_EPOCHS, None, scout)
        _train(range(jobs, 2 * jobs), epochs, verifier.load_network(scout), out)


if __name__ == "__main__":
    main()

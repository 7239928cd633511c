"""Running all three detectors on the same frames."""

import functools
import subprocess
import sys
import tempfile
import venv
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import detectors
from benchmarks.clips import Clip
from tracker.core.arrays import Floats


class Setup(NamedTuple):
    data: Path
    out: Path
    peers: Path | None  # holds their environments; None leaves them out

    def environment(self, name: str) -> Path | None:
        """The interpreter with the packages in `name`.txt, which clash with ours."""
        return self.peers and _python_with(
            self.peers / name, Path(__file__).with_name(f"{name}.txt")
        )

    @property
    def names(self) -> list[str]:
        return list(detectors.DETECTORS) if self.peers else [detectors.GAZED]


@functools.cache
def _python_with(folder: Path, requirements: Path) -> Path:
    python = folder / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    if not folder.exists():
        venv.create(folder, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "-q", "-r", requirements], check=True)
    return python


def run_all(clip: Clip, setup: Setup) -> dict[str, Floats]:
    """Each detector's rows."""
    results = {detectors.GAZED: detectors.run(detectors.gazed, clip.frames, clip.stills)}
    if python := setup.environment("detectors"):
        with tempfile.TemporaryDirectory() as folder:
            frames, out = Path(folder, "frames.npz"), Path(folder, "out.npy")
            np.savez(frames, *clip.frames, stills=clip.stills)
            for name in (detectors.PUREST, detectors.PUPIL_2D):
                subprocess.run([python, "-P", detectors.__file__, name, frames, out], check=True)
                results[name] = np.load(out)
    return results

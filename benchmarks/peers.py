"""Running all three detectors on the same frames."""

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

REQUIREMENTS = Path(__file__).with_name("peers.txt")


class Setup(NamedTuple):
    data: Path
    out: Path
    python: Path | None  # the peers', or None to leave them out

    @property
    def names(self) -> list[str]:
        return list(detectors.DETECTORS) if self.python else [detectors.GAZED]


def peer_python(folder: Path) -> Path:
    """The peers' interpreter. They need another OpenCV, so they get their own environment."""
    python = folder / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    if not folder.exists():
        venv.create(folder, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "-q", "-r", REQUIREMENTS], check=True)
    return python


def run_all(clip: Clip, setup: Setup) -> dict[str, Floats]:
    """Each detector's rows."""
    results = {detectors.GAZED: detectors.run(detectors.gazed, clip.frames, clip.stills)}
    if python := setup.python:
        with tempfile.TemporaryDirectory() as folder:
            frames, out = Path(folder, "frames.npz"), Path(folder, "out.npy")
            np.savez(frames, *clip.frames, stills=clip.stills)
            for name in (detectors.PUREST, detectors.PUPIL_2D):
                subprocess.run([python, "-P", detectors.__file__, name, frames, out], check=True)
                results[name] = np.load(out)
    return results

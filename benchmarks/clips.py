"""Frames with what is known of them."""

import csv
import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tracker.core.arrays import Bytes, Floats, Mask
from tracker.sources.files import open_footage

GROUPS = ("teyed", "meye-s*", "korde")


@dataclass(frozen=True)
class Clip:
    name: str
    frames: list[Bytes]
    centres: Floats  # a row of x, y for each frame; NaN where no pupil is labelled
    closed: Mask  # true where the label says that there is none
    stills: bool = False


def held_out(clip: Clip) -> Clip:
    """With only the labels of every second block of frames. Thresholds are set on the others."""
    kept = np.arange(len(clip.frames)) // (25 if clip.stills else 500) % 2 == 1
    centres = np.where(kept[:, None], clip.centres, np.nan)
    return replace(clip, centres=centres, closed=clip.closed & kept)


def footage_path(folder: Path) -> Path:
    return next(folder.glob("video.*"), folder / "frames")


def load(data: Path, pattern: str) -> Clip:
    """The sets under `data`/eyes that match `pattern`, end to end."""
    frames: list[Bytes] = []
    labels: dict[int, tuple[float, float]] = {}
    folders = sorted((data / "eyes").glob(pattern))
    if not folders:
        raise FileNotFoundError(f"there is no {data / 'eyes' / pattern}; check --data")
    for folder in folders:
        if (folder / "labels.csv").exists():
            for row in csv.DictReader((folder / "labels.csv").read_text().splitlines()):
                centre = float(row["x"] or math.nan), float(row["y"] or math.nan)
                labels[len(frames) + int(row["frame"])] = centre
        frames += [image for image, *_ in open_footage(footage_path(folder)) if image is not None]
    centres, closed = np.full((len(frames), 2), np.nan), np.zeros(len(frames), bool)
    for index, centre in labels.items():
        centres[index], closed[index] = centre, math.isnan(centre[0])
    return Clip(pattern, frames, centres, closed, stills=footage_path(folders[0]).is_dir())

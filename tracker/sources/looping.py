"""Footage as images with their durations, once or for ever."""

import itertools
import math
from collections.abc import Iterator

from tracker.core.errors import InputError
from tracker.sources.footage import Footage, Picture
from tracker.sources.paced import Timed

LOOPED_FROM_MEMORY_BYTES = 64 * 2**20  # a longer loop is decoded again on each lap


def _timed(footage: Footage, fps: float, evenly: bool) -> Iterator[Timed]:
    for picture, following in itertools.pairwise(itertools.chain(footage, [Picture(None, None)])):
        if evenly or picture.time_s is None or following.time_s is None:
            yield picture.image, 1 / fps
        else:
            lasts_s = following.time_s - picture.time_s
            yield picture.image, lasts_s if lasts_s > 0 else 1 / fps


def looped(footage: Footage, fps: float, evenly: bool, loop: bool) -> Iterator[Timed]:
    while True:
        decoded, lap, fits = False, list[Timed](), loop
        for image, lasts_s in _timed(footage, fps, evenly):
            if image is not None:
                frames = max(footage.claimed_frames or math.inf, len(lap) + 1)
                decoded, fits = True, fits and frames * image.nbytes <= LOOPED_FROM_MEMORY_BYTES
            if fits:
                lap.append((image, lasts_s))
            yield image, lasts_s
        if not decoded:
            raise InputError(f"{footage.path} can no longer be read; was it moved or changed?")
        if not loop:
            return
        yield from itertools.cycle(lap if fits else ())

"""Noticing that footage which was given as one eye's shows both."""

import itertools
import logging
from dataclasses import replace

from firmware_config.rig import HALVES, View
from tracker.core.errors import InputError
from tracker.detection.tracker import PupilTracker
from tracker.sources.footage import Footage
from tracker.sources.views import apply_view

log = logging.getLogger(__name__)

EVERY, MOST_FRAMES, VOTES = 4, 200, 3
LEAST_APART, MOST_UNEQUAL = 2.0, 1.6  # in pupil diameters; and of those


def _shows_two(footage: Footage) -> bool:
    votes = [0, 0]
    for image, *_ in itertools.islice(footage, 0, MOST_FRAMES, EVERY):
        if image is None:
            continue
        halves = (apply_view(image, View(half), "") for half in HALVES)
        try:
            left, right = (PupilTracker(learn=False).detect(half) for half in halves)
        except InputError:
            return False
        apart = (image.shape[1] / 2 + right.x - left.x) / left.major
        alike = 1 / MOST_UNEQUAL < left.major / right.major < MOST_UNEQUAL
        votes[alike and apart > LEAST_APART] += left.valid or right.valid
        if max(votes) == VOTES:
            break
    return votes[True] == VOTES


def of_one_eye(footage: Footage, view: View) -> View:
    """`view`, or else its left half, since a tracker would hop from one eye to the other."""
    if view.half or view.crop or not _shows_two(footage):
        return view
    log.warning(
        "%s shows two eyes, so only its left half is tracked; give --side-by-side, or --half",
        footage.path,
    )
    return replace(view, half=HALVES[0])

"""Labelled patches: what the Hough transform proposes on rendered frames, and what is true."""

import itertools
import math
from collections.abc import Iterator

import cv2
import numpy as np

from tracker.arrays import Bytes, Floats
from tracker.detection import gate, hough, pyramid, verifier
from tracker.detection.candidates import candidates
from tracker.detection.ellipse import point, stretched
from tracker.detection.seeds import seeds
from tracker.simulation.render import shows
from training.scenes import Scene, scenes

PATCH_STEPS = 31  # patches lie within ±4, and are stored as bytes
OUTLINED = verifier.FIRST_SECTOR + verifier.SECTORS  # a target that says the outline is known
_SECTOR_ANGLES = np.arange(verifier.SECTORS) * 2 * np.pi / verifier.SECTORS
_BANK = hough.bank_of(np.array([seed.pixels for seed in seeds()]))


def _proposals(image: Bytes, bright: bool, most: int) -> Floats:
    layout = pyramid.whole_frame(*image.shape)
    canvas = np.empty(layout.canvas_shape, np.uint8)
    shrunk = pyramid.shrink(image, layout.levels, layout.pixels)
    pyramid.normalise(shrunk, layout.levels, bright, canvas)
    wanted = sum(1 << index for index, seed in enumerate(seeds()) if seed.bright == bright)
    peaks = hough.search(canvas, *_BANK, wanted, gate.LIMIT_PERCENT, 2, 3 * most)
    return candidates(peaks, layout.levels, most)[:, :3]


def _places(scene: Scene, rng: np.random.Generator) -> Iterator[Floats]:
    """Centres and diameters to cut patches at."""

    def near(place: Floats, shift: float, growth: float) -> Floats:
        x, y = place[:2] + rng.normal(0, shift, 2) * place[2]
        return np.array([x, y, place[2] * math.exp(rng.normal(0, growth))])

    for bright, most, keep in ((False, 8, 0.55), (True, 4, 0.3)):
        for rank, place in enumerate(_proposals(scene.image, bright, most)):
            if rng.random() < keep or (rank < 2 and not bright):
                yield near(place, 0.07, 0.12)
    truth = scene.truth
    if truth.visible > 0.1:
        pupil = np.array([truth.x, truth.y, math.sqrt(truth.major * truth.minor)])
        yield near(pupil, 0.18, 0.25)
        yield near(pupil, 0.06, 0.1)
        if truth.visible < 0.95:
            yield near(pupil, 0.1, 0.12)


def _targets(scene: Scene, x: float, y: float, diameter: float) -> Floats:
    """What the network should say. NaN marks cases too near the border to insist on."""
    truth, targets = scene.truth, np.zeros(OUTLINED + 1, np.float32)
    if not truth.visible:
        return targets
    true_diameter = math.sqrt(truth.major * truth.minor)
    offset = np.array([truth.x - x, truth.y - y]) / diameter
    away, size = math.hypot(*offset), math.log(true_diameter / diameter)
    if away > 0.85 or abs(size) > 0.78 or truth.visible < 0.2:
        return targets
    kind = verifier.BRIGHT if scene.bright else verifier.DARK
    centred = away < 0.55 and abs(size) < 0.58
    targets[kind] = 1 if centred and truth.visible > 0.4 else math.nan
    elongation, turn = math.log(truth.major / truth.minor) / 2, math.radians(2 * truth.angle_deg)
    plus, cross = elongation * math.cos(turn), elongation * math.sin(turn)
    targets[verifier.OFFSET_X : verifier.CROSS + 1] = *offset, size, plus, cross
    targets[verifier.VISIBLE] = truth.visible
    outline = stretched(truth.x, truth.y, true_diameter, plus, cross)
    rim = [point(outline, 1.05 * math.cos(a), 1.05 * math.sin(a)) for a in _SECTOR_ANGLES]
    targets[verifier.FIRST_SECTOR : OUTLINED] = shows(scene.clear, np.array(rim))
    targets[OUTLINED] = centred and truth.visible > 0.3
    return targets


def examples(seed: int, frames: int) -> tuple[Bytes, Floats]:
    """Patches, in units of 1 / PATCH_STEPS, and their targets."""
    cv2.setNumThreads(1)
    rng = np.random.default_rng([seed, 2])
    patches, targets = [], []
    for scene in itertools.islice(scenes(seed), frames):
        for place in _places(scene, rng):
            patch = verifier.cut_patch(scene.image, *place)
            patches.append(np.rint(patch * PATCH_STEPS).astype(np.int8))
            targets.append(_targets(scene, *place))
    return np.array(patches), np.array(targets)

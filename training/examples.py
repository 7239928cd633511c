"""Labelled patches: what the Hough transform proposes on rendered frames, and what is true."""

import itertools
import math
from collections.abc import Iterator

import cv2
import numpy as np

from tracker.core.arrays import Bytes, Floats
from tracker.detection import hough, verifier
from tracker.detection.candidates import candidates
from tracker.detection.ellipse import point, stretched
from tracker.detection.patterns import PatternSet
from tracker.detection.scan import whole_frame_scan
from tracker.simulation.render import Truth, shows
from training.scenes import Scene, scenes

PATCH_STEPS = 31  # patches lie within ±4, and are stored as bytes
OUTLINED = verifier.FIRST_SECTOR + verifier.SECTORS  # a target that says the outline is known
TEMPTING = -2.5  # log odds
_SECTOR_DIRECTIONS = [
    (math.cos(angle), math.sin(angle))
    for angle in np.arange(verifier.SECTORS) * 2 * np.pi / verifier.SECTORS
]
_PATTERNS = PatternSet.generated()


def _proposals(image: Bytes, bright: bool, most: int) -> Floats:
    scan = whole_frame_scan(image, _PATTERNS, bright)
    peaks = hough.search(scan.canvas, *_PATTERNS.bank, *scan.query)
    return candidates(peaks, scan.layout.levels, most)[:, :3]


def _places(
    scene: Scene, rng: np.random.Generator, scout: verifier.Network | None
) -> Iterator[Floats]:
    """Centres and diameters to cut patches at. With a scout, mostly those that tempt it."""

    def near(place: Floats, shift: float, growth: float) -> Floats:
        x, y = place[:2] + rng.normal(0, shift, 2) * place[2]
        return np.array([x, y, place[2] * math.exp(rng.normal(0, growth))])

    for kind, most, keep in ((verifier.DARK, 10, 0.22), (verifier.BRIGHT, 6, 0.1)):
        for place in _proposals(scene.image, kind == verifier.BRIGHT, most):
            if rng.random() < (keep if scout else 2 * keep):
                yield near(place, 0.07, 0.12)
            if scout is None:
                continue
            for _ in range(2):
                said = verifier.judge(scout, verifier.cut_patch(scene.image, *place))
                if said[kind] < TEMPTING:
                    break
                if _targets(scene, place, clear_edge=True)[kind] == 0:
                    yield near(place, 0.04, 0.06)
                centre = place[:2] + said[verifier.OFFSET_X : verifier.SIZE] * place[2]
                place = np.array([*centre, place[2] * math.exp(said[verifier.SIZE])])
    truth = scene.truth
    if truth.visible > 0.1:
        pupil = np.array([truth.x, truth.y, math.sqrt(truth.major * truth.minor)])
        yield near(pupil, 0.18, 0.25)
        yield near(pupil, 0.06, 0.1)
        if truth.visible < 0.95:
            yield near(pupil, 0.1, 0.12)


def _outline(truth: Truth) -> tuple[float, float, float]:
    """The pupil's mean diameter and elongation, as `stretched` takes them."""
    elongation, turn = math.log(truth.major / truth.minor) / 2, math.radians(2 * truth.angle_deg)
    diameter = math.sqrt(truth.major * truth.minor)
    return diameter, elongation * math.cos(turn), elongation * math.sin(turn)


def _rim(truth: Truth, scale: float) -> Floats:
    """A point in each sector, on the outline grown by `scale`."""
    ellipse = stretched(truth.x, truth.y, *_outline(truth))
    return np.array([point(ellipse, scale * u, scale * v) for u, v in _SECTOR_DIRECTIONS])


def _has_clear_edge(scene: Scene) -> bool:
    """Whether the pupil survived blur, glare and noise. Insisting on one that did not teaches
    the network to guess."""
    if not scene.truth.visible:
        return False
    inner, outer = _rim(scene.truth, 0.6), _rim(scene.truth, 1.35)
    open_sectors = shows(scene.clear, inner) & shows(scene.clear, outer)
    if open_sectors.sum() < 3:
        return False
    smooth = cv2.blur(scene.image, (3, 3)).astype(int)
    inside, outside = (
        smooth[*np.rint(rim[open_sectors]).astype(int).T[::-1]] for rim in (inner, outer)
    )
    steps = (inside - outside) if scene.bright else (outside - inside)
    return bool(np.median(steps) >= 3 and (steps >= 2).mean() > 0.65)


def _targets(scene: Scene, place: Floats, clear_edge: bool) -> Floats:
    """What the network should say. NaN marks cases too near the border to insist on."""
    truth, targets = scene.truth, np.zeros(OUTLINED + 1, np.float32)
    if not truth.visible:
        return targets
    x, y, diameter = place
    true_diameter, plus, cross = _outline(truth)
    offset = np.array([truth.x - x, truth.y - y]) / diameter
    away, size = math.hypot(*offset), math.log(true_diameter / diameter)
    if away > 0.85 or abs(size) > 0.78 or truth.visible < 0.2:
        return targets
    kind = verifier.BRIGHT if scene.bright else verifier.DARK
    centred = away < 0.55 and abs(size) < 0.58
    targets[kind] = 1 if centred and clear_edge and truth.visible > 0.4 else math.nan
    targets[verifier.OFFSET_X : verifier.CROSS + 1] = *offset, size, plus, cross
    targets[verifier.VISIBLE] = truth.visible
    targets[verifier.FIRST_SECTOR : OUTLINED] = shows(scene.clear, _rim(truth, 1.05))
    targets[OUTLINED] = centred and truth.visible > 0.3
    return targets


def examples(seed: int, frames: int, scout: verifier.Network | None) -> tuple[Bytes, Floats]:
    """Patches, in units of 1 / PATCH_STEPS, and their targets."""
    cv2.setNumThreads(1)
    rng = np.random.default_rng([seed, 2])
    patches, targets = [], []
    for scene in itertools.islice(scenes(seed), frames):
        clear_edge = _has_clear_edge(scene)
        for place in _places(scene, rng, scout):
            patch = verifier.cut_patch(scene.image, *place)
            patches.append(np.rint(patch * PATCH_STEPS).astype(np.int8))
            targets.append(_targets(scene, place, clear_edge=clear_edge))
    return np.array(patches), np.array(targets)

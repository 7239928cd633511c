"""How exact the centre is: scatter under known shifts, and bias under a lid."""

from collections.abc import Iterator

import cv2
import numpy as np

from benchmarks import clips, hard_cases
from benchmarks.clips import Clip
from benchmarks.detectors import VALID, X, Y
from benchmarks.peers import Setup, run_all
from benchmarks.scoring import print_table
from tracker.simulation import degrade, population
from tracker.simulation.render import EyeRenderer

SHIFTS = 200
NOISE = 2.0
STILL_FRAMES = (0, 200, 400, 700)
EYES = 120


def _shifted(clip: Clip, index: int) -> Clip:
    """One frame moved by known fractions of a pixel, with noise. Its labels are the shifts."""
    rng, frame = np.random.default_rng(index), clip.frames[index]
    shifts = rng.uniform(-2, 2, (SHIFTS, 2))
    # A phase shift is exact. OpenCV's cubic interpolation is itself off by up to 0.05 px.
    spectrum, frames = np.fft.rfft2(frame), []
    down, across = np.fft.fftfreq(frame.shape[0])[:, None], np.fft.rfftfreq(frame.shape[1])
    for x, y in shifts:
        moved = np.fft.irfft2(spectrum * np.exp(-2j * np.pi * (across * x + down * y)), frame.shape)
        frames.append(degrade.exposed(moved, rng, 1.0, NOISE))
    return Clip(f"{clip.name}, frame {index}", frames, shifts, np.zeros(SHIFTS, bool))


def _compare(clip: Clip, setup: Setup, bias: bool) -> list[str]:
    cells = [clip.name]
    for rows in run_all(clip, setup).values():
        errors = (rows[:, [X, Y]] - clip.centres)[rows[:, VALID] > 0]
        if len(errors) < 2:
            cells.append("-")
            continue
        figure = np.hypot(*errors.mean(axis=0)) if bias else np.hypot(*errors.std(axis=0))
        cells.append(f"{figure:.3f} ({len(errors) / len(rows):.0%})")
    return cells


def precision(setup: Setup) -> None:
    clip = clips.load(setup.data, "meyedemo-human")
    rows = (_compare(_shifted(clip, index), setup, bias=False) for index in STILL_FRAMES)
    print_table("RMS scatter of the centre, px (share valid)", ["", *setup.names], rows)


def covered(share: float, eyes: int = EYES) -> Clip:
    rng = np.random.default_rng(hard_cases.SEED)
    frames, centres = [], []
    for _ in range(eyes):
        look, camera, pose = hard_cases.ordinary_eye(rng)
        eye = EyeRenderer(population.random_anatomy(rng), look, camera)
        pose = hard_cases.lid_covering(eye, pose, share) if share else pose
        frames.append(cv2.GaussianBlur(eye.render(pose), (0, 0), 0.8))
        centres.append(eye.truth(pose)[:2])
    return Clip(f"up to {share:.0%}", frames, np.array(centres), np.zeros(eyes, bool), stills=True)


def bias(setup: Setup) -> None:
    def rows() -> Iterator[list[str]]:
        for share in (0, 0.1, 0.2, 0.3, 0.4):
            yield _compare(covered(share), setup, bias=True)

    print_table("Bias on rendered eyes, px (share valid)", ["covered", *setup.names], rows())

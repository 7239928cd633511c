"""A London volunteer's photo made into a hand-held video of an examination. Tests use it too."""

from pathlib import Path

import cv2
import numpy as np

from benchmarks import subjects
from tracker.core.eyes import OUTWARDS
from tracker.core.video_output import video_writer
from tracker.exams.palsy import STEP
from tracker.faces.networks import Networks
from tracker.procedures.layouts import ARMS_LENGTH, GRID
from tracker.simulation.anatomy import Pose
from tracker.simulation.conditions import Condition
from training.face_photos import Photo, TurnableEye

FPS, SIZE = 30, (1280, 720)
STEPS = ["centre", *["right", "centre", "left", "centre"] * 3]


Poses = list[tuple[Pose, Pose]]


def stepping(condition: Condition, seed: int = 0) -> Poses:
    """Steps to 20° each way, with blinks."""
    script = [ARMS_LENGTH.target(*GRID[name], 0.8, STEP, name) for name in STEPS]
    return subjects.act(seed, script, condition).poses


def sweeping(weak: tuple[int, ...], severity: float) -> Poses:
    """Following a pen. A weak eye falls short, and is not late."""

    def pose(eye: int, x_deg: float) -> Pose:
        return Pose(x_deg * (1 - severity * (eye in weak and x_deg * OUTWARDS[eye] > 0)))

    pen = 20 * np.sin(np.linspace(0, 6 * np.pi, round(10 * subjects.FPS)))
    return [(pose(0, x_deg), pose(1, x_deg)) for x_deg in pen.tolist()]


def write_film(
    path: Path, photo: Photo, poses: Poses, seed: int = 0, close_up: bool = False
) -> Path:
    """The camera sways, turns and zooms."""
    networks = Networks()
    eyes, image = [TurnableEye(photo, eye, networks) for eye in (0, 1)], photo.image.copy()
    middle, apart = photo.points().mean(axis=0), np.ptp(photo.points()[:, 0])
    size = (SIZE[0], SIZE[1] // 2) if close_up else SIZE
    rng = np.random.default_rng(seed)
    rates, phases = rng.uniform(1, 5, (2, 4)), rng.uniform(0, 7, (2, 4))
    grain = rng.normal(0, 3, (size[1] + 64, size[0], 3)).astype(np.int8)
    with video_writer(path, FPS) as write:
        for time_s in np.arange(0, len(poses) / subjects.FPS - 0.01, 1 / FPS):
            for eye, pose in zip(eyes, poses[round(time_s * subjects.FPS)], strict=True):
                eye.paint(image, pose.x_deg, pose.y_deg, shut=pose.upper_lid_mm < 0)
            dx, dy, turn, zoom = np.sin(rates * time_s + phases).sum(axis=0)
            scale = (560 if close_up else 150) / apart * (1 + 0.02 * zoom)
            view = cv2.getRotationMatrix2D(middle.tolist(), 1.5 * turn, scale)
            view[:, 2] += (
                np.multiply(size, (0.5, 0.5 if close_up else 0.42)) - middle + (15 * dx, 10 * dy)
            )
            frame = cv2.warpAffine(image, view, size, borderMode=cv2.BORDER_REPLICATE)
            noisy = cv2.add(frame, grain[rng.integers(64) :][: size[1]], dtype=cv2.CV_8U)
            write(cv2.cvtColor(noisy, cv2.COLOR_RGB2BGR))
    return path

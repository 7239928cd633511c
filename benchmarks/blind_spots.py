"""Flat, glared and bright pupils; and pictures that have no eye in them."""

import pydoc_data.topics
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from benchmarks import clips
from benchmarks.clips import Clip
from benchmarks.hard_cases import SEED, warped
from tracker.core.arrays import Bytes
from tracker.simulation import degrade

PICTURES, SIZE = 500, (640, 480)
FONTS = ("DejaVuSans", "DejaVuSerif", "DejaVuSans-Bold", "DejaVuSansMono", "STIXGeneral", "cmr10")


def squeezed(clip: Clip, name: str, ratio: float, angle_deg: float) -> Clip:
    height, width = clip.frames[0].shape
    turn = cv2.getRotationMatrix2D((0, 0), angle_deg, 1)[:, :2]
    matrix, size = (
        turn.T @ np.diag([1, ratio]) @ turn,
        (width, height if angle_deg else round(ratio * height)),
    )
    return warped(
        clip, name, np.column_stack([matrix, (size - matrix @ (width, height)) / 2]), size
    )


def glared(clip: Clip, name: str, sweep_px: float) -> Clip:
    """Each 200 frames have a new rim and band, which sweeps about the pupil's usual place."""
    frames = []
    for start in range(0, len(clip.frames), 200):
        x, y = np.nanmedian(clip.centres[start : start + 200], axis=0)
        for index, frame in enumerate(clip.frames[start : start + 200]):
            rng = np.random.default_rng([SEED, start])
            rimmed, aside = (
                degrade.with_a_rim(frame, rng, x, y),
                sweep_px * np.cos(index * np.pi / 50),
            )
            frames.append(degrade.with_a_band_of_glare(rimmed, rng, x + aside, y + aside / 2))
    return replace(clip, name=name, frames=frames)


def flat_and_glared(data: Path) -> Iterator[Clip]:
    teyed = clips.load(data, "teyed")
    yield squeezed(teyed, "a third of its height", 1 / 3, 0)
    yield squeezed(teyed, "squeezed to 0.3, aslant", 0.3, 50)
    yield glared(teyed, "a rim, and a band of glare that sweeps across", 90)
    yield glared(teyed, "a rim, and a band that stays on the pupil", 0)


def _without_an_eye(name: str, frames: list[Bytes]) -> Clip:
    return Clip(name, frames, np.full((len(frames), 2), np.nan), np.ones(len(frames), bool), True)


def _filmed(image: Bytes, rng: np.random.Generator) -> Bytes:
    return degrade.exposed(
        cv2.GaussianBlur(image, (0, 0), rng.uniform(0.6, 3)), rng, rng.uniform(0.5, 1), 2
    )


def text() -> Clip:
    """In typefaces that the verifier never saw."""
    rng, frames = np.random.default_rng(SEED), []
    prose = " ".join(pydoc_data.topics.topics["execmodel"].split())
    for _ in range(PICTURES):
        file = Path(matplotlib.get_data_path(), "fonts", "ttf", f"{rng.choice(FONTS)}.ttf")
        page, size = Image.new("L", SIZE, 220), int(rng.uniform(18, 120))
        lines = textwrap.fill(prose[rng.integers(len(prose) - 2000) :][:2000], 1400 // size)
        ImageDraw.Draw(page).text((0, 0), lines, 30, ImageFont.truetype(file, size))
        frames.append(_filmed(np.asarray(page.rotate(rng.normal(0, 8), fillcolor=220)), rng))
    return _without_an_eye("text", frames)


def rooms(data: Path) -> Clip:
    """Parts of the real photos of rooms and fields."""
    rng, frames = np.random.default_rng(SEED), []
    photos = [
        np.asarray(Image.open(path).convert("L")) for path in sorted(data.glob("scene/*/*.??g"))
    ]
    for index in range(PICTURES):
        photo = photos[index % len(photos)]
        height = int(len(photo) * rng.uniform(0.3, 0.95))
        width = min(height * 4 // 3, photo.shape[1] - 1)
        top, left = rng.integers(np.subtract(photo.shape, (height, width)))
        frames.append(
            _filmed(cv2.resize(photo[top : top + height, left : left + width], SIZE), rng)
        )
    return _without_an_eye("rooms and fields", frames)


def cases(data: Path) -> Iterator[Clip]:
    yield from flat_and_glared(data)
    yield clips.load(data, "mouse-bright")
    yield text()
    yield rooms(data)

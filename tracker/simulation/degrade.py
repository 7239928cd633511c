"""What goes wrong between an eye and its picture. None of these moves the pupil."""

import cv2
import numpy as np

from tracker.core.arrays import Bytes, Floats


def _bytes(image: Floats) -> Bytes:
    return np.clip(image + 0.5, 0, 255).astype(np.uint8)


def exposed(
    image: Bytes, rng: np.random.Generator, gain: float, noise: float, haze: float = 0.0
) -> Bytes:
    """Another exposure, with stray light and sensor noise in grey levels."""
    return _bytes(image * np.float32(gain) + haze + noise * rng.standard_normal(image.shape, "f"))


def motion_blurred(image: Bytes, length_px: float, angle: float) -> Bytes:
    reach = int(length_px / 2) + 1
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    streak = np.clip(length_px / 2 + 0.5 - abs(along), 0, 1) * np.clip(1 - abs(across), 0, 1)
    return cv2.filter2D(image, -1, streak / streak.sum())


def behind_spectacles(image: Bytes, rng: np.random.Generator, x: float, y: float) -> Bytes:
    return with_glare(with_a_rim(image, rng, x, y), rng)


def with_a_rim(image: Bytes, rng: np.random.Generator, x: float, y: float) -> Bytes:
    """A dark one, with its nose pad, that clears the point (x, y)."""
    size = np.sqrt(image.size)
    rim = np.zeros_like(image)
    radius, turn = size * rng.uniform(0.55, 0.9), rng.uniform(0, 2 * np.pi)
    outward = np.array([np.cos(turn), np.sin(turn)])
    nearest = (x, y) + outward * size * rng.uniform(0.27, 0.42)
    centre = np.rint(nearest - outward * radius).astype(int).tolist()
    cv2.circle(rim, centre, int(radius), 255, int(size * rng.uniform(0.04, 0.13)))
    pad = (nearest + size * rng.normal(0, 0.04, 2)).tolist()
    cv2.ellipse(rim, (pad, (size * rng.uniform(0.08, 0.2, 2)).tolist(), turn * 57), 255, -1)
    cover = cv2.GaussianBlur(rim, (0, 0), size * rng.uniform(0.003, 0.012)) / np.float32(255)
    return _bytes(image + cover * (rng.uniform(0, 0.6) * image.min() - image))


def with_shadows(image: Bytes, rng: np.random.Generator) -> Bytes:
    """Dark corners, and a few soft smudges."""
    height, width = image.shape
    y, x = np.mgrid[-1:1:24j, -1:1:32j]
    light = 1 - rng.uniform(0, 0.8) * np.minimum((x * x + y * y) / 2, 1) ** rng.uniform(1, 3)
    for _ in range(rng.integers(0, 4)):
        across, down = (x - rng.uniform(-1, 1)), (y - rng.uniform(-1, 1))
        spread = (across / rng.uniform(0.08, 0.5)) ** 2 + (down / rng.uniform(0.08, 0.5)) ** 2
        light *= 1 - rng.uniform(0, 0.5) * np.exp(-spread)
    return _bytes(image * cv2.resize(light.astype(np.float32), (width, height)))


def with_sparkles(image: Bytes, rng: np.random.Generator) -> Bytes:
    """Clusters of small reflections, as a broken tear film or wet lashes give."""
    size, sparkles = np.sqrt(image.size), np.zeros(image.shape, np.float32)
    for _ in range(rng.integers(1, 6)):
        centre = rng.uniform(0.15, 0.85, 2) * image.shape
        places = centre + rng.normal(
            0, size * rng.uniform(0.005, 0.07, 2), (rng.integers(5, 50), 2)
        )
        rows, columns = np.clip(places, 0, np.array(image.shape) - 1).astype(int).T
        sparkles[rows, columns] = rng.exponential(500, len(rows))
    return _bytes(image + cv2.GaussianBlur(sparkles, (0, 0), size * rng.uniform(0.003, 0.006)))


def with_glare(image: Bytes, rng: np.random.Generator) -> Bytes:
    """A few patches of reflected light, from faint to saturated."""
    size = np.sqrt(image.size)
    glare = np.zeros(image.shape, np.float32)
    for _ in range(rng.integers(1, 5)):
        centre = (rng.uniform(0.1, 0.9, 2) * image.shape[::-1]).tolist()
        axes = size * np.exp(rng.uniform(np.log(0.02), np.log(0.12)) + rng.normal(0, 0.3, 2))
        cv2.ellipse(glare, (centre, axes.tolist(), rng.uniform(0, 180)), rng.uniform(20, 400), -1)
    return _bytes(image + cv2.GaussianBlur(glare, (0, 0), size * rng.uniform(0.003, 0.015)))


def with_a_band_of_glare(image: Bytes, rng: np.random.Generator, x: float, y: float) -> Bytes:
    """A lamp's soft reflection in a lens, which passes through (x, y)."""
    size, turn = np.sqrt(image.size), rng.uniform(0, np.pi)
    rows, columns = np.ogrid[: image.shape[0], : image.shape[1]]
    across = (columns - x) * np.cos(turn) + (rows - y) * np.sin(turn)
    width = size * np.exp(rng.uniform(np.log(0.012), np.log(0.08)))
    return _bytes(image + rng.uniform(30, 170) * np.exp(-0.5 * (across / width) ** 2))

"""How far the skin has moved between two frames, from small copies of them."""

import math
from typing import NamedTuple

import numpy as np

from tracker.core.arrays import Bytes, Complexes, Floats
from tracker.detection.simd import TILE, tile_difference
from tracker.kernels import kernel

BLUR = 3  # pixels each way, of the shading that is taken out
TILES, LEAST_TILES = 32, 4
NEAR, FAR = 2, 12  # pixels searched each way
WIDE_SEARCHES = 8
LEAST_TEXTURE = 8 * TILE * TILE  # summed grey levels from flat; less is noise
MATCH, GOOD_MATCH = 0.7, 0.4  # a tile's difference from its match, as a share of its texture
FINEST_PX = 0.04
USUAL_STRETCH = 0.01
NOT_FOUND = complex(math.nan, math.nan)

_FLAT = np.full((TILE, TILE), 128, np.uint8)
# Multiples of these spread evenly over a square, however many are taken (Roberts's R2 sequence).
_SPREAD = (np.arange(3 * TILES)[:, None] * (0.7548776662, 0.5698402910)) % 1


class Motion(NamedTuple):
    """The skin at `p` from the pupil went to `p + shift + stretch * p`, in pixels."""

    shift: complex
    stretch: complex
    scatter: complex  # of the tiles about that, across and down
    stretch_error: float
    rigid: float  # the share of the tiles that moved just so; 0 if too few were found


@kernel
def texture_of(picture: Floats, texture: Bytes) -> None:
    """Its detail without its shading, and with strong edges held back so that skin has a say."""
    height, width = picture.shape
    fine, broad = np.empty(width + 2 * BLUR, np.float32), np.empty(width + 2 * BLUR, np.float32)
    fine_in, broad_in = fine[BLUR:], broad[BLUR:]
    for y in range(height):
        above, row, below = picture[max(y - 1, 0)], picture[y], picture[min(y + 1, height - 1)]
        for x in range(width):
            fine_in[x], broad_in[x] = above[x] + row[x] + row[x] + below[x], 0
        for other in range(y - BLUR, y + BLUR + 1):
            row = picture[min(max(other, 0), height - 1)]
            for x in range(width):
                broad_in[x] += row[x]
        for x in range(BLUR):
            fine[x], fine_in[width + x] = fine_in[0], fine_in[width - 1]
            broad[x], broad_in[width + x] = broad_in[0], broad_in[width - 1]
        out = texture[y]
        for x in range(width):
            near = fine[x + BLUR - 1] + fine[x + BLUR] + fine[x + BLUR] + fine[x + BLUR + 1]
            around = np.float32(0)
            for step in range(2 * BLUR + 1):
                around += broad[x + step]
            around *= np.float32(1 / (2 * BLUR + 1) ** 2)
            detail = near * np.float32(1 / 16) - around
            knee = np.float32(0.025) * around + np.float32(0.5)
            out[x] = np.int32(np.float32(128.5) + np.float32(127) * detail / (abs(detail) + knee))


@kernel
def _difference(source: Bytes, at: int, texture: Bytes, x: int, y: int) -> int:
    width = texture.shape[1]
    return tile_difference(source, at, source.shape[1], texture, y * width + x, width)


@kernel
def _search(
    source: Bytes, at: int, texture: Bytes, corner: complex, reach: int
) -> tuple[complex, float, complex]:
    """The best corner for a tile of `source`, its difference, and how that rises to each side."""
    x0, y0 = round(corner.real), round(corner.imag)
    best_x, best_y, least = 0, 0, 1 << 30
    for y in range(max(y0 - reach, 1), min(y0 + reach + 1, texture.shape[0] - TILE)):
        for x in range(max(x0 - reach, 1), min(x0 + reach + 1, texture.shape[1] - TILE)):
            difference = _difference(source, at, texture, x, y)
            if difference < least:
                best_x, best_y, least = x, y, difference
    if not best_x:
        return NOT_FOUND, math.inf, 0j
    left = _difference(source, at, texture, best_x - 1, best_y) - least
    right = _difference(source, at, texture, best_x + 1, best_y) - least
    up = _difference(source, at, texture, best_x, best_y - 1) - least
    down = _difference(source, at, texture, best_x, best_y + 1) - least
    if min(left, right, up, down) < 0:
        return NOT_FOUND, math.inf, 0j
    # The least of a sum of absolute differences is the tip of a V.
    rise = complex(max(left, right) + 1, max(up, down) + 1)
    tip = complex((left - right) / rise.real, (up - down) / rise.imag) / 2
    return complex(best_x, best_y) + tip, float(least), rise


@kernel
def _tile_moves(
    before: Bytes,
    after: Bytes,
    pupil: complex,
    iris_px: float,
    guess: complex,
    stretch: complex,
    tiles: Complexes,
) -> tuple[int, int]:
    """Fill `tiles` with rows of place, move and sharpness. Returns how many, of how many tried."""
    (height, width), count, tried = before.shape, 0, 0
    wide, lead, led = 0, 0j, MATCH
    for attempt in range(len(_SPREAD)):
        x = 2 + int(_SPREAD[attempt, 0] * (width - TILE - 4))
        y = 2 + int(_SPREAD[attempt, 1] * (height - TILE - 4))
        place = complex(x, y) + (TILE - 1) / 2 * (1 + 1j) - pupil
        if tried == TILES or abs(place) < iris_px + 0.3 * TILE:
            continue
        start, strength = (
            complex(x, y) + guess + stretch * place,
            _difference(_FLAT, 0, before, x, y),
        )
        inside = 1 < start.real < width - TILE - 2 and 1 < start.imag < height - TILE - 2
        if strength < LEAST_TEXTURE or not inside:
            continue
        tried += 1
        found, difference, rise = _search(before, y * width + x, after, start, NEAR)
        if difference > GOOD_MATCH * strength:
            # A wide search is slow, so after a few the rest go where the best of them led.
            reach, wide = (FAR if wide < WIDE_SEARCHES else NEAR), wide + 1
            further = _search(before, y * width + x, after, start + lead * (reach == NEAR), reach)
            if further[1] < 0.8 * difference:
                found, difference, rise = further
                if difference < led * strength:
                    lead, led = found - start, difference / strength
        if difference < MATCH * strength:
            tiles[count, 0], tiles[count, 1] = place, found - complex(x, y)
            tiles[count, 2], count = rise / (difference + strength / 20), count + 1
    return count, tried


@kernel
def _commonest(tiles: Complexes, stretch: complex) -> complex:
    shift, most = 0j, 0.0
    for index in range(len(tiles)):
        move, votes = tiles[index, 1] - stretch * tiles[index, 0], 0.0
        for other in range(len(tiles)):
            votes += 1 / (1 + 4 * _squared(tiles[other, 1] - stretch * tiles[other, 0] - move))
        if votes > most:
            shift, most = move, votes
    return shift


@kernel
def _squared(place: complex) -> float:
    return place.real * place.real + place.imag * place.imag


@kernel
def motion(
    before: Bytes, after: Bytes, pupil: complex, iris_px: float, guess: complex, stretch: complex
) -> Motion:
    """Between two textures, apart from the iris around `pupil` in the first."""
    tiles = np.empty((TILES, 3), np.complex128)
    count, tried = _tile_moves(before, after, pupil, iris_px, guess, stretch, tiles)
    if count < LEAST_TILES:
        return Motion(guess, stretch, 0j, math.inf, 0.0)
    shift, extra, scatter = _commonest(tiles[:count], stretch), 0j, 0j
    reach, arm, agreed = 1.0, 1.0, 0
    for _ in range(8):  # of robust least squares
        across, down, torque, spread, agreed = np.zeros(3), np.zeros(3), 0j, 1e-9, 0
        for index in range(count):
            place, move, sharp = tiles[index, 0], tiles[index, 1], tiles[index, 2]
            miss = move - shift - (stretch + extra) * place
            agreed += abs(miss) < 0.3 + 0.15 * abs(shift - guess)
            # A tile on a lid's edge tells only of the way across that edge.
            x, y = min(sharp.real, 1.0) ** 2, min(sharp.imag, 1.0) ** 2
            trust = 1 / (1 + (x * miss.real**2 + y * miss.imag**2) / (max(x, y) * reach * reach))
            for power in range(3):
                across[power] += trust * x * miss.real**power
                down[power] += trust * y * miss.imag**power
            torque += trust * min(x, y) * miss * place.conjugate()
            spread += trust * min(x, y) * _squared(place)
        step = complex(across[1] / across[0], down[1] / down[0])
        scatter = complex(math.sqrt(across[2] / across[0]), math.sqrt(down[2] / down[0]))
        reach, weight = max(abs(scatter), FINEST_PX), min(across[0], down[0])
        # Skin that is not rigid could pass for stretched, so its scatter holds the stretch back.
        stiffness, arm = weight * (reach / USUAL_STRETCH) ** 2, math.sqrt(spread / weight)
        shift += step
        extra += (torque - stiffness * extra) / (spread + stiffness) * (abs(step) < reach / 2)
    return Motion(shift, stretch + extra, scatter, reach / arm, agreed / max(tried, 6))

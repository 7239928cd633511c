"""The adaptive pattern set (Murawski and Żorski, rules 1 to 3)."""

import statistics
from dataclasses import asdict, dataclass
from typing import Annotated, Any, Self

import msgspec
import numpy as np
from msgspec import Meta, Struct

from tracker.core.arrays import Bytes, Floats, Integers
from tracker.core.errors import InputError
from tracker.detection import hough, pyramid
from tracker.detection.resample import resample
from tracker.detection.seeds import seeds
from tracker.detection.simd import TILE, tile_difference
from tracker.kernels import kernel

CAPACITY = 16
KEEP = 0.95  # the paper's v
FAMILIAR = 0.7  # a pupil that no pattern scores this well on is worth a pattern of its own
LEAST_INK = 8 * pyramid.WHITE
LONGEST_NAME = 80
FORMAT, FORMAT_VERSION = "gazed-patterns", 1


@dataclass
class Pattern:
    """What is known of a pattern, apart from its pixels."""

    id: int
    name: str
    bright: bool
    protected: bool  # never evicted, and never blended
    uses: int


_Count = Annotated[int, Meta(ge=0, lt=2**62)]
_ONE_TILE = Meta(min_length=TILE, max_length=TILE)
_Row = Annotated[list[Annotated[float, Meta(ge=0, le=pyramid.WHITE)]], _ONE_TILE]


class _StoredPattern(Struct):
    id: _Count
    name: Annotated[str, Meta(max_length=LONGEST_NAME)]
    bright: bool
    protected: bool
    uses: _Count
    pixels: Annotated[list[_Row], _ONE_TILE]


class _StoredSet(Struct):
    next_id: _Count
    patterns: Annotated[list[_StoredPattern], Meta(min_length=1, max_length=CAPACITY)]


def checked_pixels(rows: Any) -> Floats:
    try:
        return np.array(msgspec.convert(rows, Annotated[list[_Row], _ONE_TILE]), np.float32)
    except msgspec.ValidationError:
        raise InputError(f"`pixels` is {TILE} rows of {TILE} numbers from 0 to 255") from None


class PatternSet:
    """At most CAPACITY patterns, which compete for their places by being used."""

    def __init__(self, patterns: list[Pattern], shades: Floats, next_id: int) -> None:
        self._next_id = next_id
        self._arrange(patterns, shades)

    @classmethod
    def generated(cls) -> Self:
        patterns = [
            Pattern(index, seed.name, seed.bright, seed.protected, uses=1)
            for index, seed in enumerate(seeds())
        ]
        return cls(patterns, np.array([seed.pixels for seed in seeds()]), len(patterns))

    def _arrange(self, patterns: list[Pattern], shades: Floats) -> None:
        self.patterns = patterns
        # Blending bytes would stall, since 5% of a small difference rounds to nothing.
        self._shades = np.array(shades, np.float32).reshape(-1, TILE, TILE)
        self.bank = hough.bank_of((self._shades + np.float32(0.5)).astype(np.uint8))
        self.wanted = {
            bright: sum(1 << index for index, each in enumerate(patterns) if each.bright == bright)
            for bright in (False, True)
        }

    def _index(self, pattern_id: int) -> int:
        ids = [pattern.id for pattern in self.patterns]
        if pattern_id not in ids:
            raise InputError(f"there is no pattern {pattern_id}; choose one of {ids}")
        return ids.index(pattern_id)

    def _has_room(self) -> bool:
        return sum(pattern.protected for pattern in self.patterns) < CAPACITY

    def add(self, shades: Floats, name: str, bright: bool, protected: bool = False) -> Pattern:
        """Rule 2: a newcomer enters mid-rank, in place of the least used if the set is full."""
        if not self._has_room():
            raise InputError(f"all {CAPACITY} patterns are protected; remove or unprotect one")
        if (pyramid.WHITE - shades).sum() < LEAST_INK:
            raise InputError("nothing stands out at that place and size; aim at the pupil")
        uses = statistics.median_high(pattern.uses for pattern in self.patterns)
        newcomer = Pattern(self._next_id, name, bright, protected, uses)
        self._next_id += 1
        if len(self.patterns) == CAPACITY:
            unprotected = (pattern for pattern in self.patterns if not pattern.protected)
            self.remove(min(unprotected, key=lambda pattern: pattern.uses).id)
        self._arrange([*self.patterns, newcomer], np.concatenate([self._shades, [shades]]))
        return newcomer

    def remove(self, pattern_id: int) -> None:
        index = self._index(pattern_id)
        if self.patterns[index].protected:
            raise InputError(f"pattern {pattern_id} is protected; unprotect it first")
        if len(self.patterns) == 1:
            raise InputError(f"pattern {pattern_id} is the last one; add another first")
        others = self.patterns[:index] + self.patterns[index + 1 :]
        self._arrange(others, np.delete(self._shades, index, axis=0))

    def protect(self, pattern_id: int, protected: bool = True) -> None:
        self.patterns[self._index(pattern_id)].protected = protected

    def learn(self, index: int, shades: Floats) -> None:
        """Rule 3 for a verified, centred pupil; or rule 2, if it is unlike every pattern."""
        matched = self.patterns[index]
        keep = 1.0 if matched.protected else KEEP
        familiar = _blend(
            self._shades, *self.bank, index, shades, keep, self.wanted[matched.bright]
        )
        if not familiar and self._has_room():
            self.add(shades, "learned", matched.bright)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, for JSON or msgpack."""
        patterns = [
            {**asdict(pattern), "pixels": shades.tolist()}
            for pattern, shades in zip(self.patterns, self._shades, strict=True)
        ]
        header = {"format": FORMAT, "version": FORMAT_VERSION}
        return {**header, "next_id": self._next_id, "patterns": patterns}

    @classmethod
    def from_dict(cls, stored: Any) -> Self:
        if not isinstance(stored, dict) or stored.get("format") != FORMAT:
            raise InputError("not a pattern set; make one with `gazed patterns save`")
        if stored.get("version") != FORMAT_VERSION:
            raise InputError(
                f"a pattern set of format version {stored.get('version')!r}, but this gazed reads "
                f"version {FORMAT_VERSION}; upgrade gazed"
            )
        try:
            file = msgspec.convert(stored, _StoredSet)
        except msgspec.ValidationError as error:
            raise InputError(
                f"a damaged pattern set: {error}; it must hold 1 to {CAPACITY} patterns, "
                f"of {TILE} rows of {TILE} numbers from 0 to 255"
            ) from None
        ids = [pattern.id for pattern in file.patterns]
        if len(set(ids)) < len(ids) or max(ids) >= file.next_id:
            raise InputError("a damaged pattern set: ids must differ, and be below next_id")
        patterns = [Pattern(p.id, p.name, p.bright, p.protected, p.uses) for p in file.patterns]
        return cls(patterns, np.array([each.pixels for each in file.patterns]), file.next_id)


@kernel
def cut_pattern(
    canvas: Bytes, levels: Floats, index: int, x: float, y: float, diameter: float
) -> Floats:
    """The pupil at (x, y) of the frame, cut from one level and brought to the standard size."""
    step = levels[index, pyramid.STEP]
    zoom = diameter / (pyramid.PUPIL_PX * step)
    left = (x - levels[index, pyramid.X]) / step - zoom * (TILE - 1) / 2
    top = (y - levels[index, pyramid.Y]) / step - zoom * (TILE - 1) / 2 + levels[index, pyramid.TOP]
    shades = np.empty((TILE, TILE), np.float32)
    resample(canvas, left, top, zoom, shades)
    for row in range(TILE):
        for column in range(TILE):
            shades[row, column] = min(shades[row, column], pyramid.WHITE)  # rounding can pass it
    return shades


@kernel
def _blend(
    stored: Floats,
    pixels: Bytes,
    histograms: Integers,
    weights: Integers,
    index: int,
    shades: Floats,
    keep: float,
    wanted: int,
) -> bool:
    """Apply eq. 4 to one pattern, and say whether any wanted pattern resembles `shades`."""
    rounded = np.empty((TILE, TILE), np.uint8)
    ink = 0.0
    for y in range(TILE):
        for x in range(TILE):
            rounded[y, x] = np.int32(shades[y, x] + 0.5)
            ink += pyramid.WHITE - shades[y, x]
    if ink < 2 * LEAST_INK:
        return True  # too faint to learn anything from
    for y in range(TILE):
        for x in range(TILE):
            stored[index, y, x] = keep * stored[index, y, x] + (1 - keep) * shades[y, x]
            pixels[index, y, x] = np.int32(stored[index, y, x] + np.float32(0.5))
    hough.describe(pixels, histograms, weights, index)
    for other in range(len(pixels)):
        total = tile_difference(rounded, 0, TILE, pixels, other * TILE * TILE, TILE)
        mismatch = total * weights[other] >> hough.WEIGHT_BITS
        if wanted >> other & 1 and mismatch <= (1 - FAMILIAR) * hough.BLANK:
            return True
    return False

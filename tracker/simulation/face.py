"""Skin, lids and lashes: the layer in front of the eyeball."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from tracker.core.arrays import Bytes, Floats, Matrix
from tracker.kernels import kernel
from tracker.simulation import textures
from tracker.simulation.anatomy import Appearance, Camera

LID_RADIUS_MM = 13.6
SKIN_DEPTH_MM = 9.0  # in front of the eye's centre
CORNER_HEIGHT_MM = -1.5
PROFILE_STEPS_PER_MM = 16
PROFILE_MM = np.arange(20 * PROFILE_STEPS_PER_MM, dtype=np.float32) / PROFILE_STEPS_PER_MM
SUBPIXEL_BITS = 4


class LidLayer(NamedTuple):
    """A pixel's value is `shade` plus `clear` / 255 of the eyeball behind it."""

    shade: Bytes
    clear: Bytes


class Hairs(NamedTuple):
    """One row of lashes, or an eyebrow."""

    along: Floats  # where each is rooted, from -1 to 1
    offset_mm: Floats  # of its root, above the margin
    length_mm: Floats
    lift: Floats  # radians above straight ahead
    fan: Floats  # radians sideways
    curl: float


def _bump(centre_mm: float, width_mm: float) -> Floats:
    return np.exp(-(((PROFILE_MM - centre_mm) / width_mm) ** 2))


def _seen_from(camera: Camera, home: Camera, skin: Matrix) -> Matrix:
    """Skin that was drawn for one camera, as another sees it. It lies in the plane of the lids."""
    if camera == home:
        return skin
    corners = np.array([(x, y, SKIN_DEPTH_MM) for x in (-10, 10) for y in (-10, 10)])
    before, after = (each.project(corners).astype(np.float32) for each in (home, camera))
    moved, size = cv2.getPerspectiveTransform(before, after), skin.shape[::-1]
    return cv2.warpPerspective(skin, moved, size, borderMode=cv2.BORDER_REFLECT)


class Surround:
    """Draws one eye's surroundings for any position of the lids."""

    def __init__(self, look: Appearance, camera: Camera, light: Floats, home: Camera) -> None:
        rng = np.random.default_rng([look.seed, 1])
        self._look, self._camera = look, camera
        self._skin = _seen_from(camera, home, textures.skin(rng, look, home)) * light
        self._skew, self._roundness = rng.uniform(-0.25, 0.25), rng.uniform(0.7, 1.1)
        self._profiles = self._lid_profiles(rng)
        self._reach = math.ceil(math.hypot(camera.width, camera.height) / 2) + 1
        span_mm = 2 * self._reach / camera.px_per_mm
        fine, broad, patchy = (
            textures.blotches(rng, (1, 2 * self._reach), span_mm / feature_mm, 0)[0]
            for feature_mm in (0.7, 4, 3)
        )
        self._ragged = look.liner_unevenness * (fine + 1.5 * broad)
        self._patchy = np.minimum(1 + 0.5 * look.liner_unevenness * patchy, 1.1)
        length = look.lash_length_mm
        self._upper = self._grow(rng, look.lashes, length, look.lash_lift_deg, 0.7)
        self._lower = self._grow(rng, look.lashes // 3, 0.6 * length, -rng.uniform(15, 55), -0.4)
        brow = self._grow(rng, 150, 5, 30, 0.0)
        brow = brow._replace(offset_mm=rng.normal(rng.uniform(13, 22), 1.3, 150), fan=brow.fan + 1)
        self._brow = self._strands(brow, 2.0, 0)
        self._sparkles = rng.uniform((-0.8, 0.04, 60), (0.8, 0.2, 400), (look.sparkles, 3))

    def _lid_profiles(self, rng: np.random.Generator) -> Floats:
        """Brightness by distance from a margin: upper lid, lower lid, and shadow on the eyeball."""
        look = self._look
        liner = np.exp(-((PROFILE_MM / look.liner_mm) ** 4))
        upper = (1 - look.liner_darkness * liner) * (1 + rng.uniform(-0.25, 0.15) * _bump(1, 3))
        lower = 1 + rng.uniform(-0.1, 0.2) * _bump(0.4, 0.5)
        lower *= 1 - look.lower_liner_darkness * _bump(rng.uniform(0.2, 1.6), look.liner_mm)
        lower *= 1 - rng.uniform(0, 0.3) * _bump(0, 0.2)
        for profile, depth in ((upper, 0.35), (upper, 0.1), (lower, 0.12)):
            profile *= 1 - rng.uniform(0, depth) * _bump(rng.uniform(2, 8), rng.uniform(0.2, 0.9))
        shadow = 1 - look.lid_shadow * _bump(0, rng.uniform(0.7, 3))
        return np.array([upper, lower, shadow], np.float32)

    def _grow(
        self, rng: np.random.Generator, count: int, length_mm: float, lift_deg: float, curl: float
    ) -> Hairs:
        along = rng.uniform(-0.9, 0.9, count)
        tufts = rng.uniform(5, 12)
        tuft = np.round(along * tufts) / tufts
        clumping = self._look.lash_clumping
        length = length_mm * rng.uniform(0.45, 1.1, count) * (1 - 0.5 * along**2)
        fan = 0.6 * along + rng.uniform(-0.3, 0.3) + rng.normal(0, 0.2 * (1.1 - clumping), count)
        fan += clumping * (tuft - along) * self._look.half_width_mm / length
        lift = np.radians(lift_deg + rng.normal(0, 9, count))
        offset = rng.uniform(0.1, 0.7, count) if curl > 0 else -rng.uniform(0.7, 1.5, count)
        return Hairs(along, offset, length, lift, fan, curl * rng.uniform(0.3, 1.6))

    def _margin(self, along: Floats, height_mm: float) -> Floats:
        """Points of a lid's edge, in head coordinates."""
        arch = (1 - along**2) ** self._roundness * (1 + self._skew * along)
        x = along * self._look.half_width_mm
        y = CORNER_HEIGHT_MM + (height_mm - CORNER_HEIGHT_MM) * arch
        return np.stack([x, y, LID_RADIUS_MM - (x * x + y * y) / (2.2 * LID_RADIUS_MM)], axis=-1)

    def _margin_by_column(self, height_mm: float) -> tuple[Floats, Floats]:
        """A margin's row in each column of the upright picture, and how far past a corner it is."""
        camera = self._camera
        pixels = camera.project(self._margin(np.linspace(1, -1, 49), height_mm))
        across, down = ((pixels - camera.centre_px) @ camera.roll).T
        columns = np.arange(-self._reach, self._reach)
        beyond = np.maximum(np.maximum(across[0] - columns, columns - across.max()), 0)
        return np.interp(columns, np.maximum.accumulate(across), down), beyond / camera.px_per_mm

    def _strands(self, hairs: Hairs, height_mm: float, droop: float) -> Floats:
        roots = self._margin(hairs.along, height_mm)
        roots[:, 1] += hairs.offset_mm
        lift = (hairs.lift - droop)[:, None] + hairs.curl * np.linspace(-0.3, 1, 4)
        fan = hairs.fan[:, None]
        steps = np.stack(
            [np.cos(lift) * np.sin(fan), np.sin(lift), np.cos(lift) * np.cos(fan)], axis=-1
        )
        steps *= hairs.length_mm[:, None, None] / 4
        return self._camera.project(np.concatenate([roots[:, None], steps], axis=1).cumsum(axis=1))

    def _hair(self, upper_mm: float, lower_mm: float) -> Bytes:
        """How much of each pixel is hair, out of 255."""
        droop = np.radians(6.0) * max(4 - upper_mm, 0)
        strands = np.concatenate(
            [
                self._strands(self._upper, upper_mm, droop),
                self._strands(self._lower, lower_mm, 0),
                self._brow,
            ]
        )
        fixed_point = (strands * 2**SUBPIXEL_BITS).astype(np.int32)
        mask = np.zeros(self._skin.shape, np.uint8)
        width = self._look.lash_width_mm * self._camera.px_per_mm
        for part, taper in ((fixed_point[:, 2:], 0.55), (fixed_point[:, :3], 1.0)):
            opacity, thickness = 255 * min(taper * width, 1), max(int(taper * width), 1)
            cv2.polylines(mask, list(part), False, opacity, thickness, cv2.LINE_AA, SUBPIXEL_BITS)
        defocus = self._look.lash_defocus_mm * self._camera.px_per_mm
        return cv2.GaussianBlur(mask, (0, 0), max(0.5, defocus))

    def layer(self, upper_mm: float, lower_mm: float) -> LidLayer:
        camera = self._camera
        upper_mm = max(upper_mm, lower_mm)
        upper, beyond = self._margin_by_column(upper_mm)
        lower, _ = self._margin_by_column(lower_mm)
        columns = np.array([upper, lower, self._patchy * np.exp(-beyond / 1.5), self._ragged])
        layer = LidLayer(np.empty(self._skin.shape, np.uint8), np.empty(self._skin.shape, np.uint8))
        hair = self._hair(upper_mm, lower_mm)
        _paint_lids(
            self._skin,
            hair,
            self._look.lash_shade,
            columns.astype(np.float32),
            self._profiles,
            camera.roll,
            camera.px_per_mm,
            layer,
        )
        along, radii, strengths = self._sparkles.T
        spots = camera.project(self._margin(along, lower_mm))
        add_spots(layer.shade, spots, radii * camera.px_per_mm, strengths)
        return layer


@kernel
def _paint_lids(
    skin: Floats,
    hair: Bytes,
    hair_shade: float,
    columns: Floats,
    profiles: Floats,
    roll: Floats,
    px_per_mm: float,
    layer: LidLayer,
) -> None:
    height, width = skin.shape
    steps, last = PROFILE_STEPS_PER_MM / px_per_mm, profiles.shape[1] - 1
    sharpness = min(1.0, 8 / px_per_mm)
    shades, clears, cos, sin = layer.shade, layer.clear, roll[0, 0], roll[1, 0]
    for y in range(height):
        for x in range(width):
            dx, dy = x - (width - 1) / 2, y - (height - 1) / 2
            column = np.uint64(dx * cos + dy * sin + columns.shape[1] / 2 + 0.5)
            down = dy * cos - dx * sin
            above, below = columns[0, column] - down, down - columns[1, column]
            lid, depth = (0, above) if above > below else (1, below)
            ragged = min(max(depth, 0.0) * steps, PROFILE_STEPS_PER_MM) * columns[3, column]
            step = np.uint64(min(max(depth * steps + ragged, 0.0), last))
            shade = skin[y, x] * (1 + (profiles[lid, step] - 1) * columns[2, column])
            clear = 0.0
            if depth * sharpness < 0:
                clear = min(-depth * sharpness, 1.0)
                shade *= 1 - clear
                clear *= profiles[2, np.uint64(min(-above * steps, last))]
            covered = hair[y, x] * (1 / 255)
            shades[y, x] = min(max(shade + covered * (hair_shade - shade), 0.0), 255.0)
            clears[y, x] = 255 * clear * (1 - covered)


@kernel
def add_spots(image: Bytes, centres: Floats, radii: Floats, strengths: Floats) -> None:
    """Add reflections: Gaussian spots that saturate like a sensor."""
    height, width = image.shape
    for index in range(len(centres)):
        cx, cy, radius = centres[index, 0], centres[index, 1], max(radii[index], 0.7)
        reach = 2.6 * radius + 1
        for y in range(max(int(cy - reach), 0), min(int(cy + reach) + 1, height)):
            for x in range(max(int(cx - reach), 0), min(int(cx + reach) + 1, width)):
                glow = strengths[index] * math.exp(-((x - cx) ** 2 + (y - cy) ** 2) / radius**2)
                image[y, x] = min(image[y, x] + glow, 255.0)

"""One eye as its camera sees it, and the truth behind the picture."""

import dataclasses
import functools
import math
from typing import NamedTuple

import cv2
import numpy as np

from tracker.core.arrays import Bytes, Floats, Mask
from tracker.kernels import kernel
from tracker.simulation import optics, textures
from tracker.simulation.anatomy import Anatomy, Appearance, Camera, Pose
from tracker.simulation.face import LidLayer, Surround, add_spots

LID_STEP_MM = 0.25  # lids move in steps, so that their drawings can be kept
LAYERS_KEPT = 48
GLINT_STRENGTH = 700.0
HIDDEN_BELOW = 60  # of 255: less light than this gets through a lid or a tuft of lashes

_TURN = np.linspace(0, 2 * np.pi, 32, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_TURN), np.sin(_TURN)])
_EQUAL_AREA_RINGS = np.sqrt((np.arange(12) + 0.5) / 12)


class Truth(NamedTuple):
    """The whole pupil as the camera would see it with the lids away. NaN if it faces away."""

    x: float
    y: float
    major: float
    minor: float
    angle_deg: float
    visible: float  # the share of its area that is in the frame, clear of lids and lashes
    glints: Floats  # those in view, as rows of x, y


class Shading(NamedTuple):
    pupil_radius_mm: float
    pupil: float
    sclera: float
    px_per_mm: float
    grid_px: int  # rays are traced this far apart, and interpolated between


class EyeRenderer:
    """Renders any pose of one eye."""

    def __init__(
        self, anatomy: Anatomy, look: Appearance, camera: Camera, home: Camera | None = None
    ) -> None:
        """`home` is where the camera was before it slipped. The skin stays where that saw it."""
        self.anatomy, self.look, self.camera = anatomy, look, camera
        self._rng, self._home = np.random.default_rng(look.seed), home or camera
        self._light = textures.lighting(self._rng, look, camera)
        self._iris = textures.iris(self._rng, look)
        self._draw_lids = functools.lru_cache(LAYERS_KEPT)(
            Surround(look, camera, self._light, self._home).layer
        )
        # Fresh noise costs more than the rest of the frame; a random stretch of a bank is free.
        bank = look.noise * self._rng.standard_normal(2 * self._light.size, np.float32)
        self._noise = np.rint(bank).astype(np.int16)

    def slipped(self, by_mm: Floats) -> "EyeRenderer":
        """The same eye, from a camera that has moved along with its lights."""
        x, y, z = np.add(self.camera.aim_mm, by_mm).tolist()
        moved = dataclasses.replace(self.camera, aim_mm=(x, y, z))
        return EyeRenderer(self.anatomy, self.look, moved, self._home)

    def _layer(self, pose: Pose) -> LidLayer:
        heights = (pose.upper_lid_mm, pose.lower_lid_mm)
        return self._draw_lids(*(round(mm / LID_STEP_MM) * LID_STEP_MM for mm in heights))

    def clear(self, pose: Pose) -> Mask:
        """True where the eyeball shows."""
        return self._layer(pose).clear >= HIDDEN_BELOW

    def _glints(self, turn: Floats) -> Floats:
        camera = self.camera
        points = optics.reflections(self.anatomy, camera.position @ turn, camera.lights @ turn)
        return camera.project(points @ turn.T)

    def render(self, pose: Pose) -> Bytes:
        camera, look, layer = self.camera, self.look, self._layer(pose)
        turn = optics.orientation(self.anatomy, pose)
        grid_px = max(1, int(camera.px_per_mm / 4))
        shading = Shading(pose.pupil_mm / 2, look.pupil, look.sclera, camera.px_per_mm, grid_px)
        image = np.zeros_like(layer.clear)
        lens, rays = camera.position @ turn, turn.T @ camera.rays
        _paint_eyeball(self.anatomy, lens, rays, shading, self._iris, self._light, layer, image)
        glints = self._glints(turn)
        radii = np.full(len(glints), look.glint_radius_mm * camera.px_per_mm)
        add_spots(image, glints, radii, np.full(len(glints), GLINT_STRENGTH))
        start = self._rng.integers(image.size)
        _expose(image.ravel(), layer.shade.ravel(), layer.clear.ravel(), self._noise[start:])
        return image

    def truth(self, pose: Pose) -> Truth:
        eye, camera, clear = self.anatomy, self.camera, self.clear(pose)
        turn = optics.orientation(eye, pose)
        glints = self._glints(turn)
        glints = glints[shows(clear, glints)]
        edge = _CIRCLE * pose.pupil_mm / 2 + (eye.pupil_offset_x_mm, eye.pupil_offset_y_mm)
        depth = np.full(len(edge), eye.apex_mm - 0.7 * eye.chamber_mm)
        outline = camera.project(np.column_stack([edge, depth]) @ turn.T)
        optics.locate(eye, camera.position @ turn, turn.T @ camera.rays, edge, outline)
        outline = outline[np.isfinite(outline[:, 0])]
        if len(outline) < 0.75 * len(edge):
            return Truth(math.nan, math.nan, math.nan, math.nan, math.nan, 0.0, glints)
        (x, y), (minor, major), angle = cv2.fitEllipse(outline.astype(np.float32))
        area = (outline - (x, y)) * _EQUAL_AREA_RINGS[:, None, None] + (x, y)
        visible = float(shows(clear, area).mean())
        return Truth(x, y, major, minor, (angle + 90) % 180, visible, glints)


def shows(clear: Mask, points: Floats) -> Mask:
    """Which of `points` are in the frame and on a true pixel of `clear`."""
    x, y = np.rint(points[..., 0]).astype(int), np.rint(points[..., 1]).astype(int)
    height, width = clear.shape
    return (x >= 0) & (x < width) & (y >= 0) & (y < height) & clear[y % height, x % width]


@kernel
def _paint_eyeball(
    eye: Anatomy,
    lens: Floats,
    rays: Floats,
    shading: Shading,
    iris: Floats,
    light: Floats,
    layer: LidLayer,
    image: Bytes,
) -> None:
    height, width = image.shape
    grid, clear = shading.grid_px, layer.clear
    nodes = np.empty((2, width // grid + 2, 3))
    edge_sharpness = min(shading.px_per_mm, 10.0)
    texels = (len(iris) - 1) / 2
    texels_per_mm = texels / (eye.limbus_radius_mm - shading.pupil_radius_mm)
    for top in range(0, height, grid):
        bottom = min(top + grid, height)
        first, last = width, -1
        for y in range(top, bottom):
            for x in range(first):
                if clear[y, x]:
                    first = x
                    break
            for x in range(width - 1, last, -1):
                if clear[y, x]:
                    last = x
                    break
        for side in range(2):
            for cell in range(first // grid, last // grid + 2):
                u, v, limbus = optics.trace(
                    eye, lens, rays, float(cell * grid), float(top + side * grid)
                )
                nodes[side, cell, 0] = u - eye.pupil_offset_x_mm
                nodes[side, cell, 1] = v - eye.pupil_offset_y_mm
                nodes[side, cell, 2] = limbus
        for y in range(top, bottom):
            down = (y - top) / grid
            for cell in range(first // grid, last // grid + 1):
                u, du = _across_cell(nodes, cell, 0, down, grid)
                v, dv = _across_cell(nodes, cell, 1, down, grid)
                limbus, dlimbus = _across_cell(nodes, cell, 2, down, grid)
                for x in range(cell * grid, min((cell + 1) * grid, width)):
                    shade = shading.sclera * (1.2 - 0.2 * min(limbus, 1.4))
                    if limbus < 1.05:
                        radius = math.sqrt(u * u + v * v) + 1e-9
                        outside = radius - shading.pupil_radius_mm
                        scale = min(max(outside, 0.0) * texels_per_mm, texels) / radius
                        tissue = iris[np.uint64(texels + v * scale), np.uint64(texels + u * scale)]
                        share = min(max(outside * edge_sharpness + 0.5, 0.0), 1.0)
                        inner = shading.pupil + share * (tissue - shading.pupil)
                        shade += min((1.05 - limbus) * 9, 1.0) * (inner - shade)
                    image[y, x] = min(max(shade * light[y, x], 0.0), 255.0)
                    u, v, limbus = u + du, v + dv, limbus + dlimbus


@kernel
def _across_cell(
    nodes: Floats, cell: int, field: int, down: float, grid: int
) -> tuple[float, float]:
    """A traced quantity at a cell's left edge, and its change for each pixel."""
    left = nodes[0, cell, field] * (1 - down) + nodes[1, cell, field] * down
    right = nodes[0, cell + 1, field] * (1 - down) + nodes[1, cell + 1, field] * down
    return left, (right - left) / grid


@kernel
def _expose(image: Bytes, shade: Bytes, clear: Bytes, noise: Floats) -> None:
    for index in range(len(image)):
        behind = np.float32(image[index]) * np.float32(clear[index]) * np.float32(1 / 255)
        value = behind + np.float32(shade[index]) + np.float32(noise[index]) + np.float32(0.5)
        image[index] = np.int32(min(max(value, np.float32(0)), np.float32(255)))

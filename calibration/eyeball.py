"""An average eye in front of a pinhole camera: from a pupil's ellipse to where the eye points.

Camera coordinates are millimetres: x to the picture's right, y down it, z towards the eye.
An ellipse is a row of x, y, major, minor, angle_deg.
"""

import contextlib
import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np

from calibration.arrays import Floats

# Navarro's schematic eye, with the cornea as one surface.
CORNEA_RADIUS_MM, ASPHERICITY, REFRACTIVE_INDEX = 7.72, -0.26, 1.3374
CHAMBER_MM = 3.6  # from the front of the cornea to the pupil
APEX_MM = 13.5  # from the centre of rotation to the front of the cornea
PUPIL_ARM_MM = APEX_MM - CHAMBER_MM

OUTLINE_POINTS = 8
_OUTLINE = np.exp(2j * np.pi * np.arange(OUTLINE_POINTS) / OUTLINE_POINTS)
MOST_STEPS, SETTLED_MM = 16, 1e-4
USUAL_PUPIL_MM = 4.0
# The columns of `poses`. PLUS and CROSS are the elongation that the pupil itself would have.
AXIS, DIAMETER, PLUS, CROSS, COLUMNS = slice(0, 3), 3, 4, 5, 6

# A light's place is the sine of its angle from the lens, as seen from this far away.
SEEN_FROM_MM = 35.0
UNIT_DEG = 20.0  # angles are scaled by this, so that all terms are of a size
Vector = tuple[float, float, float]
Function = TypeVar("Function", bound=Callable[..., Any])


def _compiled(function: Function) -> Function:
    """Plain Numba. Its cache notices edits to one file only, so this file has all that it needs."""
    compiled = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    with contextlib.suppress(RuntimeError):  # there is nowhere to write
        compiled.enable_caching()
    return cast(Function, compiled)


class Eyeball(NamedTuple):
    """Floats only, so that kernels can take it whole."""

    x: float  # the centre of rotation
    y: float
    z: float
    focal_px: float
    middle_x: float  # of the picture
    middle_y: float
    plus: float = 0.0  # no pupil is quite round
    cross: float = 0.0
    iris_arm: float = 0.0  # if the ellipses are of the iris, how far that is from the centre
    size: float = 1.0  # of this eye beside the average one, which changes millimetres alone
    # How far the pupil's centre moves for each millimetre that it dilates, across and down.
    shift_x: float = 0.0
    shift_y: float = 0.0
    unshifted_mm: float = 0.0  # the diameter from which that counts; 0 if it is not known

    @property
    def centre(self) -> Floats:
        return np.array(self[:3])

    @property
    def picture(self) -> tuple[int, int]:
        return round(2 * self.middle_x + 1), round(2 * self.middle_y + 1)

    def moved(self, by_mm: Floats) -> "Eyeball":
        return Eyeball._make([*(self.centre + by_mm).tolist(), *self[3:]])

    @property
    def px_per_mm(self) -> float:
        """At the iris."""
        return self.focal_px / (self.z - PUPIL_ARM_MM)

    @property
    def centre_px(self) -> complex:
        return (
            complex(self.middle_x, self.middle_y) + complex(self.x, self.y) * self.focal_px / self.z
        )


@_compiled
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@_compiled
def along(start: Vector, step: Vector, times: float) -> Vector:
    return start[0] + times * step[0], start[1] + times * step[1], start[2] + times * step[2]


@_compiled
def unit(vector: Vector) -> Vector:
    return along((0.0, 0.0, 0.0), vector, 1 / math.sqrt(dot(vector, vector)))


@_compiled
def ray_through(eye: Eyeball, x: float, y: float) -> Vector:
    return unit((x - eye.middle_x, y - eye.middle_y, eye.focal_px))


@_compiled
def meet_cornea(eye: Eyeball, axis: Vector, ray: Vector) -> tuple[Vector, Vector]:
    """Where a ray from the lens meets the cornea, relative to its apex, and the normal there."""
    lens = along((-eye.x, -eye.y, -eye.z), axis, -APEX_MM)
    height, climb = dot(lens, axis), dot(ray, axis)
    a = 1 + ASPHERICITY * climb * climb
    b = dot(lens, ray) + (ASPHERICITY * height + CORNEA_RADIUS_MM) * climb
    c = dot(lens, lens) + (ASPHERICITY * height + 2 * CORNEA_RADIUS_MM) * height
    point = along(lens, ray, (-b - math.sqrt(max(b * b - a * c, 0.0))) / a)
    return point, unit(along(point, axis, ASPHERICITY * dot(point, axis) + CORNEA_RADIUS_MM))


@_compiled
def _on_pupil_plane(eye: Eyeball, axis: Vector, ray: Vector) -> Vector:
    """Where a refracted ray lands, relative to the point where the axis crosses that plane."""
    point, normal = meet_cornea(eye, axis, ray)
    cosine = -dot(ray, normal)
    bend = cosine - math.sqrt(REFRACTIVE_INDEX**2 - 1 + cosine * cosine)
    inside, point = along(ray, normal, bend), along(point, axis, CHAMBER_MM)
    return along(point, inside, -dot(point, axis) / min(dot(inside, axis), -0.05))


@_compiled
def _squared(place: complex) -> float:
    return place.real * place.real + place.imag * place.imag


@_compiled
def _diameter(eye: Eyeball, first: complex, second: complex) -> float:
    """From where two square radii of the circle around the ellipse land on the pupil's plane.

    The minor axis is not used, since lids shorten it and it rests on the model's tilt.
    """
    own = complex(eye.plus, eye.cross) * 0.5
    first, second = first - own * first.conjugate(), second - own * second.conjugate()
    turning, mirroring = first - 1j * second, first + 1j * second
    return abs(math.sqrt(_squared(turning)) - math.sqrt(_squared(mirroring)))


@_compiled
def solve(eye: Eyeball, ellipse: Floats, pose: Floats) -> None:
    """Turn the eye until the ellipse, traced back through the cornea, is centred on its axis.

    `pose` is all NaN if no turn does that.
    """
    x, y, angle = ellipse[0], ellipse[1], math.radians(ellipse[4])
    cos, sin, rays = math.cos(angle), math.sin(angle), np.empty((OUTLINE_POINTS, 3))
    for index in range(OUTLINE_POINTS):
        u, v = ellipse[2] / 2 * _OUTLINE[index].real, ellipse[3] / 2 * _OUTLINE[index].imag
        rays[index, 0], rays[index, 1], rays[index, 2] = ray_through(
            eye, x + u * cos - v * sin, y + u * sin + v * cos
        )
    lens, ray = (-eye.x, -eye.y, -eye.z), ray_through(eye, x, y)
    nearest = along(lens, ray, -dot(lens, ray))
    seen_arm = eye.iris_arm or PUPIL_ARM_MM + 0.6  # refraction lifts the pupil
    axis = unit(along(nearest, ray, -math.sqrt(max(seen_arm**2 - dot(nearest, nearest), 1.0))))
    if eye.iris_arm:  # its edge is not behind the cornea, and its shape is not measured
        pose[0], pose[1], pose[2] = axis
        pose[DIAMETER] = ellipse[2] * eye.z / eye.focal_px
        pose[PLUS] = pose[CROSS] = 0 * x
        return
    for _ in range(MOST_STEPS):
        across = unit(along((1.0, 0.0, 0.0), axis, -axis[0]))
        down = unit(along(along((0.0, 1.0, 0.0), axis, -axis[1]), across, -across[1]))
        # Points of the pupil's plane are complex. These are its centre, and its two semi-axes.
        middle = major = minor = 0j
        for index in range(OUTLINE_POINTS):
            point = _on_pupil_plane(eye, axis, (rays[index, 0], rays[index, 1], rays[index, 2]))
            place = complex(dot(point, across), dot(point, down)) * (1 / OUTLINE_POINTS)
            middle += place
            major += 2 * _OUTLINE[index].real * place
            minor += 2 * _OUTLINE[index].imag * place
        diameter = _diameter(eye, major, minor * (ellipse[2] / ellipse[3]))
        middle -= complex(eye.shift_x, eye.shift_y) * (diameter - eye.unshifted_mm)
        turn = middle * (1 / PUPIL_ARM_MM)
        axis = unit(along(along(axis, across, turn.real), down, turn.imag))
        if _squared(middle) < SETTLED_MM**2:
            break
    settled = _squared(middle) < 1e-4 and dot(axis, ray) < -0.15
    elongation = (major * major + minor * minor) * (1 / (_squared(major) + _squared(minor)))
    pose[0], pose[1], pose[2] = axis
    pose[DIAMETER] = eye.size * diameter
    pose[PLUS], pose[CROSS] = elongation.real - eye.plus, elongation.imag - eye.cross
    for column in range(0 if settled else COLUMNS):
        pose[column] = math.nan


@_compiled
def _solve_each(eye: Eyeball, ellipses: Floats, out: Floats) -> None:
    for index in range(len(ellipses)):
        solve(eye, ellipses[index], out[index])


def poses(eye: Eyeball, ellipses: Floats) -> Floats:
    out = np.empty((len(ellipses), COLUMNS))
    _solve_each(eye, np.ascontiguousarray(ellipses, float), out)
    return out


@_compiled
def trace_glints(eye: Eyeball, solved: Floats, glints: Floats, places: Floats) -> None:
    """Follow each glint back off the cornea, to the place of the light that it came from."""
    for row in range(len(glints)):
        axis = solved[row, 0], solved[row, 1], solved[row, 2]
        for spot in range(glints.shape[1]):
            ray = ray_through(eye, glints[row, spot, 0], glints[row, spot, 1])
            point, normal = meet_cornea(eye, axis, ray)
            back = along(ray, normal, -2 * dot(ray, normal))
            point = along(along(point, axis, APEX_MM), (eye.x, eye.y, eye.z), 1.0)
            x, y, _ = along(point, back, -point[2] / back[2])  # lights lie beside the lens
            reach = math.sqrt(x * x + y * y + SEEN_FROM_MM**2) if back[2] < 0 else math.nan
            places[row, spot, 0], places[row, spot, 1] = x / reach, y / reach


@_compiled
def to_degrees(frame: Floats, correction: Floats, axis: Floats, degrees: Floats) -> None:
    right = frame[0, 0] * axis[0] + frame[0, 1] * axis[1] + frame[0, 2] * axis[2]
    up = frame[1, 0] * axis[0] + frame[1, 1] * axis[1] + frame[1, 2] * axis[2]
    ahead = frame[2, 0] * axis[0] + frame[2, 1] * axis[1] + frame[2, 2] * axis[2]
    angles = math.atan2(right, ahead), math.atan2(up, math.hypot(right, ahead))
    x, y = math.degrees(angles[0]) / UNIT_DEG, math.degrees(angles[1]) / UNIT_DEG
    terms = 1.0, x, y, x * y, x * x, y * y
    for side in range(2):
        degrees[side] = math.degrees(angles[side])
        for index in range(len(terms)):
            degrees[side] += correction[index, side] * terms[index]


@_compiled
def each_to_degrees(frame: Floats, correction: Floats, axes: Floats, out: Floats) -> None:
    for index in range(len(axes)):
        to_degrees(frame, correction, axes[index], out[index])

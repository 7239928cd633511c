"""Rays through an aspheric cornea. Everything here is in the eyeball's own frame."""

import math

import numpy as np

from tracker.core.arrays import Floats
from tracker.kernels import kernel
from tracker.simulation.anatomy import Anatomy, Pose, direction

OFF_CORNEA = 2.0  # in limbus radii


def orientation(anatomy: Anatomy, pose: Pose) -> Floats:
    """The rotation from the eyeball's frame to the head's, by Listing's law."""
    x, y, z = direction(pose.x_deg + anatomy.kappa_x_deg, pose.y_deg + anatomy.kappa_y_deg)
    bend = 1 / (1 + z)
    return np.array(
        [[1 - x * x * bend, -x * y * bend, x], [-x * y * bend, 1 - y * y * bend, y], [-x, -y, z]]
    )


@kernel
def trace(
    eye: Anatomy, lens: Floats, rays: Floats, x: float, y: float
) -> tuple[float, float, float]:
    """Follow a pixel's ray to the iris plane.

    Returns where it lands, in mm, and how far from the axis it met the cornea, in limbus radii.
    The cornea is continued under the sclera, which keeps all three smooth across the limbus.
    """
    dx = rays[0, 0] * x + rays[0, 1] * y + rays[0, 2]
    dy = rays[1, 0] * x + rays[1, 1] * y + rays[1, 2]
    dz = rays[2, 0] * x + rays[2, 1] * y + rays[2, 2]
    length = math.sqrt(dx * dx + dy * dy + dz * dz)
    dx, dy, dz = dx / length, dy / length, dz / length
    # The surface is x² + y² + shape·z² + 2·radius·z = 0, with z measured from the apex.
    shape, radius, height = 1 + eye.asphericity, eye.cornea_radius_mm, lens[2] - eye.apex_mm
    a = dx * dx + dy * dy + shape * dz * dz
    b = lens[0] * dx + lens[1] * dy + (shape * height + radius) * dz
    c = lens[0] * lens[0] + lens[1] * lens[1] + (shape * height + 2 * radius) * height
    discriminant = b * b - a * c
    travel = (-b - math.sqrt(max(discriminant, 0.0))) / a
    px, py, pz = lens[0] + travel * dx, lens[1] + travel * dy, height + travel * dz
    if discriminant <= 0 or pz < -2 * eye.chamber_mm:
        return px, py, OFF_CORNEA
    nz = shape * pz + radius
    length = math.sqrt(px * px + py * py + nz * nz)
    ratio = 1 / eye.refractive_index
    incidence = -(dx * px + dy * py + dz * nz) / length
    bend = (ratio * incidence - math.sqrt(1 - ratio * ratio * (1 - incidence * incidence))) / length
    dx, dy, dz = ratio * dx + bend * px, ratio * dy + bend * py, ratio * dz + bend * nz
    travel = (-eye.chamber_mm - pz) / min(dz, -0.05)
    return px + travel * dx, py + travel * dy, math.sqrt(px * px + py * py) / eye.limbus_radius_mm


@kernel
def locate(eye: Anatomy, lens: Floats, rays: Floats, targets: Floats, pixels: Floats) -> None:
    """Move each of `pixels` to where a point of the iris plane is seen, or to NaN if it is not."""
    nudge = 0.01
    for index in range(len(targets)):
        x, y = pixels[index, 0], pixels[index, 1]
        pixels[index, 0] = pixels[index, 1] = math.nan
        for _ in range(20):
            u, v, limbus = trace(eye, lens, rays, x, y)
            miss_u, miss_v = targets[index, 0] - u, targets[index, 1] - v
            if abs(miss_u) + abs(miss_v) < 1e-4:
                if limbus < 1:
                    pixels[index, 0], pixels[index, 1] = x, y
                break
            ux, vx, _ = trace(eye, lens, rays, x + nudge, y)
            uy, vy, _ = trace(eye, lens, rays, x, y + nudge)
            gain = nudge / ((ux - u) * (vy - v) - (uy - u) * (vx - v))
            x += gain * (miss_u * (vy - v) - miss_v * (uy - u))
            y += gain * (miss_v * (ux - u) - miss_u * (vx - v))


def reflections(eye: Anatomy, lens: Floats, lights: Floats) -> Floats:
    """The points of the cornea that mirror each light into the lens."""
    shape = 1 + eye.asphericity
    squared_axes = eye.cornea_radius_mm**2 / np.array([shape, shape, shape**2])
    centre = np.array([0, 0, eye.apex_mm - eye.cornea_radius_mm / shape])
    points = np.tile([0, 0, eye.apex_mm], (len(lights), 1))
    for _ in range(4):
        normals = _unit(lens - points) + _unit(lights - points)
        points = centre + normals * squared_axes / np.sqrt(normals**2 @ squared_axes)[:, None]
    return points[np.hypot(points[:, 0], points[:, 1]) < eye.limbus_radius_mm]


def _unit(vectors: Floats) -> Floats:
    return vectors / np.sqrt((vectors * vectors).sum(axis=1, keepdims=True))

"""From a rough ellipse to a sub-pixel one: a robust fit to edges, held by the first guess.

Where the edge is clear the guess counts for nothing. Where it is blurred or half hidden, the guess
settles what the edges leave open.
"""

import math

import numpy as np

from tracker.core.arrays import Bytes, Floats
from tracker.detection.edges import MIDDLE, OFFSET, RAYS, TRUST, cast_rays
from tracker.detection.ellipse import Ellipse, mean_diameter
from tracker.kernels import kernel

STRANDS = (2, 6)  # in each ray: of the set that finds the edge, and of the one that measures it
FINE_REACH = 0.1  # in diameters
LETTING_GO = 25.0  # of the guess, as the edge becomes complete
ROUNDS = 5  # of reweighting, for each set of rays
NEIGHBOURS = 2.0  # rays whose errors go together, and so count as one
ROUGHNESS = 0.008  # of a real pupil's outline, in diameters


@kernel
def refine(
    frame: Bytes, guess: Ellipse, spread: float, sign: float, seen: Floats
) -> tuple[Ellipse, float]:
    """The fitted ellipse, and the share of its outline that has an edge on it.

    `spread` is the expected error of the guess's centre, in pixels.
    """
    diameter = mean_diameter(guess)
    ellipse, support = guess, 0.0
    reach = min(max(3 * spread, 0.07 * diameter), 0.2 * diameter)
    for most_strands in STRANDS:
        spacing = max(reach / (MIDDLE - 3), 0.6)
        rays = cast_rays(frame, ellipse, spacing, most_strands, sign, seen)
        ellipse, support = _fit(rays, ellipse, guess, spread, reach)
        reach = FINE_REACH * diameter
        spread *= 1 + LETTING_GO * max(support - 0.75, 0.0)
    return ellipse, support


@kernel
def _fit(
    rays: Floats, start: Ellipse, guess: Ellipse, spread: float, reach: float
) -> tuple[Ellipse, float]:
    diameter = mean_diameter(guess)
    least_scatter = 0.05 + ROUGHNESS * diameter
    scatter = max(reach / 3, least_scatter)
    system, change = np.empty((5, 6)), np.zeros(5)
    misses, weights = np.empty(RAYS, np.float32), np.empty(RAYS, np.float32)
    for _ in range(ROUNDS):
        _measure(rays, change, misses)
        total = squares = np.float32(0)
        tolerance = np.float32(1 / (3.5 * scatter) ** 2)
        for ray in range(len(misses)):
            square = misses[ray] * misses[ray]
            closeness = max(np.float32(1) - square * tolerance, np.float32(0))  # Tukey's weight
            weights[ray] = rays[TRUST, ray] * closeness * closeness
            total, squares = total + weights[ray], squares + weights[ray] * square
        for row in range(5):
            for column in range(row, 6):
                product = np.float32(0)
                for ray in range(len(misses)):
                    product += weights[ray] * rays[row, ray] * rays[column, ray]
                system[row, column] = product
            for column in range(row):
                system[row, column] = system[column, row]
        scatter = max(1.2 * math.sqrt((squares + scatter**2) / (total + 1)), least_scatter)
        pull = NEIGHBOURS * (scatter / spread) ** 2
        for row in range(5):
            system[row, row] += pull
            system[row, 5] += pull * (guess[row] - start[row])
        _solve(system, change)
    _measure(rays, change, misses)
    support = 0.0
    for ray in range(RAYS):
        support += min(2 * rays[TRUST, ray], 1.0) * (abs(misses[ray]) < 0.4 + 0.02 * diameter)
    x, y, xx, xy, yy = start
    fitted = Ellipse(x + change[0], y + change[1], xx + change[2], xy + change[3], yy + change[4])
    return fitted, support / RAYS


@kernel
def _measure(rays: Floats, change: Floats, misses: Floats) -> None:
    """How far each edge lies outside the ellipse, once that is changed by `change`."""
    for ray in range(len(misses)):
        misses[ray] = rays[OFFSET, ray]
    for row in range(5):
        amount = np.float32(change[row])
        for ray in range(len(misses)):
            misses[ray] -= amount * rays[row, ray]


@kernel
def _solve(system: Floats, out: Floats) -> None:
    """Solve a positive definite system, given with its right side as a last column."""
    size = len(out)
    for pivot in range(size):
        for row in range(size):
            if row != pivot:
                factor = system[row, pivot] / system[pivot, pivot]
                for column in range(pivot, size + 1):
                    system[row, column] -= factor * system[pivot, column]
    for row in range(size):
        out[row] = system[row, size] / system[row, row]

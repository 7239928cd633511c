"""What the detector saw of one eye, and the few samples of it that are worth fitting."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from calibration.arrays import Floats, Integers, Mask

GLINTS = 4
CELL = 0.08  # of the pupil's diameter: about two degrees
PER_CELL, MOST_SAMPLES = 3, 120
FASTEST = 3.0  # pupil diameters a second; a moving pupil is smeared
DOUBT = 0.04  # less confidence than usual by this much means a lid or a glint on the outline
LID_CAUGHT_S = 0.012
MAGNIFICATION = 1.12  # of the pupil by the cornea
IRIS_ARM_MM = 10.8  # from the eye's centre of rotation to the iris
FACE_VIEW_MM = 40.0  # across a picture that is cut from a face's


class Intrinsics(NamedTuple):
    """What is known of an eye camera."""

    width: int
    height: int
    field_of_view_deg: float | None = None  # across the width
    face: bool = False  # cut from a face's picture, centred on the eye; the ellipse is the iris
    roll_deg: float = 0.0  # how far the picture leans clockwise


class Scale(NamedTuple):
    px_per_mm: float  # at the iris
    error: float  # its standard error, as a share of it


class Observations(NamedTuple):
    times_s: Floats
    ellipses: Floats  # NaN where there was no pupil
    confidences: Floats
    glints: Floats  # for each sample, GLINTS rows of x, y, padded with NaN

    def take(self, which: Mask | Integers | slice) -> "Observations":
        return Observations(*(column[which] for column in self))

    def joined(self, later: "Observations") -> "Observations":
        return Observations(*map(np.concatenate, zip(self, later, strict=True)))

    def clear(self) -> "Observations":
        """Those in which the pupil is unobstructed, and still, or at least among the slowest."""
        found = self.take(self.confidences > 0)
        if len(found.times_s) < 3:
            return found
        steps = np.hypot(*np.diff(found.ellipses[:, :2], axis=0).T) / found.ellipses[1:, 2]
        # Noise alone would pass for speed at high frame rates.
        speeds = steps / np.maximum(np.diff(found.times_s), 0.01)
        speeds = np.maximum(speeds[:-1], speeds[1:])
        kept = found.take(np.flatnonzero(speeds <= max(FASTEST, _share(speeds, 0.3))) + 1)
        return kept.take(kept.confidences > _share(kept.confidences, 0.7) - DOUBT)

    def occluded(self) -> Mask:
        return occluded(self.times_s, self.confidences)

    def spread_out(self) -> "Observations":
        """The clearest few from each part of the picture, so that long stares count for little."""
        if not len(self.times_s):
            return self
        size = CELL * _share(self.ellipses[:, 2], 0.5)
        cells = np.floor(self.ellipses[:, :2] / size) @ (1, 1e6)
        # Among equally clear samples the newest wins, so that a store keeps up with the headset.
        order = np.lexsort((-self.times_s, -np.round(self.confidences / DOUBT), cells))
        ranks = np.arange(len(order)) - np.searchsorted(cells[order], cells[order])
        for most in range(PER_CELL, 0, -1):
            if len(chosen := order[ranks < most]) <= MOST_SAMPLES:
                break
        return self.take(np.sort(chosen[:: -(-len(chosen) // MOST_SAMPLES)]))


def occluded(times_s: Floats, confidences: Floats) -> Mask:
    """Which pupils are partly hidden. At a low rate, or with no grading, any may be."""
    seen = confidences[confidences > 0]
    if len(seen) < 2 or seen.min() == 1 or np.median(np.diff(times_s)) > LID_CAUGHT_S:
        return confidences > 0
    return confidences < np.percentile(seen, 70) - DOUBT / 2


def _share(values: Floats, share: float) -> float:
    """A quantile, ten times as fast as NumPy's for so few."""
    return float(np.sort(values)[int(share * len(values))])


def _padded(glints: Sequence[Sequence[float]]) -> list[Sequence[float]]:
    return [*glints, *_NO_GLINTS][:GLINTS]


def observations_of(
    times_s: Floats, rows: Sequence[Sequence[float]], glints: Sequence[Sequence[Sequence[float]]]
) -> Observations:
    """Each row is an ellipse and its confidence."""
    table = np.array(rows, float).reshape(-1, 6)
    spots = np.array(list(map(_padded, glints)), float).reshape(-1, GLINTS, 2)
    return Observations(times_s, table[:, :5], table[:, 5], spots)


_NO_GLINTS = [(np.nan, np.nan)] * GLINTS
NOTHING = observations_of(np.empty(0), [], [])

"""How far the eyes get on each side, from where they rest or glide."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from tracker.analysis.estimates import Estimate, pooled
from tracker.analysis.movements import SETTLING_S
from tracker.core.arrays import Floats
from tracker.events.saccades import FIXATION, PURSUIT

PIECE_S = 0.2  # samples within this are not independent
LEAST_SPAN_DEG, MIDLINE_DEG, ZERO_OUT_DEG = 7.0, 2.0, 9.0
MOST_PIECES = 300
LEAST_SLOPE = 0.03


class Side(NamedTuple):
    """In gaze to one side."""

    range_ratio: Estimate  # the logarithm of the abducting eye's travel over the adducting eye's
    crossing: Estimate  # degrees of esotropia gained for each degree of gaze


def places(times_s: Floats, columns: list[Floats], labels: Floats) -> Floats:
    """A row of `columns` for each short piece of time in which the eyes are settled."""
    reach = round(SETTLING_S / np.median(np.diff(times_s)))
    unsettled = ndimage.maximum_filter1d(
        ~np.isin(labels, (FIXATION, PURSUIT)), 2 * reach + 1, origin=reach // 2
    )
    table = np.column_stack(columns)
    kept = ~unsettled & np.isfinite(table).all(axis=1)
    if not kept.any():
        return table[kept]
    pieces = np.cumsum(np.append(0, np.diff(times_s // PIECE_S) > 0) + ~kept)[kept]
    _, starts, counts = np.unique(pieces, return_index=True, return_counts=True)
    return np.add.reduceat(table[kept], starts) / counts[:, None]


def midline(x: Floats) -> float:
    """Where the eyes rest near zero, unless that lies too far to one side to be straight ahead."""
    low, high = np.percentile(x, [2, 98])
    middle = 0.0 if low < 0 < high else float(low + high) / 2
    near = x[abs(x - middle) < min(ZERO_OUT_DEG, (high - low) / 4)]
    return float(np.median(near)) if len(near) else middle


def side_of(right: Floats, left: Floats, way: int, unevenness: float) -> Side | None:
    """`way` is 1 for gaze to the right, and -1 for the left."""
    if len(right) < 6:
        return None
    gaze = way * ((right + left) / 2 - midline((right + left) / 2))
    rows = np.flatnonzero(gaze > -MIDLINE_DEG)
    rows = rows[:: max(len(rows) // MOST_PIECES, 1)]
    rows = rows[np.argsort(gaze[rows])]
    # Each place is paired with one far from it, and used once, so that the pairs are independent.
    # Gaze mostly rests near the middle, so the nearest are paired with the furthest.
    inner, outer = rows[: len(rows) // 2], rows[::-1][: len(rows) // 2]
    apart = gaze[outer] - gaze[inner] > LEAST_SPAN_DEG / 2
    if apart.sum() < 3 or np.ptp(gaze[rows]) < LEAST_SPAN_DEG:
        return None
    abducting, adducting = (way * (x[outer] - x[inner])[apart] for x in (right, left)[::way])
    travel = np.maximum(abducting, adducting)
    ratios = np.log(abducting.clip(LEAST_SLOPE * travel) / adducting.clip(LEAST_SLOPE * travel))
    ratio, crossing = (
        pooled(each, 0.3 / travel) for each in (ratios, (adducting - abducting) / travel)
    )
    if not (ratio and crossing):
        return None
    return Side(
        *(e._replace(error=float(np.hypot(e.error, unevenness))) for e in (ratio, crossing))
    )


def reach_ratio(x: Floats, target_x: Floats, way: int, unevenness: float) -> Estimate | None:
    """The logarithm of one eye's travel for each degree of the target's, `way` over the other."""
    if (ahead := abs(target_x) < MIDLINE_DEG).sum() < 2:
        return None
    zero, gains = np.median((x - target_x)[ahead]), []
    for side in (way, -way):
        far = side * target_x > LEAST_SPAN_DEG
        gains.append(pooled(np.log(((x - zero)[far] / target_x[far]).clip(LEAST_SLOPE)), 0.1))
    out, back = gains
    if not (out and back):
        return None
    ratio = out.minus(back)
    return ratio._replace(error=float(np.hypot(ratio.error, unevenness)))

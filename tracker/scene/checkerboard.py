"""Measuring a lens from views of a checkerboard of any size."""

from collections.abc import Callable, Iterable

import cv2
import numpy as np

from calibration.lens import Lens, fit_lens
from tracker.core.arrays import Bytes, Floats
from tracker.core.errors import InputError

LEAST_CORNERS, LEAST_VIEWS = (4, 4), 3
NEW_VIEW = 0.06  # of the picture's width, by which a board must have moved
WORST_PX = 1.5
ZONES = [
    f"{row} {column}".replace("middle middle", "middle")
    for row in ("top", "middle", "bottom")
    for column in ("left", "middle", "right")
]
MOST_VIEWS = 2 * len(ZONES)


def _board(grey: Bytes) -> tuple[Floats, Floats] | None:
    """Its inner corners, in squares and in pixels."""
    flags = cv2.CALIB_CB_LARGER | cv2.CALIB_CB_ACCURACY | cv2.CALIB_CB_EXHAUSTIVE
    found, corners, grid = cv2.findChessboardCornersSBWithMeta(grey, LEAST_CORNERS, flags)
    if not found:
        return None
    return np.indices(grid.shape, float)[::-1].reshape(2, -1).T, np.array(corners, float).reshape(
        -1, 2
    )


def measure_lens(greys: Iterable[Bytes], tell: Callable[[str], object]) -> tuple[Lens, float, int]:
    """With its RMS error in pixels, and the views used. It stops once every zone has had two."""
    boards, corners, covered, size = list[Floats](), list[Floats](), np.zeros(len(ZONES)), (0, 0)
    for grey in greys:
        if boards and grey.shape[::-1] != size:
            raise InputError("the pictures differ in size; give those of one camera")
        size = grey.shape[1], grey.shape[0]
        if not (board := _board(grey)):
            continue
        box = np.percentile(board[1], [0, 100], axis=0)
        if any(
            abs(np.percentile(each, [0, 100], axis=0) - box).max() < NEW_VIEW * size[0]
            for each in corners
        ):
            continue
        boards.append(board[0])
        corners.append(board[1])
        covered[np.unique((3 * board[1] // size).clip(0, 2).astype(int) @ (1, 3))] += 1
        if len(boards) >= 2 * MOST_VIEWS or (len(boards) >= MOST_VIEWS / 2 and covered.min() >= 2):
            break
        tell(f"view {len(boards)} taken; now the {ZONES[covered.argmin()]}, at another tilt")
    if len(boards) < LEAST_VIEWS:
        raise InputError(
            f"a checkerboard was seen in {len(boards)} places; show it in at least {LEAST_VIEWS}"
        )
    lens, error_px = fit_lens(boards, corners, size)
    if not error_px < WORST_PX:
        raise InputError(
            f"the views disagree by {error_px:.1f} px; keep the board flat, and hold it still"
        )
    return lens, error_px, len(boards)

"""Contact sheets."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from benchmarks.clips import Clip
from benchmarks.detectors import ANGLE_DEG, MAJOR, MINOR, VALID, X, Y
from benchmarks.scoring import NEAR_PX, distances
from tracker.core.arrays import Bytes, Floats, Integers
from tracker.tools.offline.overlay import GREEN, RED

TILE_PX, COLUMNS, TILES = 196, 8, 48


def _tile(clip: Clip, index: int, row: Floats) -> Bytes:
    frame = clip.frames[index]
    zoom = TILE_PX / max(frame.shape)
    shrunk = cv2.resize(frame, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    tile = np.zeros((TILE_PX, TILE_PX, 3), np.uint8)
    tile[: shrunk.shape[0], : shrunk.shape[1]] = shrunk[..., None]
    if row[VALID]:
        centre, axes = (row[[X, Y]] + 0.5) * zoom - 0.5, row[[MAJOR, MINOR]] * zoom
        cv2.ellipse(tile, (centre.tolist(), axes.tolist(), row[ANGLE_DEG]), GREEN, 1, cv2.LINE_AA)
    if not np.isnan(clip.centres[index, 0]):
        cv2.circle(tile, (clip.centres[index] * zoom).astype(int).tolist(), 1, RED, -1)
    caption = f"{index} closed" if clip.closed[index] else str(index)
    cv2.putText(tile, caption, (2, 12), cv2.FONT_HERSHEY_SIMPLEX, 0.4, GREEN)
    return tile


def write_sheet(clip: Clip, rows: Floats, indices: Iterable[int], path: Path) -> None:
    """Our ellipse in green, and the label as a red dot."""
    tiles = [_tile(clip, index, rows[index]) for index in indices]
    if tiles:
        tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % COLUMNS)
        lines = [np.hstack(tiles[at : at + COLUMNS]) for at in range(0, len(tiles), COLUMNS)]
        path.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(path), np.vstack(lines))


def worst(clip: Clip, rows: Floats) -> list[int]:
    """Closed eyes called valid, the furthest wrong answers, then an even spread of the misses."""
    away = distances(clip, rows)
    wrong = np.flatnonzero((away > NEAR_PX) & np.isfinite(away))
    closed = np.flatnonzero(clip.closed & (rows[:, VALID] > 0))
    chosen = [*closed[: TILES // 4], *wrong[np.argsort(-away[wrong])][: TILES // 2]]
    return chosen + spread(np.flatnonzero(np.isinf(away)), TILES - len(chosen))


def spread(indices: Integers, most: int) -> list[int]:
    return indices[np.linspace(0, len(indices) - 1, min(most, len(indices))).astype(int)].tolist()

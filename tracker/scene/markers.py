"""Finding AprilTags of the family 36h11, and following them."""

import itertools

import cv2
import numpy as np

from tracker.core.arrays import Bytes, Floats

FAMILY = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_APRILTAG_36h11)
CELLS = 8  # across a marker's black square
SEARCH_EVERY = 10  # frames; in between, only the markers that are known are followed
REACH, LEAST_REACH_PX = 0.45, 14  # around one that is followed, as a share of its size
TILES, OVERLAP_PX = (2, 3), 40  # down and across; each search also looks closely at one
FOLLOWED_PX = 56  # a larger one is shrunk to about this, to be read


def bits(marker_id: int) -> Bytes:
    """Its black square, a pixel for each cell."""
    return cv2.aruco.generateImageMarker(FAMILY, marker_id, CELLS)


def _detector(windows: tuple[int, int, int], smallest: float) -> cv2.aruco.ArucoDetector:
    settings = cv2.aruco.DetectorParameters()
    (
        settings.adaptiveThreshWinSizeMin,
        settings.adaptiveThreshWinSizeMax,
        settings.adaptiveThreshWinSizeStep,
    ) = windows
    settings.minMarkerPerimeterRate, settings.minDistanceToBorder = smallest, 1
    settings.perspectiveRemoveIgnoredMarginPerCell = 0.25
    return cv2.aruco.ArucoDetector(FAMILY, settings)


_WHOLE, _NEARBY = _detector((13, 13, 1), 0.03), _detector((15, 15, 1), 0.8)
_THOROUGH, _NEARBY_THOROUGH = _detector((7, 37, 15), 0.02), _detector((7, 37, 15), 0.4)


def _refined(grey: Bytes, corners: Floats) -> Floats:
    """Where its straight edges meet, which a blur moves far less than it does a corner."""
    sides = np.roll(corners, -1, axis=0) - corners
    lengths = np.hypot(*sides.T)[:, None]
    outwards = sides[:, ::-1] * (1, -1) / lengths
    reach = np.maximum(0.7 * np.roll(lengths, 1, axis=0) / CELLS, 1.5)
    along = corners[:, None] + _ALONG[:, None] * sides[:, None]
    across = (reach * outwards)[:, None, None] * _ACROSS[:, None]
    places = (along[:, :, None] + across).astype(np.float32).reshape(-1, len(_ACROSS), 2)
    profiles = cv2.remap(grey, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    rises = np.diff(profiles.astype(np.float32)).clip(0) ** 2 + 1e-3
    offsets = (rises @ (_ACROSS[1:] + _ACROSS[:-1]) / 2 / rises.sum(axis=1)).reshape(4, -1) * reach
    ends = (
        corners[:, None]
        + np.array([0, 1])[:, None] * sides[:, None]
        + (offsets @ _TO_ENDS)[..., None] * outwards[:, None]
    )
    (start, way), (before, its_way) = (
        (each[:, 0], each[:, 1] - each[:, 0]) for each in (ends, np.roll(ends, 1, axis=0))
    )

    def cross(one: Floats, other: Floats) -> Floats:
        return one[:, 0] * other[:, 1] - one[:, 1] * other[:, 0]

    return start + way * (cross(before - start, its_way) / cross(way, its_way))[:, None]


_ALONG, _ACROSS = np.linspace(0.15, 0.85, 10), np.linspace(-1, 1, 15)
_TO_ENDS = np.linalg.pinv(np.array([1 - _ALONG, _ALONG]))  # a line's fit to offsets along a side


def _found(detector: cv2.aruco.ArucoDetector, grey: Bytes, zoom: float) -> list[tuple[int, Floats]]:
    if zoom != 1:
        grey = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LINEAR)
    corners, ids, _ = detector.detectMarkers(grey)
    return [
        (int(id_), (each.reshape(4, 2) + 0.5) / zoom - 0.5)
        for id_, each in zip(np.ravel(ids), corners, strict=False)
    ]


def find_markers(grey: Bytes) -> list[tuple[int, Floats]]:
    """Each one's id, and its corners from its own top left, clockwise. Small ones count too."""
    return [(id_, _refined(grey, corners)) for id_, corners in _found(_THOROUGH, grey, 2)]


def _near(grey: Bytes, marker_id: int, expected: Floats) -> Floats | None:
    low, high = expected.min(axis=0), expected.max(axis=0)
    reach = max(REACH * (size := (high - low).max()), LEAST_REACH_PX)
    box = np.clip([low - reach, high + reach], 0, grey.shape[::-1]).astype(int)
    (left, top), (right, bottom) = box
    if min(right - left, bottom - top) <= max((high - low).min() / 2, 8):
        return None
    shrunk = 1 / max(round(size / FOLLOWED_PX), 1)
    for detector, zoom in ((_NEARBY, shrunk), (_NEARBY_THOROUGH, 2 * shrunk)):
        if (
            seen := dict(_found(detector, grey[top:bottom, left:right], zoom)).get(marker_id)
        ) is not None:
            return _refined(grey, seen + box[0])
    return None


def _unique(found: list[tuple[int, Floats]]) -> dict[int, Floats]:
    """An id that is seen twice is left out, since nothing says which is meant."""
    ids = [id_ for id_, _ in found]
    return {id_: corners for id_, corners in found if ids.count(id_) == 1}


class MarkerFollower:
    def __init__(self) -> None:
        self._frames, self._tiles = 0, itertools.cycle(np.ndindex(TILES))

    def find(self, grey: Bytes, expected: dict[int, Floats]) -> dict[int, Floats]:
        self._frames += 1
        if self._frames == 1:
            return _unique(find_markers(grey))
        followed = ((id_, _near(grey, id_, corners)) for id_, corners in expected.items())
        found = {id_: corners for id_, corners in followed if corners is not None}
        due = self._frames % SEARCH_EVERY == 0
        if due or not found:
            whole = _found(_WHOLE, grey, 1)
            new = _unique(whole)
            if due:
                seen = dict(whole)
                new |= {id_: at for id_, at in self._in_next_tile(grey).items() if id_ not in seen}
            found |= {id_: _refined(grey, at) for id_, at in new.items() if id_ not in found}
        return found

    def _in_next_tile(self, grey: Bytes) -> dict[int, Floats]:
        size = np.array(grey.shape) // TILES
        top, left = (next(self._tiles) * size - OVERLAP_PX).clip(0)
        tile = grey[top : top + size[0] + OVERLAP_PX, left : left + size[1] + OVERLAP_PX]
        return {
            id_: at + np.array([left, top])
            for id_, at in _unique(_found(_THOROUGH, tile, 2)).items()
        }

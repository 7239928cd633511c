"""Finding AprilTags of the family 36h11, and following them."""

import cv2
import numpy as np

from tracker.core.arrays import Bytes, Floats

FAMILY = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_APRILTAG_36h11)
CELLS = 8  # across a marker's black square
SEARCH_EVERY = 10  # frames; in between, only the markers that are known are followed
REACH, LEAST_REACH_PX = 0.45, 14  # around one that is followed, as a share of its size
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
_THOROUGH = _detector((7, 37, 15), 0.02)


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


def find_markers(grey: Bytes, thoroughly: bool = False) -> list[tuple[int, Floats]]:
    """Each one's id, and its corners from its own top left, clockwise."""
    found = _found(_THOROUGH, grey, 2) if thoroughly else _found(_WHOLE, grey, 1)
    return [(id_, _refined(grey, corners)) for id_, corners in found]


class MarkerFollower:
    def __init__(self) -> None:
        self._frames = 0

    def find(self, grey: Bytes, expected: dict[int, Floats]) -> dict[int, Floats]:
        """An id that is seen twice is left out, since nothing says which is meant."""
        self._frames, found = self._frames + 1, {}
        for id_, corners in expected.items():
            low, high = corners.min(axis=0), corners.max(axis=0)
            reach = max(REACH * (size := (high - low).max()), LEAST_REACH_PX)
            (left, top), (right, bottom) = np.clip(
                [low - reach, high + reach], 0, grey.shape[::-1]
            ).astype(int)
            if min(right - left, bottom - top) > max(size / 2, 8):
                zoom = 1 / max(round(size / FOLLOWED_PX), 1)
                for each, seen in _found(_NEARBY, grey[top:bottom, left:right], zoom):
                    if each == id_:
                        found[id_] = _refined(grey, seen + np.array([left, top]))
        if self._frames >= SEARCH_EVERY or not found:
            self._frames, searched = 0, find_markers(grey)
            ids = [id_ for id_, _ in searched]
            found = {id_: corners for id_, corners in searched if ids.count(id_) == 1} | found
        return found

"""A face through a run of frames."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from tracker.arrays import Bytes
from tracker.faces.anchors import Anchor
from tracker.faces.eyes import Face, refined
from tracker.faces.finder import NO_FACE, FaceError, Finder, Placed
from tracker.sources.ahead import ReadAhead
from tracker.sources.files import Picture

FRAMES_AHEAD = 4


class Sighting(NamedTuple):
    image: Bytes | None
    time_s: float | None
    face: Face | None
    problem: str = ""  # why there is no face


class Follower:
    """`place` may run a few frames ahead of `measure`, on another thread."""

    def __init__(self) -> None:
        self._finder, self._anchors = Finder(), [Anchor(0), Anchor(1)]

    def place(self, image: Bytes | None) -> Placed | str:
        try:
            return NO_FACE if image is None else self._finder.place(image)
        except FaceError as error:
            return str(error)

    def measure(self, picture: Picture, placed: Placed | str) -> Sighting:
        image, time_s, _ = picture
        if image is None or isinstance(placed, str):
            return Sighting(image, time_s, None, str(placed))
        face = refined(image, placed.outlines, placed.corners)
        corners = [
            anchor.follow(image, rough) if eye.visible else rough
            for anchor, eye, rough in zip(self._anchors, *face, strict=True)
        ]
        return Sighting(image, time_s, face._replace(corners=np.array(corners)))


def sightings(pictures: Iterable[Picture]) -> Iterator[Sighting]:
    follower = Follower()
    with contextlib.closing(ReadAhead(pictures, FRAMES_AHEAD)) as decoded:
        placed = ((picture, follower.place(picture.image)) for picture in decoded)
        with contextlib.closing(ReadAhead(placed, FRAMES_AHEAD)) as ahead:
            for picture, place in ahead:
                yield follower.measure(picture, place)

"""The face in each of a run of pictures."""

import collections
import contextlib
import os
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from tracker.core.arrays import Bytes
from tracker.faces.eyes import Face, Gauge, refined
from tracker.faces.finder import FaceError, Finder, Placed
from tracker.sources.ahead import ReadAhead
from tracker.sources.footage import Picture

FRAMES_AHEAD = 4
UNREADABLE = "it is damaged or unreadable"
_threads = threading.local()


class FaceFrame(NamedTuple):
    image: Bytes | None
    time_s: float | None
    face: Face | None
    problem: str = ""  # why there is no face


def placed(finder: Finder, image: Bytes | None) -> Placed | str:
    """Or the reason why not."""
    try:
        return UNREADABLE if image is None else finder.place(image)
    except FaceError as error:
        return str(error)


def measured(
    image: Bytes | None, time_s: float | None, place: Placed | str, gauge: Gauge | None = None
) -> FaceFrame:
    if image is None or isinstance(place, str):
        return FaceFrame(image, time_s, None, str(place))
    return FaceFrame(image, time_s, refined(image, place.outlines, place.corners, gauge))


def in_video(pictures: Iterable[Picture]) -> Iterator[FaceFrame]:
    """Decoding, the networks and refining each have a thread."""
    finder, gauge = Finder(), Gauge()
    with contextlib.closing(ReadAhead(pictures, FRAMES_AHEAD)) as decoded:
        found = ((image, time_s, placed(finder, image)) for image, time_s, _ in decoded)
        with contextlib.closing(ReadAhead(found, FRAMES_AHEAD)) as ahead:
            yield from (measured(*each, gauge) for each in ahead)


def in_still(image: Bytes | None, time_s: float | None = None) -> FaceFrame:
    finder = _threads.finder = getattr(_threads, "finder", None) or Finder()
    finder.forget()
    return measured(image, time_s, placed(finder, image))


def in_stills(pictures: Iterable[Picture]) -> Iterator[FaceFrame]:
    with ThreadPoolExecutor(cores := os.cpu_count() or 1) as threads:
        waiting = collections.deque[Future[FaceFrame]]()
        for image, time_s, _ in pictures:
            waiting.append(threads.submit(in_still, image, time_s))
            if len(waiting) > cores:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)

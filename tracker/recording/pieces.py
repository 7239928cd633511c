"""A recording of any length, a piece at a time."""

import collections
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from tracker.core.arrays import Mask, Records
from tracker.recording.collecting import collect
from tracker.recording.reader import Payload, RecordingFile
from tracker.recording.tables import Recording
from tracker.stream import topics

MESSAGES = 1_000_000  # in a piece: 24 minutes of two eyes at 100 fps
OVERLAP = 40_000  # samples that neighbours share, so that no event is cut in two
_PUPILS = topics.pupil_topic(0), topics.pupil_topic(1)
_SAMPLES = {*_PUPILS, *map(topics.pupil_3d_topic, (0, 1)), *topics.GAZE_EYES, topics.SIGHTING}
_STATE = topics.STATUS, topics.NOTIFY + topics.CALIBRATION_CHANGED

Amend = Callable[[Recording], Recording]  # such as a recalibration


def _trimmed(wide: Recording, from_ns: float, to_ns: float) -> Recording:
    def own(table: Records) -> Mask:
        return (table["capture_ns"] >= from_ns) & (table["capture_ns"] < to_ns)

    kept, (first_ns, last_ns) = own(wide.pupils), wide.span_ns
    return replace(
        wide,
        pupils=wide.pupils[kept],
        glints=wide.glints[kept],
        slips=wide.slips[kept],
        pupils_3d=wide.pupils_3d[own(wide.pupils_3d)],
        gaze=wide.gaze[own(wide.gaze)],
        span_ns=(
            int(from_ns if math.isfinite(from_ns) else min(first_ns, wide.start_ns) - 1),
            int(to_ns if math.isfinite(to_ns) else last_ns),
        ),
        around=wide,
    )


def in_pieces(
    payloads: Iterable[Payload], path: Path, amend: Amend | None = None
) -> Iterator[Recording]:
    """Each sample and message is in one. All count time from the first one's `start_ns`."""
    source = (each for each in payloads if not each[0].startswith(topics.VIDEO))
    recent, state = collections.deque[Payload](maxlen=OVERLAP), dict[str, Payload]()
    clocks_ns, from_ns, start_ns, following = dict[int, int](), -math.inf, None, list[Payload]()

    def fresh() -> Iterator[Payload]:
        for payload in itertools.chain(following, itertools.islice(source, MESSAGES)):
            if payload[0] in _SAMPLES:
                recent.append(payload)
            elif payload[0] in _STATE and (
                payload[0] != topics.STATUS or topics.parse(*payload[:2])
            ):
                state[payload[0]] = payload
            yield payload

    while True:
        wide = collect(itertools.chain([*state.values(), *recent], fresh()), path, clocks_ns)
        wide, following, to_ns = (
            amend(wide) if amend else wide,
            list(itertools.islice(source, 1)),
            math.inf,
        )
        if following and len(captures_ns := np.sort(wide.pupils["capture_ns"])):
            shared = sum(topic in _PUPILS for topic, *_ in recent)
            to_ns = max(captures_ns[-min(shared // 2 + 1, len(captures_ns))], from_ns)
        whole = from_ns == -math.inf and to_ns == math.inf
        piece = wide if whole else _trimmed(wide, from_ns, to_ns)
        start_ns = piece.start_ns = wide.start_ns if start_ns is None else start_ns
        from_ns = to_ns if to_ns < math.inf else from_ns
        del wide
        yield piece
        del piece
        if not following:
            return


def pieces_of(path: Path, amend: Amend | None = None) -> Iterator[Recording]:
    """Only the last says truly whether the file is finished, and how damaged."""
    file = RecordingFile(path)

    for piece in in_pieces(file.payloads(), path, amend):
        piece.about, piece.finished = file.about, file.finished
        piece.damaged_chunks = file.damaged_chunks
        yield piece
        del piece  # before the next is read

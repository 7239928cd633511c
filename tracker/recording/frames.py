"""A recording's video, a frame at a time in any order."""

import array
import bisect
import collections
import contextlib
from pathlib import Path

import simplejpeg
from zstandard import ZstdError

from tracker.recording.reader import RecordingFile
from tracker.recording.video import PACKED, unpacked
from tracker.stream.messages import Message, decode
from tracker.stream.topics import VIDEO

NEAR_NS = 100_000_000  # a frame from further off is not that moment's


class RecordedFrames:
    def __init__(self, path: Path) -> None:
        self._file = RecordingFile(path, (VIDEO,))
        # By topic, each chunk's first time and its place in the file.
        self._chunks: dict[str, tuple[array.array[int], array.array[int]]] = (
            collections.defaultdict(lambda: (array.array("q"), array.array("q")))
        )
        for topic, payload, _ in self._file.payloads():
            times_ns, places = self._chunks[topic]
            if not places or places[-1] != self._file.place:
                with contextlib.suppress(KeyError, TypeError, OverflowError):
                    times_ns.append((decode(payload) or {})["capture_ns"])
                    places.append(self._file.place)

    @property
    def topics(self) -> list[str]:
        return sorted(self._chunks)

    def nearest(self, topic: str, capture_ns: int) -> Message | None:
        """Its message, with the picture as a JPEG. None where there is no frame."""
        times_ns, places = self._chunks[topic]
        after = bisect.bisect(times_ns, capture_ns)
        payloads = (
            p
            for place in places[max(after - 1, 0) : after + 1]
            for p in self._file.payloads_at(place, topic)
        )
        with contextlib.suppress(KeyError, TypeError, ValueError, ZstdError):
            frame = min(
                filter(None, map(decode, payloads)), key=lambda m: abs(m["capture_ns"] - capture_ns)
            )
            if frame["format"] == PACKED:
                frame["data"] = simplejpeg.encode_jpeg(
                    unpacked(frame)[..., None], colorspace="GRAY"
                )
            return frame if abs(frame["capture_ns"] - capture_ns) < NEAR_NS else None
        return None

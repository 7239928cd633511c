"""One MCAP file, kept readable at every moment."""

import contextlib
import os
import time
from pathlib import Path
from typing import BinaryIO

from mcap.writer import IndexType, Writer

from tracker.core.clock import MILLISECOND, now_ns
from tracker.core.errors import InputError
from tracker.core.outputs import PRIVATE_FILE, file_stem, make_folder, unused_name
from tracker.core.version import VERSION
from tracker.recording import video
from tracker.recording.layout import ENCODING, FORMAT_VERSION, GAP, LIBRARY, OTHER, SUFFIX
from tracker.stream.messages import decode, pack
from tracker.stream.samples import Counter
from tracker.stream.topics import GAZE_EYES, VIDEO

SYNC_NS = 400 * MILLISECOND
MOST_CHANNELS = 1000  # any client can make up topics; the rest share a channel


def create(path: Path) -> BinaryIO:
    try:
        make_folder(path.parent)
        return open(path, "xb", opener=lambda name, flags: os.open(name, flags, PRIVATE_FILE))
    except OSError as error:
        raise InputError(f"cannot create {path}: {error.strerror}; choose another name") from None


def create_numbered(folder: Path, name: str) -> BinaryIO:
    """A new file directly in `folder`, whatever `name` a client has sent."""
    return create(unused_name(folder, file_stem(name) or time.strftime("%Y-%m-%d"), SUFFIX))


class RecordingWriter:
    """Any call raises OSError if the disk fails. What was synced before then stays readable."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self.path = file, Path(file.name)
        self.messages = self.missed = 0
        # MCAP's TypeScript reader, which Foxglove uses, finds messages only by their index.
        indexes = IndexType.CHUNK | IndexType.MESSAGE | IndexType.METADATA
        self._writer = Writer(file, index_types=indexes)
        self._channels: dict[str, int] = {}
        self._counter = Counter()
        self._wall_offset_ns = time.time_ns() - now_ns()
        self._writer.start(library=f"{LIBRARY} {VERSION}")
        about = {
            "format_version": FORMAT_VERSION,
            "gazed_version": VERSION,
            "wall_offset_ns": self._wall_offset_ns,
        }
        self._writer.add_metadata(LIBRARY, {key: str(value) for key, value in about.items()})
        self.sync()
        with contextlib.suppress(OSError):  # Windows cannot open a folder, and needs no such step
            folder = os.open(self.path.parent, os.O_RDONLY)
            os.fsync(folder)
            os.close(folder)

    def write(self, topic: str, payload: bytes, arrival_ns: int) -> None:
        if topic.startswith(("pupil.", "gaze.", VIDEO)) and (message := decode(payload)):
            self._count_gap(topic, message.get("stream_id"), message.get("seq"), arrival_ns)
            if topic.startswith(VIDEO) and isinstance(message.get("data"), bytes):
                payload = pack(video.packed(message))
            elif topic in GAZE_EYES and "stream_id" in message:
                message.pop("base_data", None)  # whole copies of pupils that are stored anyway
                payload = pack(message)
        self._add(topic, payload, arrival_ns)
        self.messages += 1

    def write_as_it_is(self, topic: str, payload: bytes, arrival_ns: int) -> None:
        """For a message that came by no socket, so that none can have been missed."""
        self._add(topic, payload, arrival_ns)

    def _count_gap(self, topic: str, stream_id: object, seq: object, arrival_ns: int) -> None:
        if not (isinstance(stream_id, int) and isinstance(seq, int)):
            return
        if count := self._counter.missed_before(topic, stream_id, seq):
            self.missed += 0 if topic.startswith(VIDEO) else count
            self._add(GAP, pack({"topic": GAP, "of": topic, "count": count}), arrival_ns)

    def _add(self, topic: str, payload: bytes, arrival_ns: int) -> None:
        if topic not in self._channels and len(self._channels) >= MOST_CHANNELS:
            topic = OTHER
        if topic not in self._channels:
            self._channels[topic] = self._writer.register_channel(topic, ENCODING, schema_id=0)
        when = arrival_ns + self._wall_offset_ns
        self._writer.add_message(self._channels[topic], when, payload, when)

    def sync(self) -> None:
        self._synced_ns = now_ns()
        self._writer.flush()
        os.fsync(self._file.fileno())

    def sync_if_due(self) -> None:
        if now_ns() - self._synced_ns >= SYNC_NS:
            self.sync()

    def finish(self) -> None:
        with self._file:
            self._writer.finish()
            self._file.flush()
            os.fsync(self._file.fileno())

    def abandon(self) -> None:
        with contextlib.suppress(OSError):
            self._file.close()

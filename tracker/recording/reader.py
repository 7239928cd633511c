"""A recording's messages, whether it was finished, cut short or damaged."""

import contextlib
import io
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from mcap.data_stream import ReadDataStream
from mcap.exceptions import EndOfFile, McapError
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, Footer, McapRecord, Metadata, Statistics
from mcap.records import Message as Record
from mcap.stream_reader import breakup_chunk
from zstandard import ZstdError

from tracker.core.errors import InputError
from tracker.recording.layout import FORMAT_VERSION, LIBRARY
from tracker.stream.messages import Message, decode

MAGIC = b"\x89MCAP0\r\n"
LARGEST_CHUNK_BYTES = 128 * 2**20
_PREFIX = struct.Struct("<BQ")
_READERS: dict[int, Any] = {
    Opcode.CHUNK: Chunk.read,
    Opcode.METADATA: Metadata.read,
    Opcode.STATISTICS: Statistics.read,
    Opcode.FOOTER: Footer.read,
}
_BROKEN = (McapError, EndOfFile, ZstdError, struct.error, ValueError, OverflowError, MemoryError)


Payload = tuple[str, bytes, int]  # an Entry that is still packed


class Entry(NamedTuple):
    topic: str
    message: Message
    arrival_ns: int  # on the recorder's host clock


class RecordingFile:
    """Iterate for its entries. `about`, `finished` and `damaged_chunks` fill in along the way."""

    def __init__(self, path: Path, prefixes: tuple[str, ...] = ("",)) -> None:
        self.path, self._prefixes = path, prefixes
        self.about: dict[str, str] = {}
        self.finished, self.damaged_chunks = False, 0
        self.place = 0  # of the chunk that is being read, for `payloads_at`
        self._topics: dict[int, str] = {}
        try:
            with path.open("rb") as file:
                start = file.read(len(MAGIC))
        except OSError as error:
            raise InputError(f"cannot open {path}: {error.strerror}; check the path") from None
        if not MAGIC.startswith(start):
            raise InputError(f"{path} is not a recording; give an .mcap file from `gazed record`")

    def __iter__(self) -> Iterator[Entry]:
        for topic, payload, arrival_ns in self.payloads():
            if message := decode(payload):
                yield Entry(topic, message, arrival_ns)

    def payloads(self) -> Iterator[Payload]:
        topics, offset_ns = self._topics, 0
        for record in self._records():
            if isinstance(record, Record):
                if record.channel_id in topics:
                    yield topics[record.channel_id], record.data, record.log_time - offset_ns
            elif isinstance(record, Channel):
                if not self.about:
                    raise InputError(f"{self.path} is an MCAP file, but gazed did not record it")
                offset_ns = int(self.about["wall_offset_ns"])
                if record.topic.startswith(self._prefixes):
                    topics[record.id] = record.topic
            elif isinstance(record, Metadata) and record.name == LIBRARY:
                self._take_about(record.metadata)

    def payloads_at(self, place: int, topic: str) -> list[bytes]:
        """Those of one chunk, in a file that has been read through once."""
        with self.path.open("rb") as file, contextlib.suppress(*_BROKEN):
            _, chunk = next(_outermost(file, place))
            records = (_opened(chunk) if isinstance(chunk, Chunk) else None) or []
            messages = (each for each in records if isinstance(each, Record))
            return [each.data for each in messages if self._topics.get(each.channel_id) == topic]
        return []

    def _take_about(self, about: dict[str, str]) -> None:
        if not about.get("wall_offset_ns", "").lstrip("-").isdecimal():
            return  # cut off, or damaged
        if about.get("format_version") != str(FORMAT_VERSION):
            raise InputError(
                f"{self.path} has format version {about.get('format_version')}, but this gazed "
                f"reads version {FORMAT_VERSION}; upgrade gazed"
            )
        self.about = about

    def _records(self) -> Iterator[McapRecord]:
        self.finished, self.damaged_chunks, seen = False, 0, 0
        with self.path.open("rb") as file:
            try:
                for place, record in _outermost(file, len(MAGIC)):
                    self.place = place
                    inside = _opened(record) if isinstance(record, Chunk) else [record]
                    # The last chunk of a file that was cut short may be only half there.
                    self.damaged_chunks += inside is None and bool(file.peek(1))
                    yield from inside or ()
                    seen += sum(isinstance(each, Record) for each in inside or ())
                    # A chunk whose very type is spoiled is passed over without a word.
                    if isinstance(record, Statistics) and record.message_count != seen:
                        self.damaged_chunks = self.damaged_chunks or 1
                    self.finished = isinstance(record, Footer)
            except _BROKEN:
                # Stopping before the end of the file is damage. At the end, it was only cut short.
                self.damaged_chunks += bool(file.read(1))


def _outermost(file: BinaryIO, place: int) -> Iterator[tuple[int, McapRecord]]:
    """Only the kinds that we use. Parsing the indexes would take a quarter of the time."""
    file.seek(place)
    while True:
        place = file.tell()
        kind, length = _PREFIX.unpack(file.read(_PREFIX.size))
        if length > LARGEST_CHUNK_BYTES or len(body := file.read(length)) < length:
            raise EndOfFile
        if kind == Opcode.FOOTER and file.read(len(MAGIC)) != MAGIC:
            raise EndOfFile
        if kind in _READERS:
            yield place, _READERS[kind](ReadDataStream(io.BytesIO(body)))
        if kind == Opcode.FOOTER:
            return


def _opened(chunk: Chunk) -> list[McapRecord] | None:
    with contextlib.suppress(*_BROKEN):
        if chunk.uncompressed_size <= LARGEST_CHUNK_BYTES:
            return breakup_chunk(chunk, validate_crc=True)
    return None

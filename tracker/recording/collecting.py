"""From messages, stored or live, to a Recording."""

import collections
import contextlib
from collections.abc import Iterable
from pathlib import Path

from tracker.recording.layout import GAP, TOPICS
from tracker.recording.reader import Entry, Payload, RecordingFile
from tracker.recording.samples import Samples
from tracker.recording.tables import Recording
from tracker.stream.messages import LONGEST_SUBJECT, NOTIFY, STATUS, decode


def collect(payloads: Iterable[Payload], path: Path) -> Recording:
    samples, status, subjects = Samples(), {}, dict[str, None]()
    annotations: list[Entry] = []
    events: list[Entry] = []
    missed: collections.Counter[str] = collections.Counter()
    for topic, payload, arrival_ns in payloads:
        if samples.take(topic, payload, arrival_ns) or not (
            message := decode(payload, lenient=True)
        ):
            continue
        with contextlib.suppress(KeyError, TypeError):  # it is another program's
            if topic == GAP:
                missed[message["of"]] += message["count"]
                continue
            if topic == STATUS and all(each["id"] in (0, 1) for each in message["eyes"]):
                subjects[str(message["subject"])[:LONGEST_SUBJECT]] = None
                status = message
                continue
            if topic == NOTIFY + "subject.changed":
                subjects[str(message["id"])[:LONGEST_SUBJECT]] = None
        (annotations if topic.startswith("annotation") else events).append(
            Entry(topic, message, arrival_ns)
        )
    named, offset_ns = [name for name in subjects if name], samples.offset_ns or 0
    return Recording(
        path, *samples.arrays(), annotations, events, status, named, dict(missed), offset_ns, {}
    )


def read_recording(path: str | Path) -> Recording:
    """Everything but the video. An unfinished or damaged file gives what it holds, and says so."""
    file = RecordingFile(Path(path), (*TOPICS, GAP, "other"))
    recording = collect(file.payloads(), file.path)
    recording.about, recording.finished = file.about, file.finished
    recording.damaged_chunks = file.damaged_chunks
    return recording

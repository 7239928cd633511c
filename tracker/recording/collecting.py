"""From messages, stored or live, to a Recording."""

import collections
import contextlib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from tracker.recording.layout import GAP, OTHER
from tracker.recording.reader import Entry, Payload, RecordingFile
from tracker.recording.samples import Samples
from tracker.recording.tables import Recording
from tracker.stream.messages import decode
from tracker.stream.schemas import Sighting, Status, SubjectChanged
from tracker.stream.topics import ANNOTATION, VIDEO, parse


def collect(
    payloads: Iterable[Payload], path: Path, clocks_ns: dict[int, int] | None = None
) -> Recording:
    """The pieces of one recording share `clocks_ns`, which begins empty."""
    samples, missed = Samples(), collections.Counter[str]()
    annotations: list[Entry] = []
    messages: list[Entry] = []
    sightings: list[Sighting] = []
    status, told, subjects = b"", Status("", []), dict[str, None]()
    first_ns = last_ns = 0
    for topic, payload, arrival_ns in payloads:
        first_ns, last_ns = first_ns or arrival_ns, arrival_ns
        if topic.startswith(VIDEO) or samples.take(known := parse(topic, payload), arrival_ns):
            continue
        if isinstance(known, Sighting):
            if not sightings or known.capture_ns > sightings[-1].capture_ns:
                sightings.append(known)
            continue
        if isinstance(known, Status) and (known.pid or not told.pid):
            status, told, subjects[known.subject] = payload, known, None
            continue
        if isinstance(known, SubjectChanged):
            subjects[known.id] = None
        if (message := decode(payload)) is None:
            continue
        if topic == GAP:
            with contextlib.suppress(KeyError, TypeError):  # it is another program's
                missed[message["of"]] += message["count"]
            continue
        topic = str(message.get("topic", topic)) if topic == OTHER else topic
        entry = Entry(topic, message, arrival_ns)
        (annotations if topic.startswith(ANNOTATION) else messages).append(entry)
    pupils, glints, slips, pupils_3d, gaze, offset_ns = samples.tables(
        {} if clocks_ns is None else clocks_ns
    )
    recording = Recording(
        path=path,
        pupils=pupils,
        glints=glints,
        slips=slips,
        pupils_3d=pupils_3d,
        gaze=gaze,
        annotations=annotations,
        messages=messages,
        status=decode(status) or {},
        rig=told,
        pictures=samples.pictures,
        subjects=[name for name in subjects if name],
        missed=dict(missed),
        sightings=sightings,
        clock_offset_ns=offset_ns,
        span_ns=(first_ns + offset_ns, last_ns + offset_ns),
    )
    return recording if told.speed == 1 else _in_its_own_time(recording)


def _in_its_own_time(recording: Recording) -> Recording:
    """A replay at another speed, with its clock slowed or hastened back to that of its files."""
    speed, offset_ns = recording.rig.speed, recording.clock_offset_ns
    for table in (recording.pupils, recording.pupils_3d, recording.gaze):
        table["capture_ns"] = table["capture_ns"] * speed
    for entries in (recording.annotations, recording.messages):
        entries[:] = [e._replace(arrival_ns=round(e.arrival_ns * speed)) for e in entries]
    first_ns, last_ns = (round(each * speed) for each in recording.span_ns)
    return replace(recording, clock_offset_ns=round(offset_ns * speed), span_ns=(first_ns, last_ns))


def read_recording(path: str | Path) -> Recording:
    """Everything but the video. An unfinished or damaged file gives what it holds, and says so."""
    file = RecordingFile(Path(path))
    recording = collect(file.payloads(), file.path)
    recording.about, recording.finished = file.about, file.finished
    recording.damaged_chunks = file.damaged_chunks
    return recording

"""Relaying samples and annotations to Lab Streaming Layer, with their own times."""

import json
import math
import socket
import threading
from collections.abc import Iterator
from typing import Any

from tracker.core.clock import SECOND, now_ns
from tracker.core.errors import InputError
from tracker.core.eyes import EYES
from tracker.recording.tables import number
from tracker.stream.client import Client
from tracker.stream.samples import GazeSample, PupilSample
from tracker.stream.topics import ANNOTATION

# A sample's field, and its LSL type and unit.
PUPIL_CHANNELS = (
    ("x", "PupilX", "pixels"),
    ("y", "PupilY", "pixels"),
    ("major", "Diameter", "pixels"),
    ("confidence", "Confidence", "normalized"),
)
GAZE_CHANNELS = (
    ("x_deg", "Azimuth", "degrees"),
    ("y_deg", "Elevation", "degrees"),
    ("screen_x", "ScreenX", "normalized"),
    ("screen_y", "ScreenY", "normalized"),
    ("diameter_mm", "Diameter", "mm"),
)
MARKER_CHANNELS = (("label", "Marker", ""), ("fields", "Marker", "json"))


def _outlet(pylsl: Any, name: str, port: int) -> Any:
    kinds = (*PUPIL_CHANNELS, *GAZE_CHANNELS) if name in EYES else MARKER_CHANNELS
    kind, form = ("Gaze", "double64") if name in EYES else ("Markers", "string")
    # The same id after a restart lets inlets carry on.
    source_id = f"gazed-{socket.gethostname()}-{port}-{name}"
    rate = pylsl.IRREGULAR_RATE  # frames can be dropped, so nobody should smooth the times
    info = pylsl.StreamInfo(f"gazed {name}", kind, len(kinds), rate, form, source_id)
    channels = info.desc().append_child("channels")
    for about in kinds:
        channel = channels.append_child("channel")
        for key, value in zip(("label", "type", "unit"), about, strict=True):
            channel.append_child_value(key, value)
        if name in EYES:
            channel.append_child_value("eye", name)
    return pylsl.StreamOutlet(info)


def _frames(client: Client) -> Iterator[tuple[PupilSample, GazeSample | None]]:
    """Each pupil with its gaze, which follows it at once if it has millimetres."""
    waiting: dict[int, PupilSample] = {}
    for sample in client.samples():
        pupil = waiting.pop(sample.eye, None)
        if isinstance(sample, GazeSample):
            if pupil:
                yield pupil, sample if sample.capture_ns == pupil.capture_ns else None
            continue
        if pupil:
            yield pupil, None
        if math.isnan(sample.diameter_mm):
            yield sample, None
        else:
            waiting[sample.eye] = sample


def _relay_markers(pylsl: Any, outlet: Any, port: int) -> None:
    with Client(port, timeout=None, clock=pylsl.local_clock) as client:
        for mark in client.messages(ANNOTATION):
            stamp, label = number(mark.pop("timestamp", None)), str(mark.pop("label", ""))
            fields = json.dumps(mark, default=repr, skipkeys=True)
            outlet.push_sample(
                [label, fields], 0.0 if stamp is None else stamp - client.clock_offset()
            )


def relay(client: Client) -> None:
    """A stream for each eye and one of markers, for ever. The daemon must be on this machine."""
    try:
        import pylsl
    except (ImportError, RuntimeError):
        raise InputError(
            "pylsl or its library is missing; add it with pip install '.[lsl]'"
        ) from None
    outlets = {e["id"]: _outlet(pylsl, EYES[e["id"]], client.port) for e in client.status()["eyes"]}
    markers = pylsl, _outlet(pylsl, "markers", client.port), client.port
    threading.Thread(target=_relay_markers, args=markers, daemon=True).start()
    client.timeout = float("inf")
    for pupil, gaze in _frames(client):
        if pupil.eye not in outlets:
            outlets[pupil.eye] = _outlet(pylsl, EYES[pupil.eye], client.port)
        values = [getattr(pupil, name) for name, *_ in PUPIL_CHANNELS]
        values += [getattr(gaze, name, math.nan) for name, *_ in GAZE_CHANNELS]
        captured = pylsl.local_clock() - (now_ns() - pupil.capture_ns) / SECOND
        outlets[pupil.eye].push_sample(values, captured)

"""Relaying pupils to Lab Streaming Layer, with their capture times."""

import socket
from typing import Any

from tracker.core.clock import SECOND, now_ns
from tracker.core.errors import InputError
from tracker.core.eyes import EYES
from tracker.stream.client import Client

# A sample's field, and its LSL type and unit.
CHANNELS = (
    ("x", "PupilX", "pixels"),
    ("y", "PupilY", "pixels"),
    ("major", "Diameter", "pixels"),
    ("confidence", "Confidence", "normalized"),
)


def _outlet(pylsl: Any, eye: int, port: int) -> Any:
    side = EYES[eye]
    # The same id after a restart lets inlets carry on.
    source_id = f"gazed-{socket.gethostname()}-{port}-{side}"
    rate = pylsl.IRREGULAR_RATE  # frames can be dropped, so nobody should smooth the times
    info = pylsl.StreamInfo(f"gazed {side}", "Gaze", len(CHANNELS), rate, "double64", source_id)
    channels = info.desc().append_child("channels")
    for name, kind, unit in CHANNELS:
        channel = channels.append_child("channel")
        for key, value in {"label": name, "eye": side, "type": kind, "unit": unit}.items():
            channel.append_child_value(key, value)
    return pylsl.StreamOutlet(info)


def relay(client: Client) -> None:
    """A stream for each eye, for ever. The daemon must be on this machine."""
    try:
        import pylsl
    except (ImportError, RuntimeError):
        raise InputError(
            "pylsl or its library is missing; add it with pip install '.[lsl]'"
        ) from None
    outlets = {eye["id"]: _outlet(pylsl, eye["id"], client.port) for eye in client.status()["eyes"]}
    client.timeout = float("inf")
    for sample in client.pupils():
        if sample.eye not in outlets:
            outlets[sample.eye] = _outlet(pylsl, sample.eye, client.port)
        captured = pylsl.local_clock() - (now_ns() - sample.capture_ns) / SECOND
        outlets[sample.eye].push_sample([getattr(sample, name) for name, *_ in CHANNELS], captured)

"""Run by test_integration.py where loopback is the only network."""

import itertools
import json
import socket
import subprocess
import sys
import tempfile

import pylsl

from tests.running import GAZED, Daemon
from tracker import Client
from tracker.core.clock import SECOND, now_ns

assert [name for _, name in socket.if_nameindex() if name.startswith(("lo", "e", "w"))] == ["lo"]
Daemon.recordings = tempfile.gettempdir()
daemon = Daemon("--source", sys.argv[1], "--loop")
relay = subprocess.Popen([*GAZED, "lsl", f"--port={daemon.port}"])
try:
    (stream,) = pylsl.resolve_byprop("type", "Gaze", timeout=15)
    inlet = pylsl.StreamInlet(stream)
    inlet.open_stream(5)
    labels = inlet.info().get_channel_labels()
    assert inlet.info().get_channel_types()[:4] == ["PupilX", "PupilY", "Diameter", "Confidence"]
    markers = pylsl.StreamInlet(*pylsl.resolve_byprop("type", "Markers", timeout=15))
    markers.open_stream(5)
    with Client(daemon.port, clock=pylsl.local_clock) as client:
        live = {s.x_deg: s for s in itertools.islice(client.gaze(), 150) if s.valid}
        client.annotate("go", at=(marked := pylsl.local_clock() - 1), trial=3)
    (label, fields), stamp = markers.pull_sample(10)
    assert (label, json.loads(fields)["trial"], abs(stamp - marked) < 0.02) == ("go", 3, True)
    offset_s = pylsl.local_clock() - now_ns() / SECOND
    errors_s = []
    for values, stamp in zip(*inlet.pull_chunk(1, 2000), strict=True):
        if sample := live.get((row := dict(zip(labels, values, strict=True)))["x_deg"]):
            assert row["diameter_mm"] == sample.diameter_mm
            errors_s.append(abs(stamp - offset_s - sample.capture_ns / SECOND))
    assert len(errors_s) > 30
    assert sorted(errors_s)[len(errors_s) // 2] < 0.0002
    print("lsl: all is well")
finally:
    relay.kill()
    daemon.kill()

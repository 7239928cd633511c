"""Run by test_integration.py where loopback is the only network."""

import itertools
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
    assert inlet.info().get_channel_types() == ["PupilX", "PupilY", "Diameter", "Confidence"]
    with Client(daemon.port) as client:
        live = {s.x: s.capture_ns for s in itertools.islice(client.pupils(), 100) if s.valid}
    offset_s = pylsl.local_clock() - now_ns() / SECOND
    errors_s = [
        abs(stamp - offset_s - live[values[0]] / SECOND)
        for values, stamp in zip(*inlet.pull_chunk(1, 200), strict=True)
        if values[0] in live
    ]
    assert len(errors_s) > 30
    assert sorted(errors_s)[len(errors_s) // 2] < 0.0002
    print("lsl: all is well")
finally:
    relay.kill()
    daemon.kill()

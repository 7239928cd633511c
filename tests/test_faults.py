"""Seeded fuzzing of the parsers, input past its limits, and helpers that die."""

import contextlib
import copy
import io
import itertools
import json
import math
import os
import queue
import random
import resource
import struct
import sys
import time
import zlib

import msgpack
import numpy as np
import psutil
import pytest

from benchmarks.synthetic_recording import write_recording
from calibration.eyeball import Eyeball
from calibration.model import EyeModel
from calibration.stored import Calibration
from firmware_config.rig import RigError
from firmware_config.rig_file import PROFILES, load_rig
from tests.running import assert_refused, eventually, gazed
from tracker import Client, InputError, read_recording
from tracker.detection.patterns import PatternSet
from tracker.exams.registry import examination
from tracker.exams.runner import of_file
from tracker.exports.export import export
from tracker.recording import calibrations
from tracker.recording.reader import RecordingFile
from tracker.recording.writer import RecordingWriter, create
from tracker.reports.tally import EyeTally
from tracker.sources.cameras import optitrack
from tracker.sources.cameras.device import Shot
from tracker.sources.cameras.mjpeg import MjpegDevice

ODD = [
    None,
    True,
    -1,
    0,
    1,
    7,
    2**63,
    0.5,
    -1e300,
    math.nan,
    math.inf,
    "",
    "x" * 999,
    [],
    [0] * 4,
    [[]],
    {},
    {"a": 1},
]
MODEL = EyeModel(Eyeball(0.0, 0.0, 50.0, 900.0, 319.5, 239.5), 0.01, 0.01, np.eye(3))
CALIBRATION = Calibration("", {0: MODEL}).to_dict()


def mutated(value, rng):
    """With one part, at any depth, replaced or removed."""
    if not value or not isinstance(value, dict | list) or rng.random() < 0.1:
        return rng.choice(ODD)
    value, key = (
        copy.copy(value),
        rng.choice(list(value) if isinstance(value, dict) else range(len(value))),
    )
    value[key] = mutated(value[key], rng)
    if rng.random() < 0.1:
        del value[key]
    return value


def spoiled(data, rng):
    at = rng.randrange(len(data))
    return (
        data[:at]
        + rng.choice([b"", b"\n", b"-", b"9" * 30, rng.randbytes(3)])
        + data[at + rng.randrange(9) :]
    )


def test_no_request_or_notification_stops_the_daemon(start, video):
    daemon, rng = start("--source", video, "--source", video, "--loop"), random.Random(0)
    requests = {
        "subject.set": {"id": "a"},
        "screen.set": {"width_mm": 500, "height_mm": 300, "distance_mm": 600},
        "calibration.set": {"calibration": CALIBRATION},
        "frame.get": {"eye": 0},
        "region.set": {"eye": 1, "region": [10, 10, 500, 400]},
        "camera.set": {"eye": 0, "gain": 1},
        "illuminator.set": {"dark": 1},
        "patterns.set": {"set": PatternSet.generated().to_dict()},
        "patterns.add": {"x": 320, "y": 240, "diameter": 90, "bright": False},
        "patterns.protect": {"id": 1, "protected": True},
        "patterns.remove": {"id": 3},
    }
    target = {"x_deg": 1, "y_deg": 1, "covered": 0, "seconds": 1, "format": "gray", "rec_path": ""}
    topics = "target", "notify.frame_publishing.set_format", "notify.recording.started"
    with Client(daemon.port, timeout=20) as client:
        next(client.pupils())
        for name, fields in reversed(requests.items()):  # a new subject would refuse calibrations
            for _ in range(250):
                reply = client.ask(
                    [f"request.{name}".encode(), msgpack.packb(mutated(fields, rng))]
                )
                assert msgpack.unpackb(reply).keys() in ({"result"}, {"error"})
        for topic in topics * 100:
            client.ask([topic.encode(), msgpack.packb(mutated(target, rng))])
        time.sleep(1)
        assert len(list(itertools.islice(client.pupils(), 50))) == 50
    assert daemon.process.poll() is None


def test_spoiled_mjpeg_gives_frames_or_a_lost_camera():
    part = b"--b\r\nContent-Type: image/jpeg\r\n%s\r\n\xff\xd8pixels\xff\xd9\r\n"
    whole, rng = (part % b"Content-Length: 10\r\n" + part % b"") * 3, random.Random(0)
    for _ in range(3000):
        device = object.__new__(MjpegDevice)
        device._stamped = Shot
        device._stream, device._boundary = io.BytesIO(spoiled(whole, rng)), b"--b"
        with pytest.raises(OSError):
            for _ in range(99):
                assert isinstance(device.grab().picture, bytes)


def test_a_spoiled_bridge_stream_gives_whole_frames_and_then_an_error():
    header = optitrack.HEADER.pack(optitrack.MAGIC, optitrack.FRAME, 1, 4, 2, 0, 8)
    rng = random.Random(0)
    for _ in range(3000):
        device = object.__new__(optitrack.BridgeDevice)
        device._size, device._packets, device._exposures = (4, 2), queue.Queue(), queue.Queue()
        device._read(io.BytesIO(spoiled((header + bytes(8)) * 3, rng)))
        with pytest.raises(OSError):
            for _ in range(9):
                assert np.shape(device.grab().picture) in ((), (2, 4))


def test_a_spoiled_stored_file_loads_or_is_refused_by_name(tmp_path):
    rng, path, refused = random.Random(0), tmp_path / "file", 0
    trace = "t_s,left_x,right_x\n" + "".join(f"{i / 100},{i % 9},{i % 7}\n" for i in range(20))
    for load, whole in (
        (load_rig, PROFILES["two-uvc"].read_bytes()),
        (calibrations.load, json.dumps(CALIBRATION).encode()),
        (lambda path: of_file(examination("palsy"), path), trace.encode()),
    ):
        for _ in range(500):
            path.write_bytes(spoiled(whole, rng))
            try:
                load(path)
            except (InputError, RigError) as error:
                refused += 1
                assert str(path) in str(error)
    assert refused > 500


def test_other_programs_messages_cannot_spoil_a_recording(tmp_path):
    entries = list(RecordingFile(write_recording(tmp_path / "clean.mcap", 30, with_gaze=True)))
    blink = {
        "label": "blink",
        "ongoing": False,
        "timestamp": 1.0,
        "duration_s": 0.1,
        "confidence": 1,
    }
    foreign = {entry.topic: entry.message for entry in entries} | {
        "status": {"subject": "a", "eyes": [{"id": 0, "roll_deg": 0}], "screen": None},
        "blinks": blink,
        "annotation": {"label": "a", "timestamp": 100.1, "duration": 0},
        "target": {"x_deg": 0, "y_deg": 0, "timestamp": 100.1},
        "notify.subject.calibration": {"calibration": CALIBRATION},
    }
    rng = random.Random(0)
    for index, (topic, message) in enumerate(list(foreign.items()) * 12):
        writer = RecordingWriter(create(path := tmp_path / f"{index}.mcap"))
        for entry in [*entries, (topic, mutated(message, rng), entries[-1].arrival_ns)]:
            writer.write(entry[0], msgpack.packb(entry[1]), entry[2])
        writer.finish()
        recording = read_recording(path)
        assert len(recording.pupils) == 60
        for form in ("csv", "bids"):
            export([recording], form, tmp_path / f"{index}-{form}", "a")
        EyeTally(0).add(recording)
        of_file(examination("palsy"), path)


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))


def test_oversized_files_are_refused_within_a_memory_cap(tmp_path):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 30_000, 30_000, 8, 2, 0, 0, 0))
    (image := tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b""))
    with (huge := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2**32)
    out = "--out", tmp_path / "out.csv"
    for arguments, cause in (
        (("track", image, *out), "megapixels"),
        (("strabismus", image), "megapixels"),
        (("events", huge, *out), "MiB"),
        (("run", "--rig", huge), "at most"),
        (("export", huge, "--format=csv", *out), "MiB"),
    ):
        assert_refused(gazed(*arguments, preexec_fn=capped, timeout=30), cause)


def test_a_killed_event_finder_is_replaced_while_the_samples_flow(start):
    daemon = start("--source", "sim", "--fps", 50)
    with Client(daemon.port) as client:
        finder = daemon.event_finder(client)
        gaze = client.gaze(0, silence_s=60)
        next(gaze)
        finder.kill()
        assert not any(sample.missed for sample in itertools.islice(gaze, 150))
        assert next(client.messages("saccades", silence_s=60))["amplitude_deg"] > 0


STEPPED = """
import os, time
true_ns = time.time_ns
time.time_ns = lambda: true_ns() + 10**9 * int(open(os.environ["CLOCK_STEP"]).read())
time.time = lambda: time.time_ns() / 1e9
"""


def test_stepping_the_wall_clock_disturbs_no_sample(start, video, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(STEPPED)
    (step := tmp_path / "step").write_text("0")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("CLOCK_STEP", str(step))
    daemon = start("--source", video, "--loop", "--recordings", tmp_path)
    with Client(daemon.port, timeout=20) as client:
        assert client.command("R a") == "OK"
        samples, stream = [], client.pupils()
        for offset in ("3600", "-3600"):
            (draft := tmp_path / "draft").write_text(offset)
            draft.replace(step)
            samples += itertools.islice(stream, 100)
        client.command("r")
        eventually(lambda: not client.status()["recording"])
    stored = [
        entry.arrival_ns / 1e9 for entry in RecordingFile(tmp_path / "a-000.mcap", ("pupil",))
    ]
    for times in (stored, [sample.timestamp for sample in samples]):
        assert 0 <= np.diff(times).min() <= np.diff(times).max() < 5


def test_gaze_comes_though_other_programs_take_every_core(start):
    daemon = start("--source", "sim", "--fps", 30)
    with Client(daemon.port) as client, contextlib.ExitStack() as stack:
        next(client.gaze(silence_s=60))
        cores = sorted(os.sched_getaffinity(0))[:1]
        for process in psutil.Process(daemon.process.pid).children():
            if os.sched_getscheduler(process.pid) == os.SCHED_IDLE:
                process.cpu_affinity(cores)
        hog = stack.enter_context(psutil.Popen([sys.executable, "-c", "while True: pass"]))
        stack.callback(hog.kill)
        hog.cpu_affinity(cores)
        client.request("subject.set", id="next")
        assert next(client.gaze(silence_s=60)).seq > 0

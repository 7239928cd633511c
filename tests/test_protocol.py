import itertools
import time

import cv2
import msgpack
import numpy as np
import psutil
import pytest
import zmq
from pupil_labs.pupil_core_network_client import Device

from tests.running import eventually
from tracker import Client, __version__
from tracker.stream.budget import QUEUED_BYTES


class KeepingContext(zmq.Context):
    """Holds on to its sockets, so that all are closed with it."""

    kept = ()

    def socket(self, kind):
        self.kept = (*self.kept, super().socket(kind))
        return self.kept[-1]


@pytest.fixture
def context():
    context = KeepingContext()
    context.linger, context.rcvtimeo = 0, 10_000
    yield context
    context.destroy()


def asker(context, port):
    socket = context.socket(zmq.REQ)
    socket.connect(f"tcp://127.0.0.1:{port}")

    def ask(*parts):
        socket.send_multipart(parts)
        return socket.recv()

    return ask


def subscriber(context, ask, *prefixes):
    socket = context.socket(zmq.SUB)
    socket.connect(f"tcp://127.0.0.1:{int(ask(b'SUB_PORT'))}")
    for prefix in prefixes:
        socket.subscribe(prefix)
    return socket


def set_format(ask, form):
    ask(b"notify.frame_publishing.set_format", msgpack.packb({"format": form}))


@pytest.fixture
def ask(context, daemon):
    return asker(context, daemon.port)


def test_pupil_labs_own_client_works(daemon):
    device = Device("127.0.0.1", daemon.port)
    assert device.request_version() == __version__
    with device.subscribe(("pupil.0", "annotation")) as stream:
        arriving = iter(lambda: stream.recv_new_message(timeout_ms=5000), None)
        pupil = next(message.payload for message in arriving if message.payload["confidence"] > 0.6)
        device.send_annotation("stimulus")
        annotation = next(m.payload for m in arriving if m.topic.startswith("annotation"))
    assert annotation["label"] == "stimulus"
    assert 0 < device.request_current_pupil_time() - pupil["timestamp"] < 5
    (x, y), (minor, major) = pupil["ellipse"]["center"], pupil["ellipse"]["axes"]
    assert pupil["norm_pos"] == pytest.approx([x / 640, 1 - y / 480])
    assert minor <= major == pupil["diameter"]
    assert (pupil["topic"], pupil["id"]) == ("pupil.0.2d", 0)
    assert "2d" in pupil["method"]
    device.disconnect()


def test_a_closed_eye_keeps_pupils_types_and_leaves_ours_nil(daemon):
    with Client(daemon.port) as client:
        closed = next(message for message in client.messages("pupil.") if not message["valid"])
    assert closed["ellipse"] == {"center": [0.0, 0.0], "axes": [0.0, 0.0], "angle": 0.0}
    assert (closed["confidence"], closed["diameter"], closed["norm_pos"]) == (0, 0, [0, 0])
    assert closed["glints"] is closed["bright"] is None


def test_setting_the_time_moves_only_the_timestamp(daemon, ask):
    assert ask(b"T -1000.5") == b"Timesync successful."
    assert -1000.5 < float(ask(b"t")) < -999
    with Client(daemon.port) as client:
        sample = next(sample for sample in client.pupils() if sample.timestamp < 0)
    assert -1001 < sample.timestamp < -995
    assert 0 < sample.latency_ms < 5000


@pytest.mark.parametrize("value", ["abc", "", "nan", "inf"])
def test_a_bad_time_is_refused(ask, value):
    assert ask(f"T {value}".encode()).decode() == f"'{value}' cannot be converted to float."


def test_every_request_gets_a_reply(ask):
    rng = np.random.default_rng(0)
    assert ask(b"") == ask(b"\xff\xfe") == ask(b"Cx") == b"Unknown command."
    assert ask(b"topic", b"\xc1").startswith(b"Refused")
    assert ask(b"topic", msgpack.packb({"big": bytes(2**20)})).startswith(b"Refused")
    assert ask(b"topic", b"\x91" * 100_000).startswith(b"Refused")
    names = ["status", "nonsense", *(f"patterns.{n}" for n in ("get", "set", "add", "protect"))]
    values = [None, True, -1, 0, 2**63, 1e300, float("nan"), 30, "x", b"x", [], {}, [[1]]]
    for _ in range(300):
        assert ask(*(rng.bytes(rng.integers(12)) for _ in range(rng.integers(1, 4))))
        keys = rng.choice(["eye", "id", "x", "y", "diameter", "set", "bright", "format"], 3)
        payload = msgpack.packb({str(key): values[rng.integers(len(values))] for key in keys})
        reply = msgpack.unpackb(ask(f"request.{rng.choice(names)}".encode(), payload))
        assert ("error" in reply) != ("result" in reply)
        assert ask(b"notify.frame_publishing.set_format", payload) == b"Message forwarded."
    assert ask(b"v").decode() == __version__


def test_commands_become_notifications(context, ask):
    heard = subscriber(context, ask, "notify.recording.should", "notify.calibration", "pupil.0")
    heard.recv_multipart()
    assert [ask(command) for command in (b"R trial 1", b"r", b"C", b"c")] == [b"OK"] * 4
    arriving = (msgpack.unpackb(parts[1]) for parts in iter(heard.recv_multipart, None))
    notes = {m["subject"]: m for m in itertools.islice((m for m in arriving if "subject" in m), 6)}
    assert notes["recording.should_start"]["session_name"] == "trial 1"
    assert {"recording.should_stop", "calibration.should_stop", "calibration.failed"} < set(notes)


def test_a_burst_from_a_client_reaches_subscribers_whole(context, ask):
    heard, out = subscriber(context, ask, "marker"), context.socket(zmq.XPUB)
    out.sndhwm = 0
    out.connect(f"tcp://127.0.0.1:{int(ask(b'PUB_PORT'))}")
    while out.recv() != b"\x01marker":
        pass
    for index in range(3000):
        out.send_multipart([b"marker", msgpack.packb({"index": index})])
    assert [msgpack.unpackb(heard.recv_multipart()[1])["index"] for _ in range(3000)] == [
        *range(3000)
    ]


def test_frames_are_encoded_only_for_a_subscriber(start, video, context, film):
    daemon = start("--source", video, "--source", video, "--loop")
    ask = asker(context, daemon.port)
    with Client(daemon.port) as client:

        def sent():
            return [eye["previews_sent"] for eye in client.status()["eyes"]]

        list(itertools.islice(client.pupils(), 20))
        assert sent() == [0, 0]
        frames = client.messages("frame.eye.1")
        for form, read in {
            "jpeg": lambda data: cv2.imdecode(data, cv2.IMREAD_GRAYSCALE),
            "gray": lambda data: data.reshape(480, 640),
            "bgr": lambda data: data.reshape(480, 640, 3)[..., 1],
        }.items():
            set_format(ask, form)
            frame = next(frame for frame in frames if frame["format"] == form)
            image = read(np.frombuffer(frame["data"], np.uint8))
            assert cv2.absdiff(image, film[frame["index"] % 300][0]).mean() < 4
        frames.close()
        eventually(lambda: sent() == (time.sleep(0.2) or sent()))
        assert sent()[0] == 0


def test_a_stalled_video_subscriber_costs_the_others_nothing(start, video, context):
    daemon = start("--source", video, "--loop")
    ask, process = asker(context, daemon.port), psutil.Process(daemon.process.pid)
    set_format(ask, "bgr")
    context.rcvhwm = 2
    stalled = subscriber(context, ask, "frame.", "pupil.")
    before, peak = process.memory_info().rss, 0
    with Client(daemon.port) as client:
        for sample in itertools.islice(client.pupils(), 500):
            assert sample.missed == 0
            peak = max(peak, process.memory_info().rss)
        assert peak - before < 1.3 * QUEUED_BYTES
        # Its queue has been freed, so others get video again.
        eventually(lambda: client.status()["preview_queued_bytes"] < QUEUED_BYTES / 4)
        newest = next(client.messages("frame."))["index"]
    arriving = (msgpack.unpackb(parts[1]) for parts in iter(stalled.recv_multipart, None))
    assert any(message.get("frame_id", 0) > newest for message in arriving)

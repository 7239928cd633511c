"""Other people's clients, Lab Streaming Layer, and other machines."""

import shutil
import subprocess
import sys
import time

import msgpack
import pytest
import zmq
from pupil_labs.pupil_core_network_client import Device

from tests.running import assert_refused, eventually, gazed
from tracker import Client, DaemonUnreachableError, read_recording

# All of 127.0.0.0/8 is this machine, so these stand in for a network.
PUBLIC, FRIEND, STRANGER = "127.0.0.2", "127.0.0.3", "127.0.0.4"


def labels(path):
    recording = eventually(lambda: (read := read_recording(path)).finished and read)
    return [entry.message["label"] for entry in recording.annotations]


def test_pupil_labs_client_records_and_annotates_by_both_routes(start, video, tmp_path):
    device = Device("127.0.0.1", start("--source", video, "--loop", "--recordings", tmp_path).port)
    assert device.request_recording_start("study") == "OK"
    device.send_annotation("asked")
    with device.high_frequency_message_sending():
        time.sleep(0.3)
        device.send_annotation("published")
        time.sleep(0.1)
    device.request_recording_stop()
    device.disconnect()
    assert labels(tmp_path / "study-000.mcap") == ["asked", "published"]


PYPLR_SESSION = """
import os, sys, time
from pyplr.pupil import PupilCore

core = PupilCore(request_port=sys.argv[1])
core.command("T 0.0")
core.command("R light")
core.notify({"subject": "frame_publishing.set_format", "format": "bgr"})
assert 0 < core.pupil_grabber("pupil.0.2d", 0.5).result()[-1]["timestamp"] < 20
frame, _ = core.get_next_camera_frame(core.subscribe_to_topic("frame.eye.0"), "frame.eye.0")
assert frame.shape == (480, 640, 3)
core.send_annotation(core.new_annotation("LIGHT_ON"))
time.sleep(0.1)
core.command("r")
os._exit(0)  # its sockets linger for ever
"""


def test_pyplr_records_grabs_and_reads_frames(start, video, tmp_path):
    pytest.importorskip("pyplr.pupil")
    port = start("--source", video, "--loop", "--recordings", tmp_path).port
    subprocess.run([sys.executable, "-c", PYPLR_SESSION, str(port)], check=True, timeout=30)
    assert labels(tmp_path / "light-000.mcap") == ["LIGHT_ON"]


@pytest.mark.skipif(
    not (shutil.which("unshare") and shutil.which("ip"))
    or subprocess.run(["unshare", "-rn", "true"]).returncode,
    reason="needs a network namespace, to keep LSL's broadcasts in",
)
def test_lsl_carries_capture_times(video):
    script = f"ip link set lo up && exec '{sys.executable}' -m tests.in_lsl_namespace '{video}'"
    result = subprocess.run(["unshare", "-rn", "sh", "-c", script], capture_output=True, text=True)
    assert "lsl: all is well" in result.stdout, result.stderr


def can(daemon, source, keys=None):
    """Whether a client at `source` can command, read and publish, knowing all three ports."""
    with Client(daemon.port) as local, zmq.Context() as context:
        context.linger = 0
        if keys:
            context.curve_publickey, context.curve_secretkey, context.curve_serverkey = keys
        ports = daemon.port, local.command("SUB_PORT"), local.command("PUB_PORT")
        asker, reader, writer = sockets = [
            context.socket(k) for k in (zmq.DEALER, zmq.SUB, zmq.XPUB)
        ]
        for socket, port in zip(sockets, ports, strict=True):
            socket.connect(f"tcp://{source}:0;{PUBLIC}:{port}")
        reader.subscribe("pupil.")
        asker.send_multipart([b"", b"v"])
        heard = local.raw("annotation", "pupil.")
        next(heard)
        topics = set()
        for _ in range(150):
            writer.send_multipart([b"annotation", msgpack.packb({})])
            topics.add(next(heard)[0])
        abilities = bool(asker.poll(0)), bool(reader.poll(0)), b"annotation" in topics
        heard.close()
        context.destroy()
    return abilities


def test_only_allowed_addresses_get_in(start, video):
    daemon = start("--source", video, "--loop", "--listen", PUBLIC, "--allow", FRIEND)
    assert can(daemon, FRIEND) == (True,) * 3
    assert can(daemon, STRANGER) == (False,) * 3
    daemon.stop()


def test_only_key_holders_get_in(start, video, tmp_path):
    from tracker.stream.access import read_keys

    gazed("keys", tmp_path / "keys")
    assert_refused(gazed("keys", tmp_path / "keys"), "new folder")
    assert not (tmp_path / "keys/client/client.key_secret").stat().st_mode & 0o077
    assert not list((tmp_path / "keys/client").glob("server.key_secret"))
    daemon = start("--source", video, "--loop", "--listen", PUBLIC, "--keys", tmp_path / "keys")
    ours = read_keys(tmp_path / "keys", "client")
    assert can(daemon, FRIEND, ours) == (True,) * 3
    assert (
        can(daemon, FRIEND) == can(daemon, FRIEND, (*zmq.curve_keypair(), ours[2])) == (False,) * 3
    )
    with Client(daemon.port, PUBLIC, keys=tmp_path / "keys/client") as client:
        assert next(client.pupils()).eye == 0
    with Client(daemon.port, PUBLIC, timeout=0.3) as client, pytest.raises(DaemonUnreachableError):
        client.status()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--listen", PUBLIC), "--keys"),
        (("--listen", PUBLIC, "--allow", "lab-pc"), "lab-pc"),
        (("--listen", PUBLIC, "--keys", "nowhere"), "gazed keys"),
        (("--allow", FRIEND), "--listen"),
    ],
)
def test_it_never_listens_unguarded(arguments, words):
    assert_refused(gazed("run", "--source", "sim", "--port", 0, *arguments), words)

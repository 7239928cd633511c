import itertools
import math
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tracker import Client, DaemonUnreachableError, InputError
from tracker.core.clock import now_ns

EXAMPLES = [
    Path(__file__).parents[1] / "examples" / f"{name}.py"
    for name in ("latest", "plain_zmq", "subscribe")
]


def test_every_sample_survives_a_pause(daemon):
    with Client(daemon.port) as client:
        stream = client.pupils(eye=1)
        samples = [next(stream)]
        time.sleep(1)
        samples += itertools.islice(stream, 300)
    assert [sample.seq for sample in samples] == [*range(samples[0].seq, samples[0].seq + 301)]
    assert {(sample.eye, sample.missed) for sample in samples} == {(1, 0)}
    assert {sample.valid for sample in samples} == {True, False}
    assert all(math.isnan(sample.x) != sample.valid for sample in samples)


@pytest.mark.parametrize(("pause_s", "backlog"), [(5, None), (1, 20)])
def test_latest_is_fresh_after_a_sleep(daemon, monkeypatch, pause_s, backlog):
    if backlog:
        monkeypatch.setattr("tracker.stream.async_client.LATEST_BACKLOG", backlog)
    with Client(daemon.port) as client:
        stream = client.pupils(latest=True)
        before = {sample.eye: sample for sample in itertools.islice(stream, 21)}
        time.sleep(pause_s)
        woke_ns = now_ns()
        after = list(itertools.islice(stream, 2))
    for sample in after:
        assert sample.capture_ns > woke_ns - 200_000_000
    assert after[0].missed == after[0].seq - before[after[0].eye].seq - 1 > 50


def test_it_times_out_with_no_daemon():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        with Client(port, timeout=0.3) as client, pytest.raises(DaemonUnreachableError) as error:
            next(client.pupils())
    assert str(port) in str(error.value)


def test_it_rejoins_a_restarted_daemon_and_times_out_on_a_dead_one(start, video):
    first = start("--source", video, "--loop")
    with Client(first.port, timeout=20) as client:
        stream = client.pupils()
        next(stream)
        first.kill()
        killed_ns = now_ns()
        second = start("--source", video, "--loop", port=first.port)
        rejoined = next(sample for sample in stream if sample.capture_ns > killed_ns)
        assert rejoined.missed == rejoined.seq
        second.kill()
        client.timeout = 0.3
        with pytest.raises(DaemonUnreachableError):
            list(stream)


def test_an_eye_that_is_not_running_is_refused(daemon):
    with Client(daemon.port) as client, pytest.raises(InputError, match="no eye 2"):
        next(client.pupils(eye=2))


def test_a_subscriber_loads_nothing_heavy(daemon):
    program = (
        f"import sys; from tracker import Client; next(Client({daemon.port}).pupils());"
        "print(*{'numba', 'cv2', 'numpy', 'calibration', 'serial', 'tomlkit'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True, timeout=20) == "\n"


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_example(daemon, example):
    lines = subprocess.check_output([sys.executable, example, str(daemon.port)], text=True)
    assert len(lines.splitlines()) >= 10
    assert all(line.startswith("eye ") for line in lines.splitlines())

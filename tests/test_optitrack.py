"""The real bridge, built against a stand-in for each generation of the SDK."""

import itertools
import os
import shutil
import sys
from pathlib import Path

import pytest

from firmware_config.building import BRIDGE_VARIABLE
from tests.running import assert_refused, eventually, gazed
from tracker import Client

pytestmark = pytest.mark.skipif(
    sys.platform == "win32" or not shutil.which("g++"), reason="builds the stand-in with g++"
)
HEADER = Path(__file__).parent / "native" / "include" / "cameralibrary.h"


@pytest.fixture(scope="module", params=["", "#define OLDER_SDK\n"], ids=["newer", "older"])
def bridge(request, tmp_path_factory):
    sdk = tmp_path_factory.mktemp("sdk")
    (sdk / "include").mkdir()
    (sdk / "include" / HEADER.name).write_text(request.param + HEADER.read_text())
    result = gazed(
        "build", "optitrack", "--sdk", sdk, env={**os.environ, BRIDGE_VARIABLE: str(sdk / "it")}
    )
    assert result.returncode == 0, result.stderr
    return sdk / "it"


@pytest.fixture
def camera(bridge, tmp_path, monkeypatch):
    """The folder through which the fake camera is told what to do."""
    monkeypatch.setenv(BRIDGE_VARIABLE, str(bridge))
    monkeypatch.setenv("FAKE_FOLDER", str(tmp_path))
    return tmp_path


def calls(camera, name):
    lines = map(str.split, (camera / "log").read_text().splitlines())
    return [int(value) for called, value in lines if called == name]


def test_it_streams_with_the_ring_off_and_survives_faults(start, camera):
    daemon = start("--source", "optitrack:7")
    with Client(daemon.port) as client:
        samples = list(itertools.islice(client.pupils(), 50))
        assert (samples[-1].x, samples[-1].y) == pytest.approx((150, 100), abs=0.3)
        assert samples[-1].frame_id - samples[0].frame_id < 100
        assert client.status()["eyes"][0]["mode"] == "V100 640x480 at 100 fps"
        assert client.request("camera.set", exposure_ms=2)["exposure_ms"] == 2
        for fault in ("unplugged", "crash", "hung"):
            (camera / fault).touch()
            eventually(lambda: client.status()["eyes"][0]["problem"], seconds=1)
            (camera / fault).unlink()
            eventually(lambda: not client.status()["eyes"][0]["problem"], seconds=2)
    assert calls(camera, "exposure")[-1] == 96
    assert set(calls(camera, "ring")) == set(calls(camera, "frames-held")) == {0}


def test_a_slow_camera_falls_back_on_320x240_and_says_so(start, camera):
    (camera / "no-mjpeg").touch()
    daemon = start("--source", "optitrack")
    with Client(daemon.port) as client:
        next(client.pupils())
        assert client.status()["eyes"][0]["width"] == 320
    daemon.process.terminate()
    assert "using 320x240" in daemon.process.communicate()[1]


def test_a_killed_daemon_leaves_the_ring_off(start, camera):
    (camera / "rig.toml").write_text(
        "version = 1\n[[camera]]\neye = 'left'\nsource = 'optitrack'\nring = 3\nsize = [320, 240]\n"
        "[[led]]\ncount = 26\nintensity_mw_sr = 1\ndistance_mm = 100\n"
    )
    daemon = start("--rig", camera / "rig.toml")
    assert calls(camera, "ring")[-1] == 3
    daemon.kill()
    eventually(lambda: calls(camera, "shutdown"))
    assert calls(camera, "ring")[-1] == 0


def test_a_camera_that_is_not_there_is_named(camera):
    assert_refused(
        gazed("run", "--source", "optitrack:8", "--port", 0, "--no-wait"), "optitrack:8", "Motive"
    )


def test_a_slim_has_its_own_rate_and_other_models_are_refused(start, camera):
    (camera / "slim").touch()
    with Client(start("--source", "optitrack").port) as client:
        assert client.status()["eyes"][0]["fps_asked"] == 120
    for model in ("large", "prime"):
        (camera / "slim").unlink(missing_ok=True)
        (camera / model).touch()
        assert_refused(gazed("run", "--source", "optitrack", "--port", 0), "drives only")
        (camera / model).unlink()


def test_each_missing_thing_is_named(tmp_path, monkeypatch):
    run, build = (
        ("run", "--source", "optitrack", "--port", 0, "--no-wait"),
        ("build", "optitrack", "--sdk"),
    )
    assert_refused(gazed(*run), "need Windows")
    monkeypatch.setenv(BRIDGE_VARIABLE, str(tmp_path / "it"))
    assert_refused(gazed(*run), "gazed build optitrack")
    assert_refused(gazed(*build, tmp_path), "cameralibrary.h")
    monkeypatch.setenv("PATH", "")
    assert_refused(gazed(*build, HEADER.parents[1]), "g++ was not found")
    (tmp_path / "it").write_text(f"#!/bin/sh\necho {'x' * 40}\n")
    (tmp_path / "it").chmod(0o755)
    assert_refused(gazed(*run), "rebuild it")

"""The example packages, really installed, add a camera and an examination."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import pytest

from benchmarks.mjpeg_camera import MjpegCamera
from firmware_config.rig import Role, Settings
from tests.running import assert_refused, gazed
from tracker import Client
from tracker.sources.cameras.schemes import open_camera

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    copies = [shutil.copytree(path, folder / path.name) for path in EXAMPLES.glob("*_package")]
    options = "--quiet", "--no-deps", "--no-build-isolation", "--no-index"
    install = [sys.executable, "-m", "pip", "install", *options, "--target", folder / "site"]
    subprocess.run([*install, *copies], check=True)
    return folder / "site"


@pytest.fixture
def installed(site, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(site))


def test_an_unknown_kind_of_camera_is_not_taken_for_a_file():
    assert_refused(gazed("run", "--source", "basler:123", "--port=0"), "kind basler", "optitrack:")


def test_a_file_whose_name_looks_like_a_scheme_is_a_file(start, video, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("take:1.avi").symlink_to(video)
    with Client(start("--source", "take:1.avi", "--loop").port) as client:
        assert next(client.pupils()).eye == 0


def test_a_packages_camera_streams_from_a_rig_file(installed, start, film, tmp_path):
    cv2.imwrite(picture := tmp_path / "eye.png", film[0][0])
    rig = tmp_path / "rig.toml"
    rig.write_text(f"version = 1\n[[camera]]\neye = 'left'\nsource = 'still:{picture}'")
    with Client(start("--rig", rig).port) as client:
        sample = next(client.pupils())
    assert (sample.x, sample.y) == pytest.approx(film[0][1][:2], abs=0.5)


@pytest.mark.parametrize(("role", "shape"), [(Role.EYE, (480, 640)), (Role.SCENE, (480, 640, 3))])
def test_a_cameras_role_decides_whether_it_is_in_colour(film, role, shape):
    with MjpegCamera([cv2.imencode(".jpg", film[0][0])[1].tobytes()]) as server:
        camera = open_camera(server.url, Settings(role=role), patient=False)
        assert camera.after(-1, 10).image().shape == shape
        camera.close()


def test_a_packages_examination_is_listed_run_live_and_reported(installed, start, tmp_path):
    assert "Measure how still" in gazed("--help").stdout
    port = start("--source", "sim", "--fps", 30).port
    options = "--display=terminal", "--screen=530x300@570", "--out", tmp_path, "--json"
    (tmp_path / "file").touch()
    unwritable = gazed("steadiness", "--port", port, *options, "--out", tmp_path / "file")
    assert_refused(unwritable, "cannot write")
    result = json.loads(gazed("steadiness", "--port", port, *options).stdout)
    assert (result["finding"], result["scatter_deg"] < 0.5) == ("steady", True)
    assert "Steadiness of fixation" in Path(result["report"]).read_text()
    again = json.loads(gazed("steadiness", result["recording"], "--json").stdout)
    assert again["scatter_deg"] == result["scatter_deg"]

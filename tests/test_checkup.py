import json
import subprocess
from dataclasses import replace

import cv2
import pytest

from benchmarks.mjpeg_camera import MjpegCamera
from firmware_config.rig import View
from firmware_config.rig_file import load_rig
from tests.running import GAZED, gazed
from tracker import InputError, PupilTracker
from tracker.simulation.anatomy import Pose
from tracker.simulation.render import EyeRenderer
from tracker.sources.views import apply_view
from tracker.tools.checkup.orientation import orient

SHUT = Pose(upper_lid_mm=Pose().lower_lid_mm)


def acted(eye, is_right, mirror=False, left=Pose(-20)):  # noqa: B008
    poses = Pose(), SHUT if is_right else Pose(), left, Pose(0, 15, upper_lid_mm=7)
    return [apply_view(eye.render(pose), View(mirror=mirror), "") for pose in poses]


def pupils(images):
    return [[PupilTracker().detect(image)] for image in images]


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("roll_deg", [0, 20, 90, 170, 255])
def test_the_view_that_it_finds_puts_the_eye_right(eye, roll_deg, mirror):
    turned = EyeRenderer(eye.anatomy, eye.look, replace(eye.camera, roll_deg=roll_deg))
    images = acted(turned, is_right=mirror, mirror=mirror)
    found = orient("camera", pupils(images))
    assert (found.eye, found.mirror) == (0 if mirror else 1, mirror)
    assert found.roll_deg == pytest.approx((roll_deg + 45) % 90 - 45, abs=6)
    view = View(rotate=found.rotate, mirror=found.mirror)
    (ahead,), _, (left,), (up,) = pupils(apply_view(image, view, "") for image in images)
    assert left.x - ahead.x > 2 * abs(left.y - ahead.y)
    assert ahead.y - up.y > 2 * abs(up.x - ahead.x)


@pytest.mark.parametrize(
    ("left", "words"),
    [(Pose(-2), "too little"), (Pose(-3, 14), "right angles"), (SHUT, "no steady")],
)
def test_it_never_guesses(eye, left, words):
    with pytest.raises(InputError, match=words):
        orient("camera", pupils(acted(eye, True, left=left)))


def test_the_guided_check_saves_swapped_and_mirrored_cameras(eye, tmp_path):
    films = acted(eye, is_right=False), acted(eye, is_right=True, mirror=True)
    jpegs = [[cv2.imencode(".jpg", image)[1].tobytes() for image in film] for film in films]
    step = 0
    first, second = (MjpegCamera(iter(lambda film=film: film[step], None), 30) for film in jpegs)
    with first, second:
        sources = "--source", first.url, "--source", second.url
        command = [*GAZED, "rig", "check", *sources, "--out", tmp_path / "rig.toml"]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        ) as check:
            for prompt in range(4):
                while check.stdout.read(1) not in (b":", b""):
                    pass
                step = prompt
                check.stdin.write(b"\n")
            assert b"right eye, rotate 0, mirrored" in check.stdout.read()
    saved = {c.source: (c.eye, c.view.mirror) for c in load_rig(tmp_path / "rig.toml").cameras}
    assert saved == {first.url: (1, False), second.url: (0, True)}


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda image: image, None),
        (lambda image: image // 7, "too dark"),
        (lambda image: cv2.add(image, image), "too bright"),
        (lambda image: cv2.GaussianBlur(image, (0, 0), 10), "out of focus"),
    ],
)
def test_the_doctor_judges_the_picture(film, tmp_path, spoil, words):
    cv2.imwrite(str(tmp_path / "eye.bmp"), spoil(film[0][0]))
    result = gazed("doctor", "--source", tmp_path, "--fps", 10, "--seconds", 1, "--json")
    findings = list(map(json.loads, result.stdout.splitlines()))
    problems = [finding["text"] for finding in findings if finding["level"] == "problem"]
    assert [words in text for text in problems] == ([True] if words else [])
    assert result.returncode == bool(words)


def test_the_doctor_measures_a_slow_camera_and_writes_a_report(film, tmp_path):
    with MjpegCamera([cv2.imencode(".jpg", film[0][0])[1].tobytes()], fps=20) as camera:
        options = "--fps", 100, "--seconds", 1.5, "--report", tmp_path / "report.txt"
        result = gazed("doctor", "--source", camera.url, *options)
    assert (tmp_path / "report.txt").read_text() == result.stdout
    (rate,) = (line for line in result.stdout.splitlines() if "was asked for" in line)
    assert float(rate.split()[3]) == pytest.approx(20, abs=2)
    assert "GPU" in result.stdout
    assert "refused" in gazed("doctor", "--source", camera.url).stdout

import itertools
import json
import os
import shutil
import subprocess
import zipfile

import cv2
import numpy as np
import pandas
import PIL.Image
import pillow_heif
import pytest

from benchmarks.face_films import stepping, write_film
from tests.running import assert_refused, gazed
from tracker import Client
from tracker.exams.strabismus import hirschberg
from tracker.faces import isophotes, models
from tracker.faces.following import in_still
from tracker.faces.networks import Networks
from tracker.faces.patches import Patch
from tracker.simulation.conditions import Condition
from training.face_photos import TurnableEye, photos

COLUMNS = ["right_x", "right_y", "left_x", "left_y"]
needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")


@pytest.fixture(scope="module")
def people(data, face_models):
    return list(itertools.islice(photos(data / "faces" / "london"), 10))


@pytest.fixture(scope="module")
def patient(people, tmp_path_factory):
    poses = stepping(Condition("palsy", (1,), 0.5))[:730]
    return write_film(tmp_path_factory.mktemp("film") / "face.mp4", people[0], poses)


def centres(image):
    return np.array([eye.centre for eye in in_still(np.ascontiguousarray(image)).face.eyes])


def table_of(path, tmp_path, *options):
    assert gazed("faces", path, "--out", tmp_path / "eyes.csv", *options).returncode == 0
    return pandas.read_csv(tmp_path / "eyes.csv")


def result_of(*arguments):
    return json.loads(gazed(*arguments, "--json").stdout)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("side", [30, 70, 170])
def test_a_patch_keeps_pixel_centres(mirrored, side):
    rows, columns = np.indices((300, 300))
    spot = (255 * np.exp(-((columns - 153.3) ** 2 + (rows - 147.6) ** 2) / 18)).astype(np.uint8)
    patch = Patch(np.array([150.0, 150.0]), side * np.array([0.8, 0.6]), mirrored)
    moments = cv2.moments(patch.cut(spot, 64))
    found = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    assert patch.placed(found, 64) == pytest.approx((153.3, 147.6), abs=0.1)
    assert patch.located(np.array([153.3, 147.6]), 64) == pytest.approx(found, abs=0.15)


def test_isophotes_find_a_dark_disc():
    image = cv2.circle(np.full((96, 96, 3), 200, np.uint8), (55, 44), 16, (30, 30, 30), -1)
    found = isophotes.centre(image, Patch(np.array([47.5, 47.5]), np.array([96.0, 0])))
    assert found == pytest.approx((55, 44), abs=2)


@pytest.mark.slow
def test_bioid_is_found_and_a_mirror_shows_no_half_pixel_bias(data, face_models):
    errors, biases = [], []
    for photo in itertools.islice(photos(data / "faces" / "bioid"), 0, None, 5):
        found, labels = centres(photo.image), photo.points()
        errors.append(np.hypot(*(found - labels).T).max() / np.hypot(*(labels[0] - labels[1])))
        biases.append(
            found[:, 0] + centres(photo.image[:, ::-1])[::-1, 0] - photo.image.shape[1] + 1
        )
    assert np.mean(np.array(errors) <= 0.05) > 0.9
    assert abs(np.median(biases)) < 0.15


def test_a_close_up_a_distant_face_and_a_turned_one(people):
    for photo in people[:4]:
        truth, image = photo.points(), photo.image
        x, y = (truth[0] - (100, 70)).astype(int)
        assert centres(image[y : y + 140, x : x + 410]) == pytest.approx(truth - (x, y), abs=6)
        far = cv2.copyMakeBorder(image[::3, ::3], 0, 1500, 0, 2500, cv2.BORDER_CONSTANT)
        assert centres(far) == pytest.approx(truth / 3, abs=3)
        assert centres(image[::-1, ::-1]) == pytest.approx(1349 - truth, abs=6)


def test_a_folder_of_photos_as_phones_save_them(people, tmp_path):
    pillow_heif.register_heif_opener()
    (folder := tmp_path / "photos").mkdir()
    upright, tag = PIL.Image.fromarray(people[0].image[300:1000]), PIL.Image.Exif()
    tag[0x0112] = 6
    upright.save(folder / "=1.png")
    for name in ("2.JPG", "3.HEIC"):
        upright.rotate(90, expand=True).save(folder / name, exif=tag.tobytes())
    PIL.Image.new("RGB", (300, 200)).save(folder / "4.png")
    table = table_of(folder, tmp_path).set_index("file")
    for name in ("'=1.png", "2.JPG", "3.HEIC"):
        assert table.loc[name, COLUMNS].tolist() == pytest.approx(
            (people[0].points() - (0, 300)).ravel(), abs=5
        )
    assert table.loc["4.png", COLUMNS].isna().all()
    assert table_of(folder / "2.JPG", tmp_path, "--mirrored").left_x[0] == table.right_x["2.JPG"]


def test_no_face_or_several_is_said(people, tmp_path):
    cv2.imwrite(tmp_path / "two.jpg", np.hstack([each.image for each in people[:2]])[..., ::-1])
    cv2.imwrite(tmp_path / "none.jpg", people[0].image[:200])
    assert_refused(gazed("strabismus", tmp_path / "two.jpg"), "two.jpg", "several faces")
    assert_refused(gazed("faces", tmp_path / "none.jpg", "--out", tmp_path / "a.csv"), "no face")
    assert not (tmp_path / "a.csv").exists()


@pytest.mark.parametrize(("pd", "finding"), [(0, "none"), (30, "esotropia"), (-30, "exotropia")])
def test_a_turned_eye_is_caught_by_its_reflection(people, pd, finding):
    networks, results = Networks(), []
    for photo in people:
        TurnableEye(photo, 1, networks).paint(
            image := photo.image.copy(), np.degrees(np.arctan(pd / 100))
        )
        results.append(
            hirschberg.analyse("", hirschberg.measure(image, in_still(image).face), False)
        )
    assert sum(each.finding == finding for each in results) >= 9
    assert np.mean([each.horizontal_pd for each in results]) == pytest.approx(pd, abs=5)


def test_a_photo_that_cannot_decide_says_so(people, tmp_path):
    networks, image = Networks(), people[0].image.copy()
    for eye in (0, 1):
        TurnableEye(people[0], eye, networks).paint(image, 0, shine=False)
    for name, pixels, cause in (
        ("matt", image, "no reflection"),
        ("small", image[::4, ::4], "px wide"),
    ):
        cv2.imwrite(path := tmp_path / f"{name}.png", pixels[..., ::-1])
        result = result_of("strabismus", path, "--out", tmp_path)
        assert (result["finding"], cause in result["reason"]) == ("inconclusive", True)
    assert "data:image/jpeg" in (tmp_path / "strabismus-matt-000.html").read_text()
    assert_refused(gazed("palsy", path), "only in a video")


def test_a_hand_held_video_names_the_weak_eye_and_a_mirror_swaps_it(patient, tmp_path):
    assert result_of("palsy", patient, "--overlay", tmp_path / "drawn.mp4")["finding"] == "left"
    assert (tmp_path / "drawn.mp4").stat().st_size > 100_000
    assert result_of("palsy", patient, "--mirrored")["finding"] == "right"


@pytest.mark.slow
def test_a_close_up_video_of_a_healthy_person_is_clear(people, tmp_path):
    path = write_film(tmp_path / "a.mp4", people[3], stepping(Condition())[:730], close_up=True)
    assert result_of("palsy", path)["finding"] == "none"


@needs_ffmpeg
def test_rotation_tags_and_variable_frame_rates(patient, tmp_path):
    def ffmpeg(source, name, *options):
        subprocess.run(
            ["ffmpeg", "-v", "error", "-i", source, *options, tmp_path / name], check=True
        )
        return tmp_path / name

    sparse = ffmpeg(
        patient,
        "a.mp4",
        "-t",
        "1",
        "-vf",
        r"select=lt(mod(n\,5)\,2),transpose=2",
        "-fps_mode",
        "passthrough",
    )
    tagged = ffmpeg(sparse, "b.mov", "-c", "copy", "-metadata:s:v", "rotate=-90")
    table, frames = table_of(tagged, tmp_path), [0, 1, 5, 6, 10, 11]
    assert table.time_s[:6].tolist() == pytest.approx(np.divide(frames, 30), abs=0.002)
    plain = table_of(ffmpeg(patient, "c.mp4", "-t", "1"), tmp_path)
    np.testing.assert_allclose(table[COLUMNS][:6], plain[COLUMNS].iloc[frames], atol=2)


@pytest.mark.slow
def test_shut_and_covered_eyes_are_gaps(data, face_models, tmp_path):
    table = table_of(data / "faces" / "videos" / "expressions.mp4", tmp_path)
    assert table[COLUMNS][30:130].isna().mean().min() > 0.9
    assert table[COLUMNS][150:220].drop([153, 154]).notna().all().all()  # those two are a blink


def test_a_camera_that_faces_the_subject_streams_gaze(start, patient):
    with Client(start("--source", patient, "--face", "--loop").port) as client:
        samples = list(itertools.islice(client.gaze(silence_s=60), 3 * 220))
    right, left = ([s.x_deg for s in samples if s.eye == eye and s.valid] for eye in (0, 1))
    assert np.ptp(np.percentile(right, [3, 97])) == pytest.approx(40, abs=6)
    assert np.ptp(np.percentile(left, [3, 97])) < 35


def test_models_are_checked_and_may_live_anywhere(face_models, tmp_path):
    env = {**os.environ, "GAZED_MODELS": str(tmp_path / "mine")}
    cv2.imwrite(photo := tmp_path / "a.png", np.zeros((9, 9), np.uint8))
    assert_refused(gazed("strabismus", photo, env=env), "gazed models install")
    with zipfile.ZipFile(wheel := tmp_path / "a.whl", "w") as archive:
        archive.writestr(f"mediapipe/modules/face_detection/{models.DETECTOR}.tflite", "other")
    assert_refused(gazed("models", "install", "--from", wheel, env=env), "damaged")
    assert gazed("models", "install", "--from", models.folder(), env=env).returncode == 0
    assert_refused(gazed("strabismus", photo, env=env), "no face")


def test_an_eye_turned_down_is_never_called_clear(people):
    networks = Networks()
    for photo in people:
        TurnableEye(photo, 1, networks).paint(image := photo.image.copy(), 0, -16.7)
        result = hirschberg.analyse("", hirschberg.measure(image, in_still(image).face), False)
        assert result.finding in ("vertical", "inconclusive")

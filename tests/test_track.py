import csv
import json
import math
import shutil

import cv2
import numpy as np
import pytest

from tests.running import assert_refused, gazed
from tracker import PupilTracker
from tracker.sources.files import open_footage


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def miss(row, truth):
    return math.hypot(float(row["x"]) - truth.x, float(row["y"]) - truth.y)


def test_a_video_gives_a_row_for_each_frame_and_an_overlay(video, film, tmp_path):
    table, overlay = tmp_path / "new folder" / "out.csv", tmp_path / "out.mp4"
    result = gazed("track", video, "--out", table, "--overlay", overlay, "--json")
    assert (result.returncode, result.stderr) == (0, "")
    assert json.loads(result.stdout)["frames"] == 300
    assert table.read_text().startswith("frame,time_s,valid,x,y,major,minor,angle_deg,confidence\n")
    for index, (row, (_, truth)) in enumerate(zip(rows(table), film, strict=True)):
        assert (int(row["frame"]), float(row["time_s"])) == (index, pytest.approx(index / 100))
        if truth.visible > 0.99:
            assert miss(row, truth) < 1
        elif truth.visible == 0:
            assert (row["valid"], row["x"], float(row["confidence"])) == ("0", "", 0)
    assert sum(1 for _ in open_footage(overlay)) == 300


def test_a_folder_is_read_as_people_save_it(film, tmp_path):
    folder, chosen = tmp_path / "oczy żółte", film[60::70]
    folder.mkdir()
    images = [frame for frame, _ in chosen]
    images[1] = images[1].astype(np.uint16) * 4  # a 10-bit sensor
    images[2] = cv2.cvtColor(images[2], cv2.COLOR_GRAY2BGRA)
    for name, image in zip(["f2.JPG", "F9.tiff", "f10.png", "f100.bmp"], images, strict=True):
        cv2.imwrite(str(folder / name), image)
    (folder / "._f2.JPG").write_text("left by macOS")
    (folder / "notes.txt").write_text("not an image")
    assert gazed("track", folder, "--stills", "--out", tmp_path / "out.csv").returncode == 0
    for row, (_, truth) in zip(rows(tmp_path / "out.csv"), chosen, strict=True):
        assert miss(row, truth) < 1
        assert row["time_s"] == ""


def test_stills_get_what_a_fresh_tracker_finds(video, tmp_path):
    gazed("track", video, "--stills", "--out", tmp_path / "out.csv")
    for row, (image, *_) in zip(rows(tmp_path / "out.csv"), open_footage(video), strict=True):
        pupil = PupilTracker().detect(image)
        assert row["x"] == (f"{pupil.x:.3f}" if pupil.valid else "")


def test_a_damaged_image_is_named_and_keeps_its_row(film, tmp_path):
    for index in range(3):
        cv2.imwrite(str(tmp_path / f"{index}.png"), film[index][0])
    (tmp_path / "1.png").write_bytes(b"\x89PNG")
    assert_refused(gazed("track", tmp_path, "--out", tmp_path / "out.csv"), "1.png")
    assert [row["valid"] for row in rows(tmp_path / "out.csv")] == ["1", "0", "1"]


def test_what_decodes_of_a_cut_video_is_tracked(video, tmp_path):
    cut = tmp_path / "cut.avi"
    cut.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    result = gazed("track", cut, "--out", tmp_path / "out.csv")
    assert result.returncode == 0
    assert "cut.avi" in result.stderr
    assert 130 < len(rows(tmp_path / "out.csv")) < 170


def test_several_inputs_with_one_name_stay_apart_and_a_bad_one_stops_nothing(video, tmp_path):
    inputs = [tmp_path / name / "eye.avi" for name in ("anna", "gone", "ben")]
    for path in inputs[::2]:
        path.parent.mkdir()
        shutil.copy(video, path)
    result = gazed("track", *inputs, "--out", tmp_path / "out", "--json")
    assert_refused(result, inputs[1])
    assert [json.loads(line).get("frames") for line in result.stdout.splitlines()] == [
        300,
        None,
        300,
    ]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        "anna-eye.csv",
        "ben-eye.csv",
    ]


def test_only_its_own_table_is_ever_replaced(video, tmp_path):
    copy, table = shutil.copy(video, tmp_path), tmp_path / "out.csv"
    assert_refused(gazed("track", copy, "--out", copy), "already exists")
    assert_refused(gazed("track", copy, "--out", table, "--overlay", copy), "already exists")
    assert (tmp_path / video.name).read_bytes() == video.read_bytes()
    assert [gazed("track", copy, "--out", table).returncode for _ in range(2)] == [0, 0]
    assert_refused(gazed("track", copy, "--out", table / "x.csv"), "cannot write")


BAD_INPUTS = {
    "missing.mp4": lambda path: None,
    "empty.mp4": lambda path: path.touch(),
    "noise.mp4": lambda path: path.write_bytes(np.random.default_rng(0).bytes(50_000)),
    "notes.txt": lambda path: path.write_text("some notes\n" * 5000),
    "broken.png": lambda path: path.write_bytes(b"\x89PNG\r\n"),
    "tiny.png": lambda path: cv2.imwrite(str(path), np.zeros((8, 8), np.uint8)),
    "empty folder": lambda path: path.mkdir(),
}


@pytest.mark.parametrize("name", BAD_INPUTS)
def test_a_bad_input_is_named(name, tmp_path):
    BAD_INPUTS[name](tmp_path / name)
    assert_refused(gazed("track", tmp_path / name, "--out", tmp_path / "out.csv"), name)
    assert_refused(gazed("run", "--source", tmp_path / name, "--port", 0), name)
    assert not list(tmp_path.glob("*.csv"))

import csv

import cv2
import numpy as np
import pytest

from tests.running import assert_refused, gazed
from tracker import Client


@pytest.fixture
def spoiled(film, tmp_path):
    """The first frame mirrored, on its side, with a border, in the right half of a picture."""
    framed = np.pad(np.rot90(film[0][0][:, ::-1]), ((10, 30), (20, 40)))
    cv2.imwrite(str(tmp_path / "eye.png"), np.hstack([np.zeros_like(framed), framed]))
    return tmp_path / "eye.png"


def test_a_rig_puts_a_file_right(start, spoiled, film):
    rig = spoiled.with_name("rig.toml")
    rig.write_text(
        "version = 1\nloop = true\n[[camera]]\neye = 'left'\nsource = 'eye.png'\n"
        "half = 'right'\ncrop = [20, 10, 480, 640]\nrotate = 90\nmirror = true\n"
    )
    with Client(start("--rig", rig).port) as client:
        sample = next(client.pupils())
    assert (sample.x, sample.y) == pytest.approx(film[0][1][:2], abs=0.5)


def test_track_does_the_same(spoiled, film):
    out = spoiled.with_suffix(".csv")
    common = ("track", spoiled, "--out", out, "--half", "right", "--rotate", 90, "--mirror")
    gazed(*common, "--crop", 20, 10, 480, 640)
    (row,) = csv.DictReader(out.read_text().splitlines())
    assert (float(row["x"]), float(row["y"])) == pytest.approx(film[0][1][:2], abs=0.5)
    assert_refused(gazed(*common, "--crop", 100, 10, 480, 640), "eye.png", "540x680")

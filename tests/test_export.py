import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas
import pymovements
import pytest

from benchmarks.synthetic_recording import pupil_at, write_recording
from tests.running import assert_refused, gazed

NOTES = {
    20: {"label": "=1+1", "duration": 0.5, "@key": "-x", "size": -3},
    70: {"label": 'a, "b"\tżółć\nc'},
}


@pytest.fixture
def recording(tmp_path):
    return write_recording(tmp_path / "look left.mcap", 100, "P_01", range(40, 43), NOTES, 10)


def test_csv_is_pupils_and_text_stays_text(recording, tmp_path):
    assert gazed("export", recording, "--format", "csv", "--out", tmp_path / "out").returncode == 0
    table = pandas.read_csv(tmp_path / "out" / "pupil_positions.csv")
    assert table.shape == (194, 35)
    first, blink, pupil = table.iloc[0], table.iloc[18], pupil_at(0)
    assert (first.pupil_timestamp, first.diameter, first.ellipse_axis_a, first.ellipse_angle) == (
        100,
        40,
        36,
        120,
    )
    assert (first.norm_pos_x, first.norm_pos_y) == pytest.approx(
        (pupil.x / 320, 1 - pupil.y / 240), abs=1e-6
    )
    assert blink.confidence == 0
    assert np.isnan(blink.ellipse_center_x)
    notes = pandas.read_csv(tmp_path / "out" / "annotations.csv")
    assert list(notes) == ["index", "timestamp", "label", "duration", "'@key", "size", "time_s"]
    assert (notes.label.tolist(), notes["'@key"][0], notes["size"][0]) == (
        ["'=1+1", NOTES[70]["label"]],
        "'-x",
        -3,
    )
    assert_refused(gazed("export", recording, "--out", tmp_path / "out"), "already exists")
    utils = pytest.importorskip("pyplr.utils")
    assert len(utils.load_pupil(str(tmp_path / "out"), "left", method="2d")) == 97
    assert len(utils.load_annotations(str(tmp_path / "out"))) == 2


def test_bids_is_valid_regular_and_readable(recording, tmp_path):
    other, out = write_recording(tmp_path / "rest.mcap", 20), tmp_path / "bids"
    assert gazed("export", recording, other, "--format", "bids", "--out", out).returncode == 0
    validator = Path(sys.executable).with_name("bids-validator-deno")
    result = subprocess.run([validator, out, "--format", "json"], capture_output=True, text=True)
    issues = json.loads(result.stdout)["issues"]["issues"]
    assert [issue for issue in issues if issue["severity"] == "error"] == []
    stem = str(out / "sub-P01/beh/sub-P01_task-lookleft_recording-eye2_physio")
    sidecar = json.loads(Path(f"{stem}.json").read_text())
    assert (sidecar["RecordedEye"], sidecar["SamplingFrequency"]) == ("left", 100)
    assert sidecar["x_coordinate"]["Units"] == "pixel"
    table = pandas.read_csv(f"{stem}.tsv.gz", sep="\t", names=sidecar["Columns"])
    assert table.timestamp.tolist() == list(range(0, 1000, 10))
    expected = [np.nan if 40 <= frame < 43 else pupil_at(frame).x for frame in range(100)]
    np.testing.assert_allclose(table.x_coordinate, expected, atol=1e-3)
    events = pandas.read_csv(
        f"{stem}events.tsv.gz", sep="\t", names=["onset", "duration", "message"]
    )
    assert (events.onset.tolist(), events.message.tolist()) == (
        [200, 700],
        ["'=1+1", 'a, "b" żółć c'],
    )
    gaze = pymovements.gaze.from_csv(
        f"{stem}.tsv.gz",
        time_column="timestamp",
        time_unit="ms",
        pixel_columns=["x_coordinate", "y_coordinate"],
        read_csv_kwargs={
            "separator": "\t",
            "has_header": False,
            "new_columns": sidecar["Columns"],
            "null_values": "n/a",
        },
    )
    assert gaze.samples["pixel"][0].to_list() == [160, 140]


def test_many_files_carry_on_past_bad_ones(recording, tmp_path):
    whole = recording.read_bytes()
    middle = whole.index(b"\x28\xb5\x2f\xfd", len(whole) // 3) + 40
    contents = {
        "text.mcap": b"not a recording",
        "empty.mcap": b"",
        "cut.mcap": whole[:middle],
        "spoiled.mcap": whole[:middle] + bytes(8) + whole[middle + 8 :],
    }
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    inputs = [tmp_path / name for name in contents]
    result = gazed("export", *inputs, recording, "--out", tmp_path / "out", "--json")
    assert_refused(result, "text.mcap", "empty.mcap", "spoiled.mcap")
    text, empty, cut, spoiled, good = map(json.loads, result.stdout.splitlines())
    assert ("error" in text, "error" in empty, cut["finished"]) == (True, True, False)
    assert (spoiled["damaged_chunks"], good["samples"]) == (1, 194)
    assert spoiled["samples"] >= 174
    assert gazed("export", inputs[2], "--out", tmp_path / "again").returncode == 0


NODE_MODULES = Path(sys.prefix, "node_modules")


@pytest.mark.skipif(not NODE_MODULES.is_dir(), reason="needs @mcap/core, which .ci/run installs")
def test_mcaps_typescript_reader_gets_every_message(tmp_path):
    path = write_recording(tmp_path / "a.mcap", 100, sync_every=30)
    command = ["node", Path(__file__).with_name("read_with_typescript.cjs"), path]
    assert (
        int(subprocess.check_output(command, env={**os.environ, "NODE_PATH": NODE_MODULES})) == 200
    )


def test_pyplr_loads_millimetres(tmp_path):
    gazed(
        "export",
        write_recording(tmp_path / "a.mcap", 100, with_gaze=True),
        "--out",
        tmp_path / "out",
    )
    pupils = pytest.importorskip("pyplr.utils").load_pupil(
        str(tmp_path / "out"), "left", method="3d"
    )
    assert pupils.diameter_3d.between(2, 8).sum() == 90

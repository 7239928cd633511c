"""Other trackers' files, and our own exports, read as they come."""

import gzip
import json
import math
import re
from pathlib import Path

import numpy as np
import pandas
import pytest

from tests.running import assert_refused, gazed
from tracker import InputError, cut_trials, detect_events, read_traces

RECORDING = Path(__file__).parent / "stored" / "version-1" / "recording.mcap"
SCREEN = (500, 300, 600)


def at_2000_hz(path):
    """Two trials, in which the eyes step by 350 px: 10°. The left one is lost for a while."""
    lines = ["** CONVERTED FROM a.edf", "MSG\t10 DISPLAY_COORDS 0 0 1023 767"]
    for trial, start in enumerate((1000, 5000)):
        lines += [
            f"MSG\t{start - 50} TRIALID {trial}",
            f"START\t{start} \tLEFT\tRIGHT\tSAMPLES\tEVENTS",
            "PUPIL\tAREA",
        ]
        for tick in range(2000):
            x = 511.5 + 175 * (1 - math.cos(math.pi * min(max(tick - 1000, 0) / 90, 1)))
            left = "   .\t   .\t    0.0" if 200 <= tick < 300 else f"{x:.1f}\t348.5\t900.0"
            lines.append(f"{start + tick // 2}\t{left}\t{x:.1f}\t383.5\t400.0\t.....")
            lines += [f"MSG\t{start + 290} -10 cue on"] * (tick == 580)
        lines += [
            f"END\t{start + 1000} \tSAMPLES\tEVENTS\tRES\t35.00\t35.00",
            f"MSG\t{start + 1050} !V TRIAL_VAR side 00{trial}",
        ]
        lines.append(f"MSG\t{start + 1060} TRIAL_RESULT 0")
    path.write_bytes(gzip.compress("\r\n".join(lines).encode()))
    return path


def test_eyelink_gives_degrees_times_trials_and_messages(tmp_path):
    traces = read_traces(at_2000_hz(tmp_path / "a.asc.gz"))
    right, left = traces.eyes[0], traces.eyes[1]
    assert np.diff(right.times_s[:2000]) == pytest.approx(0.0005)
    assert (right.degrees[-1].tolist(), left.degrees[-1].tolist()) == ([10, 0], [10, 1])
    assert (left.valid.sum(), left.pupil_au[0], right.pupil_au[0]) == (3800, 30, 20)
    whole, cued = cut_trials(traces).rows, cut_trials(traces, "cue*").rows
    assert [(row["start_s"], row["duration_s"], row["data_loss_percent"]) for row in whole] == [
        (0, 1, 0),
        (4, 1, 0),
    ]
    assert [(row["side"], row["pupil_unit"]) for row in cued] == [("000", "au"), ("001", "au")]
    assert [row["latency_ms"] for row in cued] == pytest.approx([200] * 2, abs=5)
    (cut := tmp_path / "cut.asc.gz").write_bytes((tmp_path / "a.asc.gz").read_bytes()[:-200])
    with pytest.raises(InputError, match="cut short"):
        read_traces(cut)


@pytest.mark.parametrize("name", ["bino1000", "bino250", "mono2000", "mono500"])
def test_eyelinks_own_saccades_are_found_at_its_own_sizes(data, name):
    path = data / "others" / "eyelink" / f"{name}.asc.gz"
    text, traces = gzip.decompress(path.read_bytes()).decode(), read_traces(path)
    zero_ms, ratios = float(re.search(r"^\d+(?=\t)", text, re.M)[0]), []
    for _, side, start, end, *_, size, _ in map(str.split, re.findall("^ESACC.*", text, re.M)):
        start_s, end_s = ((float(each) - zero_ms) / 1000 for each in (start, end))
        events = detect_events(traces, "RL".index(side)).events
        own = [
            e for e in events if e.label == "saccade" and start_s - e.duration_s < e.start_s < end_s
        ]
        if float(size) > 3:
            ratios.append(max(each.amplitude_deg for each in own) / float(size))
    assert len(ratios) >= 4
    assert ratios == pytest.approx([1] * len(ratios), abs=0.15)


def test_a_table_in_pixels_needs_its_screen_and_then_gives_degrees(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "a.tsv"
    table = {"Time ms": 7000 + 4 * np.arange(200), "Stimulus": ["a"] * 100 + ["=b"] * 100}
    pandas.DataFrame(
        table | {"GX": rng.normal(1500, 1, 200), "GY": rng.normal(300, 1, 200)}
    ).to_csv(path, sep="\t", index=False)
    columns = {"time": "time ms", "x": "GX", "y": "gy", "marker": "Stimulus"}
    given = [
        *(f"--column={ours}={theirs}" for ours, theirs in columns.items()),
        "--time-unit=ms",
        "--units=px",
    ]
    assert_refused(gazed("events", path, "--out", tmp_path / "e.csv"), "--column")
    assert_refused(
        gazed("events", path, *given, "--out", tmp_path / "e.csv"),
        "--screen",
        "--resolution",
        "--origin",
    )
    given += ["--screen=500x300@600", "--resolution=2000x1200", "--origin=top-left"]
    assert not gazed("events", path, *given, "--out", tmp_path / "e.csv").returncode
    labelled = pandas.read_csv(tmp_path / "e.csv")
    wanted = np.degrees([math.atan2(125, 600), math.atan2(75, math.hypot(125, 600))])
    assert labelled[["x_deg", "y_deg"]].mean().tolist() == pytest.approx(wanted, abs=0.01)
    assert labelled.t_s.iloc[-1] == pytest.approx(0.796)
    assert not gazed("trials", path, *given, "--out", tmp_path / "t.csv").returncode
    assert pandas.read_csv(tmp_path / "t.csv").label.tolist() == ["a", "'=b"]


def test_gazepoint_keeps_one_clock_through_its_pictures(tmp_path):
    rows = [
        f"M{n // 60},{n % 60 / 60},{10**9 + n * 166667},0.75,0.5,{int(n != 9)},3,1,4,1,"
        for n in range(120)
    ]
    header = "MEDIA_NAME,TIME(2022/09/19 13:34:49.156),TIMETICK(f=10000000),"
    header += "BPOGX,BPOGY,BPOGV,LPMM,LPMMV,RPMM,RPMMV,"
    (path := tmp_path / "all_gaze.csv").write_text("\n".join([header, *rows]))
    for screen in ("530x300@600", (530, 300), (530, 300, 0.6), (530, 300, math.nan)):
        with pytest.raises(InputError, match="distance in mm"):
            read_traces(path, screen=screen)
    traces = read_traces(path, screen=SCREEN)
    eye = traces.eyes[2]
    assert (eye.times_s[-1], eye.valid.sum(), eye.pupil_mm[0]) == (
        pytest.approx(119 / 60, abs=1e-4),
        119,
        3.5,
    )
    assert eye.degrees[0] == pytest.approx([math.degrees(math.atan2(125, 600)), 0])
    assert [(round(mark.time_s), mark.label) for mark in traces.annotations] == [
        (0, "M0"),
        (1, "M1"),
    ]


def test_bids_finds_its_screen_up_the_data_set(tmp_path):
    (folder := tmp_path / "sub-01" / "beh").mkdir(parents=True)
    screen = {
        "ScreenSize": [0.5, 0.3],
        "ScreenDistance": 0.6,
        "ScreenResolution": [2000, 1200],
        "ScreenOrigin": ["top", "left"],
    }
    (tmp_path / "task-a_events.json").write_text(json.dumps({"StimulusPresentation": screen}))
    sidecar = {
        "Columns": ["timestamp", "x_coordinate", "y_coordinate"],
        "SamplingFrequency": 100,
        "RecordedEye": "left",
    }
    (tmp_path / "task-a_physio.json").write_text(
        json.dumps(sidecar | {"x_coordinate": {"Units": "pixel"}})
    )
    (path := folder / "sub-01_task-a_recording-eye1_physio.tsv.gz").write_bytes(
        gzip.compress(b"0\t1500\t600\n10\tn/a\tn/a\n20\t1000\t600\n")
    )
    traces = read_traces(path)
    assert traces.subject == "01"
    np.testing.assert_allclose(traces.eyes[1].degrees[:, 0], [11.768, np.nan, 0], atol=1e-3)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    for form in ("csv", "bids"):
        assert not gazed("export", RECORDING, "--format", form, "--out", folder / form).returncode
    return folder


@pytest.mark.parametrize(
    "name", ["csv", "csv/gaze_positions.csv", "bids/sub-*/beh/*eye2_physio.tsv.gz"]
)
def test_our_exports_come_back_as_they_went(exported, name):
    went, came = read_traces(RECORDING), read_traces(next(exported.glob(name)))
    for eye, trace in went.eyes.items():
        back = came.eyes[eye].take(came.eyes[eye].valid)
        rows = np.searchsorted(trace.times_s, back.times_s - 1e-4)
        assert len(rows) > 0.99 * trace.valid.sum()
        assert back.times_s == pytest.approx(trace.times_s[rows], abs=1e-5)
        assert back.degrees == pytest.approx(trace.degrees[rows], abs=1e-3)
        assert back.pupil_mm == pytest.approx(trace.pupil_mm[rows], abs=1e-3)
    assert [(m.label, round(m.time_s, 3)) for m in came.annotations] == [
        (m.label, round(m.time_s, 3)) for m in went.annotations
    ]


def test_tables_of_ellipses_give_degrees_through_the_eye_model(exported, video, tmp_path):
    went, came = (
        read_traces(RECORDING).eyes[0],
        read_traces(exported / "csv/pupil_positions.csv").eyes[0],
    )
    assert (both := went.valid & came.valid).sum() > 0.99 * went.valid.sum()
    assert np.corrcoef(went.degrees[both, 0], came.degrees[both, 0])[0, 1] > 0.99
    gazed("track", video, "--out", tmp_path / "a.csv")
    assert (
        read_traces(tmp_path / "a.csv").eyes[0].valid.tolist()
        == (pandas.read_csv(tmp_path / "a.csv").valid == 1).tolist()
    )


def test_another_trackers_file_is_reported_and_exported(tmp_path):
    path = at_2000_hz(tmp_path / "a.asc.gz")
    eyes = json.loads(gazed("report", path, "--json").stdout)["eyes"]
    assert [(eye["samples"], eye["saccades"]) for eye in eyes] == [(4000, 2)] * 2
    assert not gazed("export", path, "--out", tmp_path / "out").returncode
    assert read_traces(tmp_path / "out").eyes[1].degrees[-1] == pytest.approx([10, 1])


def test_pupil_players_export_gives_each_eye_once_and_pupils_own_blinks(data):
    traces = read_traces(data / "others" / "pupil-player")
    assert [round(1 / eye.period_s) for eye in traces.eyes.values()] == [200, 200]
    starts_s = np.array([e.start_s for e in detect_events(traces).events if e.label == "blink"])
    assert [abs(starts_s - its).min() < 0.1 for its in (0.66, 4.16, 5.78)] == [True] * 3
    assert len(starts_s) < 6  # it flickers under the lid


def test_a_file_that_cannot_be_read_is_told_what_it_seems_to_be(exported, video, tmp_path):
    (edf := tmp_path / "a.edf").write_bytes(b"SR_RESEARCH_1000FILE\n" + bytes(99))
    (book := tmp_path / "a.xlsx").write_bytes(b"PK\x03\x04" + bytes(99))
    for path, words in (
        (edf, "edf2asc"),
        (book, "as CSV"),
        (exported / "csv/blinks.csv", "list of events"),
        (video, "gazed process"),
    ):
        assert_refused(gazed("palsy", path), words)

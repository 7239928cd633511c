"""Tables as people, spreadsheets, trackers and loggers save them."""

import numpy as np
import pandas
import pytest

from tests.running import gazed
from tests.test_stored_files import RECORDING
from tracker import InputError, detect_events, read_traces
from tracker.simulation.movements import minimum_jerk

BLINKS_S = (1.3, 4.3, 7.3)


def looking(rate_hz, noise_deg=0.03):
    """Nine saccades of 8°, one a second, and three blinks."""
    times_s, rng = np.arange(0, 10, 1 / rate_hz), np.random.default_rng(0)
    steps = (np.vectorize(minimum_jerk)((times_s - at) / 0.04) * (-1) ** at for at in range(1, 10))
    x = 4 + 8 * sum(steps)
    degrees = np.column_stack([x, 3 - x / 4]) + rng.normal(0, noise_deg, (len(x), 2))
    table = pandas.DataFrame({"t_s": times_s, "x_deg": degrees[:, 0], "y_deg": degrees[:, 1]})
    for start_s in BLINKS_S:
        table.loc[table.t_s.between(start_s, start_s + 0.15), ["x_deg", "y_deg"]] = np.nan
    return table.round(5)


def counted(table, tmp_path, **options):
    table.to_csv(tmp_path / "a.csv", index=False)
    events = detect_events(read_traces(tmp_path / "a.csv", **options)).events
    peaks = [event.peak_velocity_deg_s for event in events if event.label == "saccade"]
    return len(peaks), sum(event.label == "blink" for event in events), np.median(peaks or [0])


def bunched(table, size):
    last = (np.arange(len(table)) // size * size + size - 1).clip(max=len(table) - 1)
    return table.assign(t_s=table.t_s.to_numpy()[last] + 1e-4 * (np.arange(len(table)) % size))


def logged_at(table, rate_hz):
    times_s = np.arange(0, 10, 1 / rate_hz)
    return table.iloc[np.searchsorted(table.t_s, times_s + 1e-4) - 1].assign(t_s=times_s)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda table: table.fillna(0),
        lambda table: table.fillna(-1),
        lambda table: table.fillna({"x_deg": -15.8, "y_deg": 12.6}),
        lambda table: table.fillna(1e8),
        lambda table: table.ffill(),
        lambda table: table.dropna(),
        lambda table: table.assign(x_deg=table.x_deg % 360, y_deg=table.y_deg % 360),
        lambda table: bunched(table, 2),
        lambda table: bunched(table, 8),
        lambda table: logged_at(table, 240),
        lambda table: logged_at(table, 180),
        lambda table: logged_at(table.fillna(0), 500),
    ],
)
def test_a_loggers_faults_change_no_event(tmp_path, spoil):
    plain = counted(looking(120), tmp_path)
    assert plain[:2] == (9, 3)
    assert counted(spoil(looking(120)), tmp_path) == pytest.approx(plain, rel=0.08)


@pytest.mark.parametrize("noise_deg", [0, 0.02])
@pytest.mark.parametrize("decimals", [1, 5])
def test_a_still_eye_is_not_taken_for_a_lost_one(tmp_path, noise_deg, decimals):
    table = looking(250, noise_deg).round({"x_deg": decimals, "y_deg": decimals})
    table.to_csv(tmp_path / "a.csv", index=False)
    traces = read_traces(tmp_path / "a.csv")
    assert (traces.notes, traces.eyes[2].valid.sum()) == ((), table.x_deg.notna().sum())


def test_no_event_runs_across_a_pause_and_each_row_keeps_its_place(tmp_path):
    table = looking(250).query("t_s < 0.9 or 3.1 <= t_s < 3.9")
    table = table.assign(t_s=table.t_s + 60 * (table.t_s > 1))
    table.to_csv(path := tmp_path / "a.csv", index=False)
    gazed("events", path, "--out", tmp_path / "b.csv", "--list", tmp_path / "c.csv")
    labels, events = (pandas.read_csv(tmp_path / name) for name in ("b.csv", "c.csv"))
    assert events.label.tolist() == ["fixation", "missing", "fixation"]
    assert events.duration_s.tolist() == pytest.approx([0.9, 62.2, 0.8], abs=0.01)
    np.testing.assert_allclose(labels[["t_s", "x_deg"]], table[["t_s", "x_deg"]])


@pytest.mark.parametrize(
    ("scale", "cause"), [(np.pi / 180, "radians"), (1 / 30, "shares"), (10, "millimetres")]
)
def test_other_units_are_refused_by_name(tmp_path, scale, cause):
    with pytest.raises(InputError, match=cause):
        counted(looking(250) * np.array([1, scale, scale]), tmp_path)


def test_radians_are_read_when_they_are_stated(tmp_path):
    radians = looking(250) * np.array([1, np.pi / 180, np.pi / 180])
    assert counted(radians, tmp_path, units="rad") == pytest.approx(counted(looking(250), tmp_path))


def test_an_eye_that_is_one_value_throughout_was_never_seen(tmp_path):
    looking(100).rename(columns={"x_deg": "right_x"}).assign(left_x=0).to_csv(tmp_path / "a.csv")
    assert not read_traces(tmp_path / "a.csv").eyes[1].valid.any()


def test_a_recording_is_traces_too():
    traces = read_traces(RECORDING)
    assert (traces.subject, [note.fields for note in traces.annotations]) == ("P01", [{"trial": 1}])
    right = next(shown for shown in traces.presentations if shown.target.name == "right")
    eye = traces.between(right.start_s + 0.6, right.end_s).eyes[0]
    assert np.nanmedian(eye.degrees - traces.target.at(eye.times_s)) == pytest.approx(0, abs=0.5)
    assert np.nanmedian(eye.pupil_mm) == pytest.approx(4, abs=1)
    assert set(traces.target.distance_mm[:3]) == {570}


@pytest.mark.parametrize(
    "text",
    [
        "t_s,x_deg\n0,1.5\n0.01,\n0.02,-2\n",
        "t_s,x_deg\r0,1.5\r0.01,\r0.02,-2\r",
        "\ufeffT_S;X_Deg\r\n0;1,5\r\n0,01;NaN\r\n\r\n0,02;-2\r\n;\r\n",
        "Subject 4\n\nnote\tt_s\tx_deg\na\t0\t 1.5\nb\t0.01\tNA\nc\t2e-2\t\N{MINUS SIGN}2\n",
    ],
)
def test_a_trace_is_read_as_people_save_it(tmp_path, text):
    (path := tmp_path / "a.csv").write_bytes(text.encode())
    read = read_traces(path).eyes[2]
    np.testing.assert_array_equal(
        [read.times_s, read.degrees[:, 0]], [[0, 0.01, 0.02], [1.5, np.nan, -2]]
    )


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("0,1\n0.01,left", "line 3"),
        ("0,1\n0,2", "does not rise"),
        ("0,1\n10,2", "milliseconds"),
        ("0,640\n0.01,650", "pixels"),
        ("", "fewer than two"),
    ],
)
def test_a_doubtful_trace_is_refused_with_its_cause(tmp_path, rows, cause):
    (path := tmp_path / "a.csv").write_text(f"t_s,x_deg\n{rows}\n")
    with pytest.raises(InputError, match=cause):
        read_traces(path)

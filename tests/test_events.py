import json

import numpy as np
import pandas
import pytest

from tests.running import assert_refused, gazed
from tracker.events.classifier import classify, describe
from tracker.events.live import LiveEvents
from tracker.events.saccades import FIXATION, SACCADE
from tracker.simulation.movements import minimum_jerk
from training.events import kappa, load


def trace(rate_hz):
    """A 10° saccade at 1 s, a blink at 2 s, a pursuit from 3 to 4.5 s, and a loss from 5.5 s."""
    times_s = np.arange(0, 8, 1 / rate_hz)
    x = 10 * np.vectorize(minimum_jerk)(((times_s - 1) / 0.045).clip(0, 1)) - 10 * (
        times_s - 3
    ).clip(0, 1.5)
    degrees = np.column_stack([x, 0 * x]) + np.random.default_rng(0).normal(0, 0.02, (len(x), 2))
    degrees[(abs(times_s - 2.1) < 0.1) | (abs(times_s - 6.25) < 0.75)] = np.nan
    return times_s, degrees


@pytest.mark.parametrize("rate_hz", [100, 500])
def test_each_row_gets_its_label(tmp_path, rate_hz):
    times_s, degrees = trace(rate_hz)
    pandas.DataFrame({"t_s": times_s, "x_deg": degrees[:, 0], "y_deg": degrees[:, 1]}).to_csv(
        path := tmp_path / "a.csv", index=False
    )
    result = gazed(
        "events", path, "--out", tmp_path / "b.csv", "--list", tmp_path / "c.csv", "--json"
    )
    assert json.loads(result.stdout)["samples"] == len(times_s)
    labels = pandas.read_csv(tmp_path / "b.csv").label
    expected = {0.5: "fixation", 1.02: "saccade", 2.1: "blink", 3.8: "pursuit", 6.2: "missing"}
    assert {at: labels[round(at * rate_hz)] for at in expected} == expected
    (saccade,) = pandas.read_csv(tmp_path / "c.csv").query("label == 'saccade'").itertuples()
    assert saccade.amplitude_deg == pytest.approx(10, abs=0.3)
    assert saccade.peak_velocity_deg_s == pytest.approx(1.875 * 10 / 0.045, rel=0.15)
    assert_refused(gazed("events", path, "--out", path), "names of their own")


def test_live_finds_the_saccade_and_the_blink_that_offline_does():
    times_s, degrees = trace(100)
    live, found = LiveEvents(), []
    for part in np.array_split(np.arange(len(times_s)), 80):
        found += live.add(times_s[part], degrees[part], np.ones(len(part), bool))

    def quick(events):
        return [
            (e.label, e.start_s, round(e.duration_s, 6))
            for e in events
            if e.label in ("saccade", "blink") and not e.ongoing
        ]

    assert quick(found) == quick(describe(times_s, degrees, classify(times_s, degrees)))
    assert len(quick(found)) == 2


def test_it_agrees_with_lund2013s_coders(data):
    traces = [each.at(500) for each in load(data / "gaze" / "lund2013")]
    found = [classify(each.times_s, each.degrees) for each in traces]
    assert kappa(found, traces, SACCADE) > 0.83
    assert kappa(found, traces, FIXATION) > 0.70

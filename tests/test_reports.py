"""What every report holds, the table of many, and a subject's visits."""

import csv
import json
import re

import numpy as np
import pytest

from benchmarks.examinations import FIELD
from benchmarks.subjects import act
from tests.running import assert_refused, gazed
from tracker.core.targets import Target
from tracker.exams.registry import examination
from tracker.exams.runner import of_traces
from tracker.reports.pages import line_of
from tracker.simulation.conditions import condition_of
from tracker.traces.traces import EyeTrace, Traces


def finding_of(name, source, subject="P1", day=None):
    acted = act(1, examination(name).script(FIELD, 3), condition_of(source))
    poses, rng = np.array(acted.poses), np.random.default_rng(0)
    poses[poses[..., 3] < poses[..., 4] + 1] = np.nan
    poses[..., 0] -= [Target(0, 0, FIELD.distance_mm).seen_by(eye)[0] for eye in (0, 1)]
    times_s = np.arange(len(poses)) / 100
    eyes = {
        e: EyeTrace.of(times_s, poses[:, e, :2] + rng.normal(0, 0.02, (len(poses), 2)))
        for e in (0, 1)
    }
    (finding,) = of_traces(
        examination(name), Traces(source, eyes, None, acted.shown, subject=subject)
    )
    finding.result.recorded_at = day and f"2030-01-{day:02}T10:00:00+00:00"
    return finding


def test_a_palsy_is_incomitant_and_a_childhood_squint_is_not():
    squint, palsy = (
        finding_of("strabismus", s).result for s in ("sim:esotropia:left:20", "sim:palsy:right:0.6")
    )
    assert (squint.deviating_eye, squint.comitant, len(squint.positions)) == ("left", True, 9)
    assert (palsy.deviating_eye, palsy.comitant) == ("right", False)
    aside = palsy.positions["right"]
    assert aside.right_fixing.horizontal_pd > aside.left_fixing.horizontal_pd + 15


def test_a_palsy_has_a_limit_a_grade_and_its_saccades():
    result = finding_of("palsy", "sim:palsy:left:0.5").result
    assert (result.limits["left"].grade, result.limits["right"].grade) == (-2, 0)
    assert result.limits["left"].reached_deg < 12
    sound, weak = (result.dynamics[side]["leftwards"] for side in ("right", "left"))
    assert sound.latency_ms.value == pytest.approx(185, abs=20)
    assert (sound.gain.value, sound.pursuit_gain.value) == pytest.approx((0.94, 0.96), abs=0.06)
    assert weak.peak_velocity_at_15_deg_s.value < sound.peak_velocity_at_15_deg_s.value / 2


def test_a_report_states_its_circumstances_and_no_unearned_digit(tmp_path):
    page = finding_of("strabismus", "sim:exophoria", "<b>", 5).save(tmp_path, "a").read_text()
    text = re.sub(r"<img[^>]*>", "", page)
    for words in ("&lt;b&gt;", "2030-01-05 10:00", "57 cm", "size: A4", "Hess chart", "exophoria"):
        assert words in text
    assert not re.search(r"-0(\.0+)?\b(?!\.)|\d\.\d+ PD", text)


@pytest.mark.parametrize("samples", [100, 100_000])
def test_no_line_crosses_a_gap(samples):
    times_s = np.delete(np.arange(samples), range(50, 60)).astype(float)
    x, y = line_of(times_s, np.ones(len(times_s)))
    assert not (np.isfinite(y[:-1] + y[1:]) & (x[:-1] < 55) & (x[1:] > 55)).any()


def test_results_make_a_table_and_visits_are_compared(tmp_path):
    for day, size, subject in ((9, 12, "=P1"), (2, 30, "=P1"), (5, 29, "=P1"), (1, 20, "P2")):
        finding_of("strabismus", f"sim:esotropia:left:{size}", subject, day).save(tmp_path, "a")
    table = tmp_path / "all.csv"
    assert gazed("results", tmp_path, "--out", table).returncode == 0
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert [(row["subject"], round(float(row["horizontal_pd"]))) for row in rows] == [
        ("'=P1", 30),
        ("'=P1", 29),
        ("'=P1", 12),
        ("P2", 20),
    ]
    assert_refused(gazed("results", tmp_path, "--out", table), "all.csv")
    assert_refused(gazed("visits", tmp_path), "--subject")
    told = gazed("visits", tmp_path, "--subject==P1", "--json", "--out", tmp_path / "visits.html")
    changes = [visit["changes"][0] for visit in json.loads(told.stdout)["visits"][1:]]
    assert [each["beyond_margin"] for each in changes] == [False, True]
    assert "within its uncertainty" in (tmp_path / "visits.html").read_text()

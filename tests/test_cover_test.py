"""The cover test on a simulated subject's true angles, and once from pixels."""

import numpy as np
import pytest

from benchmarks import real_traces as real
from benchmarks import subjects
from benchmarks.examinations import FIELD
from tests.test_analysers import findings, saved
from tracker import EyeTrace, Traces, examine
from tracker.exams import strabismus
from tracker.simulation.conditions import Condition
from tracker.simulation.faults import Faults

SCRIPT = strabismus.script(FIELD)
SECONDS = sum(step.seconds for step in SCRIPT if not isinstance(step, str))
HEALTHY, SQUINT = Condition(), Condition("esotropia", (1,), 25)
BOTH = [(HEALTHY, "none", 0), (SQUINT, "esotropia", 25)]


def true_traces(condition, faults=Faults(), script=SCRIPT):
    """Each eye has a zero of its own, and is lost while it is shut."""
    acted, rng = subjects.act(2, script, condition, faults), np.random.default_rng(0)
    poses = np.array(acted.poses)
    degrees = poses[..., :2] + rng.normal(0, 0.05, poses[..., :2].shape) + [(7, -3), (-2, 5)]
    degrees[poses[..., 3] < -1] = np.nan
    eyes = {eye: EyeTrace.of(np.arange(len(poses)) / 100, degrees[:, eye]) for eye in (0, 1)}
    return Traces("", eyes, presentations=acted.shown, shared_zero=False)


def analysed(traces):
    (result,) = examine("strabismus", traces)
    return result


@pytest.mark.parametrize(
    ("condition", "finding", "open_pd", "latent"),
    [
        (Condition("exotropia", (0,), 60), "exotropia", -60, ("none", 0)),
        (Condition("esotropia", (1,), 60), "esotropia", 60, ("none", 0)),
        (Condition("exophoria", (1,), 20), "none", 0, ("exophoria", -20)),
    ],
)
def test_it_tells_manifest_from_latent(condition, finding, open_pd, latent):
    result = analysed(true_traces(condition))
    assert (result.finding, result.latent.finding) == (finding, latent[0])
    sizes = [position.manifest.horizontal_pd for position in result.positions.values()]
    assert sizes == pytest.approx([open_pd] * 9, abs=2)
    assert result.latent.horizontal_pd == pytest.approx(latent[1], abs=2.5)


def test_a_weak_eye_that_does_not_reach_its_target_is_not_taken_to():
    result = analysed(true_traces(Condition("palsy", (1,), 0.6)))
    sizes = [result.positions[name].manifest.horizontal_pd for name in ("centre", "left")]
    assert sizes == pytest.approx([10.5, 23], abs=1.5)


@pytest.mark.parametrize(("condition", "finding", "size_pd"), BOTH)
@pytest.mark.parametrize("fault", ["turn_deg", pytest.param("glance_deg", marks=pytest.mark.slow)])
@pytest.mark.parametrize("step_s", [9.6, pytest.param(2.4, marks=pytest.mark.slow)])
def test_a_turn_or_a_glance_at_any_time_changes_nothing(condition, finding, size_pd, fault, step_s):
    for at_s in np.arange(0.3, SECONDS, step_s):
        result = analysed(true_traces(condition, Faults(at_s=at_s)._replace(**{fault: 6})))
        assert (result.finding, result.horizontal_pd) == (finding, pytest.approx(size_pd, abs=2))


@pytest.mark.parametrize(("condition", "finding", "size_pd"), BOTH)
@pytest.mark.parametrize("eyes", [[0], pytest.param([1], marks=pytest.mark.slow), [0, 1]])
def test_a_slip_that_nothing_follows_never_gives_a_wrong_answer(condition, finding, size_pd, eyes):
    traces, times_s = true_traces(condition), np.arange(0.1, SECONDS, 2.4)
    results = [analysed(real.displaced(traces, eyes, np.array([5.5, 1]), s, 0.1)) for s in times_s]
    answered = [result for result in results if result.finding != "inconclusive"]
    assert len(answered) >= 0.8 * len(results)
    assert [r.horizontal_pd for r in answered] == pytest.approx([size_pd] * len(answered), abs=2)
    assert {result.finding for result in answered} == {finding}
    assert all("slipped" in r.reason for r in results if r.finding == "inconclusive")


def test_a_cover_that_is_never_put_on_hides_no_squint_and_clears_no_latent_one():
    result = analysed(true_traces(SQUINT, Faults(ignores=("cover",))))
    assert (result.finding, result.horizontal_pd) == ("esotropia", pytest.approx(25, abs=1))
    result = analysed(true_traces(Condition("exophoria", (1,), 20), Faults(ignores=("cover",))))
    assert (result.finding, result.latent) == ("none", None)


def test_with_no_eye_seen_to_be_hidden_nothing_is_cleared():
    result = analysed(true_traces(SQUINT, Faults(ignores=("cover", "wink"))))
    assert (result.finding, "never seen to be closed" in result.reason) == ("inconclusive", True)


@pytest.mark.parametrize(("condition", "finding", "size_pd"), BOTH)
def test_a_test_that_ends_with_the_second_cover_is_still_judged(condition, finding, size_pd):
    script = SCRIPT[: SCRIPT.index("Take the cover away.")]
    result = analysed(true_traces(condition, script=script))
    assert (result.finding, result.horizontal_pd) == (finding, pytest.approx(size_pd, abs=1))


@pytest.mark.slow
def test_from_pixels_with_a_slip_as_the_cover_changes_eyes():
    script = strabismus.script(FIELD._replace(by_hand=True))
    slip = Faults((1.0, 0.0, 0.0), at_s=18.6)
    result = analysed(subjects.examined(4, Condition("esotropia", (1,), 20), script, 320, slip))
    assert (result.finding, result.horizontal_pd) == ("esotropia", pytest.approx(20, abs=2))
    assert result.latent.horizontal_pd == pytest.approx(0, abs=2.5)


def resting(right_deg, left_deg):
    times_s, rng = np.arange(1000) / 100, np.random.default_rng(0)
    eyes = (rng.normal(at, 0.05, (1000, 2)) for at in (right_deg, left_deg))
    return Traces("", {eye: EyeTrace.of(times_s, degrees) for eye, degrees in enumerate(eyes)})


def test_a_trace_says_what_it_could_not_measure(tmp_path):
    straight, squint, aside = findings(
        "strabismus",
        saved(resting((0, 0), (0, 0)), tmp_path / "a.csv", "x"),
        saved(resting((0, 0), (10, 0)), tmp_path / "b.csv", "x"),
        saved(resting((25, 0), (35, 0)), tmp_path / "c.csv"),
    )
    assert (straight["finding"], straight["vertical_pd"]) == ("inconclusive", None)
    assert (squint["finding"], squint["vertical_pd"]) == ("esotropia", None)
    assert (aside["finding"], aside["horizontal_pd"]) == ("inconclusive", None)
    assert aside["positions"]["right"]["manifest"]["horizontal_pd"] == pytest.approx(17.6, abs=0.2)


def test_a_trace_whose_angle_jumps_is_not_a_squint():
    result = analysed(real.displaced(resting((0, 0), (0, 0)), [1], np.array([6, 0]), 3, 0.1))
    assert (result.finding, "slipped" in result.reason) == ("inconclusive", True)


def test_real_traces_with_a_squint_added(data):
    for traces in real.healthy_traces(data)[:14]:
        turned = real.changed(traces, 1, lambda trace: trace.degrees + np.array([12, 0]))
        assert [analysed(each).finding for each in (traces, turned)] == ["none", "esotropia"]

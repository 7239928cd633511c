import json

import numpy as np
import pytest

from benchmarks import subjects
from benchmarks.subjects import FPS, Tracked
from calibration import targets
from calibration.eyeball import DIAMETER, poses
from calibration.mapping import separation_deg
from calibration.stored import FORMAT_VERSION, Calibration, CalibrationError
from tracker.gaze.stored_pupils import gaze_of
from tracker.procedures import layouts
from tracker.simulation.anatomy import Pose
from tracker.simulation.conditions import Condition
from tracker.simulation.faults import Faults
from tracker.simulation.headset import WornCamera

FIELD = layouts.Field(-20, 20, 15, 1e6)
GRID = [Pose(x, y) for x in (-22, 0, 22) for y in (-12, 0, 12)]
SEED = 7


@pytest.fixture(scope="module")
def renderer():
    return subjects.mounted(0, SEED, 320)


@pytest.fixture(scope="module")
def acted():
    return subjects.act(SEED, [*layouts.calibration_targets(FIELD, 9), 14.0], Condition())


@pytest.fixture(scope="module")
def worn(renderer, acted):
    shown = acted.poses[: round(acted.shown[-1].end_s * FPS)]
    return Tracked().film(renderer, (pair[0] for pair in shown))


@pytest.fixture(scope="module")
def intrinsics(worn):
    return worn.estimator.intrinsics


@pytest.fixture(scope="module")
def session(worn, acted):
    return worn.filmed.seen, acted.references(0)


@pytest.fixture(scope="module")
def model(session, intrinsics, worn):
    return targets.calibrate(*session, intrinsics, worn.filmed.scale).model


def held(renderer, frames=5):
    return Tracked().film(renderer, [pose for pose in GRID for _ in range(frames)]).filmed.seen


def errors(degrees):
    return separation_deg(degrees, np.array([pose[:2] for pose in GRID]))


def test_calibrated_gaze_is_within_a_third_of_a_degree(renderer, model):
    assert errors(model.degrees(held(renderer).ellipses[4::5])).mean() < 0.3


def test_the_pupils_size_does_not_depend_on_gaze(renderer, model):
    sizes = poses(model.eyeball, held(renderer).ellipses[4::5])[:, DIAMETER]
    assert np.ptp(sizes) < 0.03 * sizes.mean()
    assert sizes.mean() == pytest.approx(Pose().pupil_mm, rel=0.15)


def test_a_stored_calibration_is_put_in_place_on_a_headset_that_sits_2_mm_off(
    renderer, model, intrinsics
):
    seen = held(renderer.slipped(np.array([1.4, -1.4, 0])), 60)
    assert errors(model.degrees(seen.ellipses[59::60])).mean() > 5
    assert errors(gaze_of(seen, intrinsics, model, True).degrees[59::60])[2:].mean() < 1


def test_a_loaded_calibration_is_put_in_place_live(renderer, model):
    tracked, off = Tracked().film(renderer, [Pose()]), renderer.slipped(np.array([1.4, -1.4, 0]))
    tracked.estimator.forget()
    tracked.estimator.adopt(model, placed=False)
    tracked.film(off, [pose for pose in GRID for _ in range(60)])
    assert errors(tracked.degrees[60::60])[3:].mean() < 1


@pytest.mark.parametrize("slip_s", [0.1, 10.0], ids=["nudge", "creep"])
def test_a_slip_is_followed(renderer, model, acted, slip_s):
    looks = [pair[0] for pair in acted.poses[-1400:]][: round((slip_s + 4) * FPS)]
    camera = WornCamera(renderer, 0, FPS, Faults((1.0, -0.9, 0.4), at_s=1, slip_s=slip_s))
    tracked = Tracked().film(renderer, looks[:1])
    tracked.estimator.adopt(model, placed=True)
    for index, pose in enumerate(looks, 1):
        tracked.add(camera.frame(pose, index / FPS), index / FPS)
    assert np.nanmedian(separation_deg(tracked.degrees[-200:], np.array(looks)[-200:, :2])) < 0.6
    assert tracked.estimator.slip_mm == pytest.approx(1.35, abs=0.4)


def test_a_stare_gives_gaze_and_millimetres_and_says_how_sure(renderer):
    gazes = Tracked().film(renderer, [Pose()] * 150).gazes[50:]
    assert all(gaze.valid for gaze in gazes)
    assert 0.01 < gazes[-1].scale_error < 0.15
    assert gazes[-1].diameter_mm == pytest.approx(Pose().pupil_mm, rel=2 * gazes[-1].scale_error)


def test_a_model_that_improves_makes_no_step(worn):
    found = [gaze for gaze in worn.gazes if gaze.valid]
    table = np.array([(*g.pupil.ellipse[:3], g.x_deg, g.y_deg, g.diameter_mm) for g in found])
    still = np.hypot(*np.diff(table[:, :2], axis=0).T) < 0.2
    assert still.sum() > 500
    assert np.hypot(*np.diff(table[:, 3:5], axis=0).T)[still].max() < 0.5
    assert abs(np.diff(np.log(table[:, 5] / table[:, 2])))[still].max() < 0.015


def test_a_frozen_scale_stays_as_it_is(renderer, acted):
    looks = [pair[0] for pair in acted.poses[:500]]
    tracked = Tracked().film(renderer, [Pose()] * 60)
    tracked.estimator.frozen = True
    before = tracked.film(renderer, [Pose()]).gazes[-1]
    model = tracked.estimator.model
    after = tracked.film(renderer, [*looks, Pose(), Pose()]).gazes[-1]
    assert tracked.estimator.model is model
    assert after.diameter_mm == pytest.approx(before.diameter_mm, rel=0.005)
    tracked.estimator.frozen = False
    assert tracked.film(renderer, looks).estimator.model.scale_error < model.scale_error


def test_dilation_does_not_move_gaze(renderer, model):
    wide = {"upper_lid_mm": 5.5, "lower_lid_mm": -5.5}
    small, large = (
        model.degrees(
            Tracked().film(renderer, [Pose(pupil_mm=mm, **wide)] * 9).filmed.seen.ellipses
        )
        for mm in (3, 7)
    )
    assert np.hypot(*(np.median(large, axis=0) - np.median(small, axis=0))) < 0.3


def test_a_target_that_was_not_looked_at_is_named_and_left_out(session, intrinsics, renderer):
    seen, references = session
    wrong = [s._replace(x_deg=8.0) if s.name == "top" else s for s in references]
    outcome = targets.calibrate(seen, wrong, intrinsics)
    assert outcome.bad == {"top": "the eye looked elsewhere"}
    assert errors(outcome.model.degrees(held(renderer).ellipses[4::5])).mean() < 0.3


def test_a_wrong_screen_size_is_refused(session, intrinsics):
    seen, references = session
    small = [s._replace(x_deg=s.x_deg / 3, y_deg=s.y_deg / 3) for s in references]
    outcome = targets.calibrate(seen, small, intrinsics)
    assert outcome.model is None
    assert "screen" in outcome.reason


def test_a_calibration_is_stored_whole_and_a_newer_one_is_refused(model, session):
    stored = json.loads(json.dumps(Calibration("a", {1: model}, {1: {}}).to_dict()))
    again, ellipses = Calibration.from_dict(stored).eyes[1], session[0].ellipses
    np.testing.assert_array_equal(again.degrees(ellipses), model.degrees(ellipses))
    with pytest.raises(CalibrationError, match="upgrade"):
        Calibration.from_dict(stored | {"format_version": FORMAT_VERSION + 1})

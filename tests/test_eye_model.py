import json

import numpy as np
import pytest

from benchmarks import subjects
from calibration import targets
from calibration.eyeball import DIAMETER, poses
from calibration.fitting import LOOK_AROUND
from calibration.mapping import separation_deg
from calibration.modeller import Modeller
from calibration.stored import Calibration, CalibrationError
from tracker.gaze.stored_pupils import gaze_of
from tracker.procedures import layouts
from tracker.simulation.anatomy import Pose
from tracker.simulation.conditions import Condition

FIELD = layouts.Field(-20, 20, 15, 1e6)
GRID = [Pose(x, y) for x in (-22, 0, 22) for y in (-12, 0, 12)]
SEED = 7


@pytest.fixture(scope="module")
def renderer():
    return subjects.mounted(0, SEED, 320)


@pytest.fixture(scope="module")
def intrinsics(renderer):
    return subjects.intrinsics_of(renderer, None)


@pytest.fixture(scope="module")
def session(renderer):
    acted = subjects.act(SEED, layouts.calibration_targets(FIELD, 9), Condition())
    references = acted.references
    return subjects.film(renderer, (pair[0] for pair in acted.poses)), references


@pytest.fixture(scope="module")
def model(session, intrinsics):
    return targets.calibrate(*session, intrinsics).model


def held(renderer, frames=5):
    return subjects.film(renderer, [pose for pose in GRID for _ in range(frames)])


def errors(degrees):
    return separation_deg(degrees, np.array([pose[:2] for pose in GRID]))


def test_calibrated_gaze_is_within_a_third_of_a_degree(renderer, model):
    assert errors(model.degrees(held(renderer).ellipses[4::5])).mean() < 0.3


def test_the_pupils_size_does_not_depend_on_gaze(renderer, model):
    sizes = poses(model.eyeball, held(renderer).ellipses[4::5])[:, DIAMETER]
    assert np.ptp(sizes) < 0.03 * sizes.mean()
    assert sizes.mean() == pytest.approx(Pose().pupil_mm, rel=0.15)


def test_a_slip_of_2_mm_is_undone(renderer, model, intrinsics):
    seen = held(renderer.slipped(np.array([1.4, -1.4, 0])), 60)
    assert errors(model.degrees(seen.ellipses[59::60])).mean() > 5
    assert errors(gaze_of(seen, intrinsics, model).degrees[59::60])[2:].mean() < 1


def test_a_stare_gives_no_model(renderer, intrinsics):
    modeller = Modeller(intrinsics)
    modeller.add(subjects.film(renderer, [Pose()] * 100))
    assert (modeller.model, modeller.problem) == (None, LOOK_AROUND)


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
        Calibration.from_dict(stored | {"format_version": 2})

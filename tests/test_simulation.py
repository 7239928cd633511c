import itertools
import math

import numpy as np
import pytest

from tracker.simulation.anatomy import Anatomy, Appearance, Camera, Pose
from tracker.simulation.movements import poses
from tracker.simulation.render import EyeRenderer

TEXTBOOK = Anatomy(pupil_offset_x_mm=0, pupil_offset_y_mm=0, kappa_x_deg=0, kappa_y_deg=0)
HEAD_ON = Camera(azimuth_deg=0, elevation_deg=0, lights_mm=())


def test_the_cornea_magnifies_the_pupil_as_paraxial_optics_predicts():
    truth = EyeRenderer(TEXTBOOK, Appearance(), HEAD_ON).truth(Pose(pupil_mm=1))
    index, depth = TEXTBOOK.refractive_index, TEXTBOOK.chamber_mm
    seen_depth = 1 / (index / depth - (index - 1) / TEXTBOOK.cornea_radius_mm)
    distance = HEAD_ON.position[2] - TEXTBOOK.apex_mm + seen_depth
    expected = HEAD_ON.focal_px * (index * seen_depth / depth) / distance
    assert truth.major == pytest.approx(expected, rel=0.003)
    assert (truth.x, truth.y) == pytest.approx((319.5, 239.5), abs=0.01)


def test_the_subjects_right_is_the_pictures_left_and_up_is_up():
    truth = EyeRenderer(TEXTBOOK, Appearance(), HEAD_ON).truth(Pose(15, 10))
    assert truth.x < 280
    assert truth.y < 220


@pytest.mark.parametrize("pose", [Pose(), Pose(25, -8, 3), Pose(-20, 5, 5, 6)])
def test_the_truth_is_where_the_pupil_is_drawn(pose):
    look = Appearance(noise=0, iris_texture=0, uneven_light=0, lid_shadow=0, lashes=3)
    eye = EyeRenderer(Anatomy(), look, Camera(lights_mm=(), roll_deg=20))
    ys, xs = np.nonzero((eye.render(pose) < (look.pupil + look.iris) / 2) & eye.clear(pose))
    truth = eye.truth(pose)
    near = np.hypot(xs - truth.x, ys - truth.y) < 0.55 * truth.major
    assert math.hypot(xs[near].mean() - truth.x, ys[near].mean() - truth.y) < 0.2
    assert near.sum() == pytest.approx(math.pi / 4 * truth.major * truth.minor, rel=0.02)


def test_a_blink_hides_the_pupil(film):
    visible = [truth.visible for _, truth in film]
    assert (visible[0], min(visible), visible[-1]) == (1, 0, 1)


def test_movements_hold_saccades_pursuit_and_blinks_at_human_speeds():
    x, y, _, upper, lower = np.array(list(itertools.islice(poses(1, 500), 30_000))).T
    speed = np.hypot(np.diff(x), np.diff(y)) * 500
    assert 400 < speed.max() < 800
    assert 0.03 < (speed > 30).mean() < 0.15
    assert 0.05 < ((speed > 5) & (speed < 25)).mean() < 0.4
    assert 8 <= np.diff(np.isclose(upper, lower).astype(int)).clip(0).sum() <= 30

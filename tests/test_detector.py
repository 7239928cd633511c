import json
import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from benchmarks import blind_spots, clips, detectors, geometry, hard_cases, scoring
from tests import naive
from tracker import InputError, PupilTracker
from tracker.detection import verifier
from tracker.detection.patterns import PatternSet
from tracker.detection.resample import resample
from tracker.simulation import degrade
from tracker.simulation.anatomy import Anatomy, Appearance, Camera, Pose
from tracker.simulation.render import EyeRenderer
from tracker.sources.files import open_footage

SHUT = Pose(upper_lid_mm=Pose().lower_lid_mm)


def miss(pupil, truth):
    return math.hypot(pupil.x - truth.x, pupil.y - truth.y)


def errors(clip):
    return scoring.score(clip, detectors.run(detectors.gazed, clip.frames, clip.stills))


def test_a_film_is_tracked_to_a_fraction_of_a_pixel(film):
    tracker = PupilTracker()
    for frame, truth in film:
        pupil = tracker.detect(frame)
        if truth.visible > 0.99:
            assert miss(pupil, truth) < 0.6
            assert (pupil.major, pupil.minor) == pytest.approx((truth.major, truth.minor), abs=1.5)
            assert 0.6 <= pupil.confidence <= 1
        elif truth.visible == 0:
            assert (pupil.valid, pupil.confidence, math.isnan(pupil.x)) == (False, 0, True)


@pytest.mark.parametrize("roll_deg", [0, 35, 100, 200])
def test_the_angle_is_the_major_axis(roll_deg):
    eye, pose = EyeRenderer(Anatomy(), Appearance(), Camera(roll_deg=roll_deg)), Pose(-30)
    pupil, truth = PupilTracker().detect(eye.render(pose)), eye.truth(pose)
    assert abs((pupil.angle_deg - truth.angle_deg + 90) % 180 - 90) < 2


@pytest.mark.parametrize("shut_frames", range(7))
def test_the_first_clear_frame_after_a_blink_or_a_jump_is_found(eye, shut_frames):
    tracker, frame, truth = PupilTracker(), eye.render(Pose()), eye.truth(Pose())
    tracker.detect(np.roll(frame, (-140, -220), (0, 1)))
    for _ in range(shut_frames):
        assert not tracker.detect(eye.render(SHUT)).valid
    pupil = tracker.detect(np.roll(frame, (140, 220), (0, 1)))
    assert (pupil.x - 220, pupil.y - 140) == pytest.approx((truth.x, truth.y), abs=0.5)


def test_exposure_and_frame_size_may_change_at_any_frame(eye):
    tracker, frame, truth = PupilTracker(), eye.render(Pose()), eye.truth(Pose())
    rng = np.random.default_rng(0)
    for zoom, gain in [(1, 1), (1, 0.15), (1, 2.2), (0.25, 1), (2, 0.5), (0.5, 1.5)]:
        resized = cv2.resize(frame, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        pupil = tracker.detect(degrade.exposed(resized, rng, gain, 1))
        expected = (np.array(truth[:2]) + 0.5) * zoom - 0.5
        assert (pupil.x, pupil.y) == pytest.approx(expected, abs=0.7)


def test_polarity_needs_no_setting_and_may_alternate(eye):
    bright = EyeRenderer(eye.anatomy, replace(eye.look, pupil=200), eye.camera)
    assert PupilTracker().detect(bright.render(Pose())).bright
    tracker = PupilTracker()
    for index in range(12):
        pupil = tracker.detect((bright if index % 2 else eye).render(Pose()))
        assert pupil.bright == bool(index % 2)
        assert miss(pupil, eye.truth(Pose())) < 0.6


def test_glints_are_found_to_a_fraction_of_a_pixel(eye):
    for pose in (Pose(), Pose(10, -8), Pose(-12, 3), Pose(0, -14, 6)):
        found = np.array(PupilTracker().detect(eye.render(pose)).glints)
        for glint in eye.truth(pose).glints:
            assert np.hypot(*(found - glint).T).min() < 0.4


def test_a_covered_pupils_centre_is_the_whole_pupils():
    clip = geometry.covered(0.4, eyes=30)
    rows = detectors.run(detectors.gazed, clip.frames, stills=True)
    assert rows[:, detectors.VALID].mean() > 0.9
    assert np.hypot(*np.nanmean(rows[:, 1:3] - clip.centres, axis=0)) < 1


@pytest.mark.parametrize("name", hard_cases.RENDERED)
def test_rendered_hard_cases(name, monkeypatch):
    monkeypatch.setattr(hard_cases, "EYES_PER_CASE", 25)
    missed, wrong, closed = errors(hard_cases.rendered(name))
    assert (missed <= 5, wrong <= 5, closed) == (True, True, 0)


def test_real_eyes(data):
    teyed, meye, korde = groups = [errors(clips.load(data, name)) for name in clips.GROUPS]
    assert (teyed.missed <= 1.4, meye.missed <= 8.6, korde.missed <= 44.3) == (True,) * 3
    missed, wrong, closed = scoring.mean(groups)
    assert (missed <= 9.05, wrong <= 2, closed <= 2) == (True,) * 3


@pytest.mark.slow
def test_learning_does_not_drift(data):
    clip, tracker = clips.load(data, "teyed"), PupilTracker()
    first, *_, last = (
        scoring.score(clip, np.array([tracker.detect(frame)[:6] for frame in clip.frames], float))
        for _ in range(8)
    )
    assert last.missed <= first.missed + 0.2


def test_only_pupils_are_learned(film, eye):
    tracker, generated = PupilTracker(), PatternSet.generated().to_dict()
    for _ in range(20):
        tracker.detect(eye.render(SHUT))
    assert tracker.patterns.to_dict() == generated
    for frame, _ in film:
        tracker.detect(frame)
    assert sum(each.uses for each in tracker.patterns.patterns) > 250
    for pixels in tracker.patterns.bank.pixels:
        ink = cv2.moments(255.0 - pixels)
        assert abs(ink["m10"] / ink["m00"] - 7.5) < 1


def test_with_no_patterns_that_fit_there_is_no_pupil(film):
    tracker = PupilTracker()
    stored = tracker.patterns.to_dict()
    stored["patterns"] = [{**stored["patterns"][0], "pixels": [[128] * 16] * 16}]
    tracker.patterns = PatternSet.from_dict(stored)
    frame, truth = film[0]
    assert not tracker.detect(frame).valid
    tracker.teach(frame, truth.x, truth.y, truth.major)
    assert miss(tracker.detect(frame), truth) < 0.6


@pytest.mark.parametrize("split", [0, 77, 185])
def test_a_restored_tracker_carries_on_exactly(film, split):
    first, second = PupilTracker(), PupilTracker()
    for frame, _ in film[:split]:
        first.detect(frame)
    second.restore(json.loads(json.dumps(first.state())))
    assert all(repr(first.detect(f)) == repr(second.detect(f)) for f, _ in film[split:])


def test_anything_that_is_no_eye_is_survived_and_not_believed():
    rng, tracker = np.random.default_rng(0), PupilTracker()
    for trial in range(150):
        height = rng.integers(32, 260)
        shape = (height, rng.integers(max(32, height // 4), 250))
        noise = rng.integers(0, 256, shape, np.uint8)
        kinds = noise, noise // 64, np.full(shape, trial, np.uint8), np.sort(noise), noise | 0xF0
        assert not tracker.detect(kinds[trial % 5]).valid


@pytest.mark.parametrize("sigma", [2, 8, 60])
@pytest.mark.parametrize("shape", [(128, 128), (480, 640)])
def test_a_covered_lens_gives_no_pupil(shape, sigma):
    rng, grey = np.random.default_rng(0), np.full(shape, 100, np.uint8)
    frames = (degrade.exposed(grey, rng, 1, sigma) for _ in range(100))
    assert sum(PupilTracker().detect(frame).valid for frame in frames) <= 1


def test_a_pupil_cut_by_any_edge_is_still_found_whole(eye):
    frame, truth, tracker = eye.render(Pose()), eye.truth(Pose()), PupilTracker()
    rng, misses = np.random.default_rng(0), []
    for _ in range(150):
        left, top = np.array(truth[:2]) - rng.choice([10, 40, 160, 190], 2) + rng.normal(0, 9, 2)
        left, top = int(left), int(top)
        pupil = tracker.detect(frame[top : top + 200, left : left + 200])
        if pupil.valid:
            misses.append(math.hypot(pupil.x + left - truth.x, pupil.y + top - truth.y))
    assert len(misses) > 50
    assert np.percentile(misses, 90) < 5


def test_any_memory_layout_gives_the_same_pupil(film):
    frame = film[0][0]
    views = np.asfortranarray(frame), np.frombuffer(frame.tobytes(), np.uint8).reshape(frame.shape)
    assert [PupilTracker().detect(view) for view in views] == [PupilTracker().detect(frame)] * 2


@pytest.mark.parametrize(
    "image",
    [
        None,
        np.zeros((64, 64, 3), "u1"),
        np.zeros((64, 64)),
        np.zeros((0, 0), "u1"),
        np.zeros((40, 900), "u1"),
    ],
)
def test_an_unusable_image_is_refused(image):
    with pytest.raises(InputError, match=r"uint8|each side"):
        PupilTracker().detect(image)


def test_the_network_equals_its_oracle(film):
    stored, layers = np.load(verifier.WEIGHTS), range(len(verifier.LAYERS))
    kernels, biases = ([stored[f"{kind}{i}"] for i in layers] for kind in ("kernel", "bias"))
    network = verifier.trained_network()
    for x in (20.0, 200.0, 320.0):
        patch = verifier.cut_patch(film[0][0], x, 240.0, 90.0)
        expected = naive.network(kernels, biases, verifier.LAYERS, patch)
        np.testing.assert_allclose(verifier.judge(network, patch), expected, atol=1e-3)


@pytest.mark.parametrize("step", [0.4, 1.0, 1.7, 3.0, 4.0, 7.3])
def test_resampling_keeps_pixel_centres(step):
    ramp, out = np.add.outer(np.arange(100), np.arange(100)).astype(np.uint8), np.empty((8, 9), "f")
    resample(ramp, 20.25, 10.5, step, out)
    error = out - (30.75 + step * np.add.outer(np.arange(8), np.arange(9)))
    assert abs(error).max() <= (0.15 if step <= 3 else 1)


@pytest.mark.parametrize("angle_deg", [0, 40, 90, 125])
def test_a_pupil_is_followed_as_it_flattens(film, angle_deg):
    clip = clips.Clip("", [film[0][0]], np.array([film[0][1][:2]]), np.zeros(1, bool))
    tracker = PupilTracker()
    for ratio in np.geomspace(1, 0.26, 20):
        flat = blind_spots.squeezed(clip, "", ratio, angle_deg or 180)
        pupil = tracker.detect(flat.frames[0])
        assert (pupil.x, pupil.y) == pytest.approx(tuple(flat.centres[0]), abs=2)
    assert pupil.minor / pupil.major < 0.3


def test_real_flat_bright_and_glared_pupils(data):
    tracker, side_gaze = PupilTracker(), open_footage(data / "others/pupil-core-reading/eye0.mp4")
    assert all(tracker.detect(image).valid for image, *_ in side_gaze)
    missed, wrong, _ = errors(clips.load(data, "mouse-bright"))
    assert (missed <= 20, wrong <= 2) == (True, True)
    teyed = clips.load(data, "teyed")
    first = clips.Clip("", teyed.frames[:600], teyed.centres[:600], teyed.closed[:600])
    assert errors(blind_spots.squeezed(teyed, "", 1 / 3, 0)).missed <= 3
    assert errors(blind_spots.glared(first, "", 90)).wrong <= 2


def test_text_is_no_pupil(monkeypatch):
    monkeypatch.setattr(blind_spots, "PICTURES", 100)
    assert errors(blind_spots.text()).closed <= 1

"""A scene camera: its markers and lens, gaze on surfaces, and what is kept and exported."""

import csv
import itertools
import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import psutil
import pytest

from benchmarks.scene import turned_deg
from calibration.lens import Lens
from calibration.surfaces import Pose
from firmware_config.rig_file import PROFILES, load_rig
from firmware_config.scene import Scene
from tests.running import Daemon, Recorder, assert_refused, gazed
from tests.test_nothing_lost import rewritten
from tracker import Client, GazedError, read_recording
from tracker.core.frames import Frame
from tracker.core.video_output import video_writer
from tracker.events.both_eyes import head_at, in_the_world
from tracker.events.classifier import classify
from tracker.events.saccades import FIXATION
from tracker.recording.reader import RecordingFile
from tracker.scene.mapping import SurfaceMapper, outline_px
from tracker.scene.markers import find_markers
from tracker.scene.watcher import SceneWatcher, surfaces_of
from tracker.simulation import anatomy, room
from tracker.stream import topics
from tracker.stream.scene_gaze import lens_of
from tracker.tools import scene_demo

SCENE = Scene("sim", lens=room.LENS)


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def rig(tmp_path):
    return shutil.copy(PROFILES["simulator"], tmp_path / "rig.toml")


def test_real_tags_are_found_at_their_angles(data):
    paths = sorted(data.glob("scene/tags-turned/*.png"))
    assert len(paths) == 7
    errors_deg = []
    for path in paths:
        (_, corners), *_ = find_markers(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))
        errors_deg.append(turned_deg(corners) - int(path.stem.rpartition("_")[2]))
    # The set's own camera stands askew: AprilTag's detector is 2° out on average too.
    assert abs(errors_deg - np.mean(errors_deg)).max() < 2.2
    assert abs(np.mean(errors_deg)) < 2.5


def test_a_real_lens_is_measured_and_saved_in_the_rig(data, rig):
    board = data / "scene" / "checkerboard"
    result = gazed("scene", "lens", f"--rig={rig}", "--scene=sim", f"--from={board}", "--json")
    assert json.loads(result.stdout)["error_px"] < 0.5
    assert load_rig(rig).scene.lens.size == cv2.imread(str(board / "000_world.png")).shape[1::-1]
    assert_refused(
        gazed("scene", "lens", f"--rig={rig}", "--scene=0", f"--from={board}"), "unchanged"
    )
    pupils = data / "others" / "pupil-core-reading" / "world.intrinsics"
    rig.write_text(PROFILES["simulator"].read_text())
    assert gazed("scene", "lens", f"--rig={rig}", "--scene=sim", f"--from={pupils}").returncode == 0
    assert load_rig(rig).scene.lens.size == (1280, 720)


def test_a_film_with_no_board_leaves_the_rig_alone(rig, tmp_path):
    before = rig.read_text()
    cv2.imwrite(str(wall := tmp_path / "wall.png"), np.full((120, 160), 90, np.uint8))
    refused = gazed("scene", "lens", f"--rig={rig}", "--scene=sim", f"--from={wall}")
    assert_refused(refused, "checkerboard was seen in 0")
    assert rig.read_text() == before


def test_markers_are_printed_and_never_overwritten(tmp_path):
    assert gazed("scene", "markers", cwd=tmp_path).returncode == 0
    assert (tmp_path / "markers.pdf").read_bytes().startswith(b"%PDF")
    assert_refused(gazed("scene", "markers", cwd=tmp_path), "markers.pdf")


@pytest.mark.parametrize("fisheye", [False, True])
def test_a_lens_undoes_itself(fisheye):
    lens = Lens.of((1280, 720), (800, 790), (650, 350), (-0.1, 0.02, 0, 0), fisheye)
    pixels = np.random.default_rng(0).uniform(0, (1280, 720), (200, 2))
    assert lens.pixels(lens.rays(pixels)) == pytest.approx(pixels, abs=0.01)


def test_a_surface_holds_with_one_marker_and_is_not_valid_with_none():
    image, watcher = room.SceneCamera().frame(0.02), SceneWatcher(SCENE, room.SCREEN)
    mapper, screen = SurfaceMapper(SCENE, room.SCREEN), surfaces_of(SCENE, room.SCREEN)["screen"]
    lens, outlines, told = lens_of(SCENE, room.LENS.size), [], []
    found = dict(find_markers(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)))
    for number, hidden in enumerate([[], [580, 581, 582, 583, 584], [585]]):
        for id_ in hidden:
            cv2.fillConvexPoly(image, found[id_].round().astype(int), (200, 200, 200))
        sighting = watcher.look(Frame(image, number, number * 33_000_000), 0.0)
        told.append(mapper.add_sighting(sighting)[-1])
        outlines += [outline_px(screen, Pose.of(p), lens) for p in sighting.poses.values()][:1]
    assert [(m["valid"], m["num_detected_markers"]) for m in told] == [
        (True, 6),
        (True, 1),
        (False, 0),
    ]
    assert np.hypot(*(outlines[0] - outlines[1]).T).mean() < 15
    assert told[2]["gaze_on_surfaces"] == []


def test_the_scene_outlives_its_process_and_surfaces_are_kept(start, rig):
    with Client(start(f"--rig={rig}", "--scene=sim", "--fps=30").port) as client:
        sighting = next(each for each in client.messages("scene") if each.get("poses"))
        screen = surfaces_of(SCENE, room.SCREEN)["screen"]
        pose, lens = Pose.of(sighting["poses"]["screen"]), lens_of(SCENE, room.LENS.size)
        drawn = {"corners_px": outline_px(screen, pose, lens).tolist(), "marker_mm": 48}
        drawn["markers"] = {id_: at for id_, at in sighting["markers"].items() if id_ != "586"}
        with pytest.raises(GazedError, match="letters"):
            client.request("surface.define", name="../desk", **drawn)
        client.request("surface.define", name="desk", **drawn)
        (desk,) = load_rig(rig).scene.surfaces
        assert (desk.width_mm, desk.height_mm) == pytest.approx((530, 300), rel=0.03)

        heard = client.messages("notify.scene.", "surfaces.desk")
        assert next(each for each in heard if each.get("valid"))["name"] == "desk"
        psutil.Process(client.status()["scene_camera"]["pid"]).kill()
        notices = (each["subject"] for each in heard if "subject" in each)
        assert list(itertools.islice(notices, 2)) == ["scene.lost", "scene.back"]
        assert next(each for each in heard if each.get("valid"))["name"] == "desk"


@pytest.fixture(scope="module")
def calibrated(request):
    daemon = Daemon("--source=sim", "--scene=sim", "--fps=60")
    request.addfinalizer(daemon.kill)
    with Client(daemon.port) as client:
        client.request("subject.set", id="free")
    scene_demo.calibrate(daemon.port)
    return daemon


@pytest.fixture(scope="module")
def scored(calibrated, tmp_path_factory):
    path = tmp_path_factory.mktemp("scene") / "free.mcap"
    recorder = Recorder(calibrated.port, path, "--scene-video")
    scores = []
    while sum(len(each.errors_deg) for each in scores) < 260:  # a busy machine renders fewer
        scores.append(scene_demo.score(calibrated.port, 9))
    recorder.stop()
    errors_deg, seen_shares = zip(*scores, strict=True)
    return path, (np.concatenate(errors_deg), min(seen_shares))


def test_gaze_stays_on_its_targets_while_the_head_moves(scored):
    errors_deg, seen_share = scored[1]
    assert (len(errors_deg) > 200, seen_share > 0.9) == (True, True)
    assert np.median(errors_deg) < 0.5


def test_a_point_held_while_the_head_turns_is_a_fixation():
    def held_deg(time_s):
        return room.with_a_free_head(anatomy.Pose(), 0, time_s, room.SCREEN.distance_mm)[:2]

    camera, watcher, head = room.SceneCamera(), SceneWatcher(SCENE, room.SCREEN), [(0, 0, 0)]
    for number in range(75):
        stamp_s = number / room.FPS
        watcher.look(Frame(camera.frame(stamp_s), number, round(stamp_s * 1e9)), stamp_s)
        if watcher.flow:
            ray = anatomy.direction(*held_deg(stamp_s)) * (1, -1, 1)
            head.append((stamp_s - room.STAMPED_LATE_S, *(head[-1][1:] - watcher.flow.at(ray))))
    times_s = np.arange(5, 240) / 100
    degrees = np.random.default_rng(0).normal([held_deg(each) for each in times_s], 0.03)
    world = in_the_world(times_s, degrees, head_at(np.array(head), times_s))
    in_head, in_world = (np.mean(classify(times_s, each) == FIXATION) for each in (degrees, world))
    assert (in_head < 0.3, in_world > 0.9) == (True, True)


@pytest.mark.slow  # and needs both cores, for the scene's every frame
def test_a_recording_tells_such_fixations_from_pursuit(scored):
    events = read_recording(scored[0]).movements
    seconds = {
        label: sum(each.duration_s for each in events if each.label == label)
        for label in ("fixation", "pursuit")
    }
    assert seconds["fixation"] > 4 * seconds["pursuit"] + 2


def test_surfaces_have_what_psychopy_reads(calibrated):
    with Client(calibrated.port) as client:
        gazes, items = {}, []
        for message in client.messages("gaze.3d.", "surfaces.psychopy_iohub_surface"):
            if message["topic"].startswith("gaze"):
                gazes[message["topic"], message["timestamp"]] = message
            elif len(items := items + message["gaze_on_surfaces"]) > 60:
                break
    item = next(each for each in items[::-1] if each["on_surf"] and each["confidence"] >= 0.6)
    gaze = gazes[tuple(item["base_data"])]
    assert {"id", "norm_pos", "diameter", "sphere", "phi", "theta"} <= gaze["base_data"][0].keys()
    assert 350 < np.linalg.norm(gaze["gaze_point_3d"]) < 1600
    assert gaze["norm_pos"] == pytest.approx(
        lens_of(SCENE, room.LENS.size).place(gaze["gaze_point_3d"]), abs=1e-3
    )


PYPLR_STAMP = """
import os, sys, time
from pyplr.pupil import PupilCore

core = PupilCore(request_port=sys.argv[1])
core.notify({"subject": "frame_publishing.set_format", "format": "bgr"})
time.sleep(1)
stamped, _ = core.light_stamper(core.new_annotation("light"), timeout=8, threshold=50).result()
os._exit(not stamped)  # its sockets linger for ever
"""


def test_pyplr_stamps_a_light_in_the_scene(start, video, tmp_path):
    pytest.importorskip("pyplr.pupil")
    with video_writer(path := tmp_path / "light.mp4", 30) as write:
        for number in range(30):
            write(np.full((240, 320, 3), 200 if number > 20 else 20, np.uint8))
    port = start("--source", video, "--scene", path, "--loop").port
    subprocess.run([sys.executable, "-c", PYPLR_STAMP, str(port)], check=True, timeout=30)


def test_scene_video_is_kept_only_on_request(calibrated, tmp_path):
    gazed("record", f"--port={calibrated.port}", f"--out={tmp_path / 'a.mcap'}", "--seconds=1")
    gazed("export", tmp_path / "a.mcap", "--format=surfaces", f"--out={tmp_path / 'a'}")
    assert (tmp_path / "a" / "surface_dwell.csv").exists()
    assert not (tmp_path / "a" / "world.mp4").exists()


def test_surfaces_export_as_pupil_players_do(scored, data, tmp_path):
    result = gazed("export", scored[0], "--format=surfaces", f"--out={tmp_path}")
    assert result.returncode == 0, result.stderr
    for theirs in (data / "others" / "pupil-player-surfaces").glob("*.csv"):
        ours = tmp_path / theirs.name.replace("Surface 1", "screen")
        first = [path.read_text().splitlines()[0].split(",") for path in (ours, theirs)]
        assert first[0] == first[1] or (first[0][0] == first[1][0] and first[0][1].isdigit())
    (dwell,) = rows_of(tmp_path / "surface_dwell.csv")
    assert 7 < float(dwell["dwell_s"]) <= float(dwell["visible_s"]) + 0.2
    assert cv2.VideoCapture(str(tmp_path / "world.mp4")).read()[1].shape == (720, 1280, 3)
    assert cv2.imread(str(tmp_path / "heatmap_screen.png")).std() > 20


def test_dropped_scene_frames_never_leave_more_dwell_than_view(scored, tmp_path):
    sightings = itertools.count(1)
    entries = RecordingFile(scored[0])
    kept = (each for each in entries if each.topic != topics.SIGHTING or next(sightings) % 12 > 2)
    path = rewritten(tmp_path / "thinned.mcap", kept)
    assert gazed("export", path, "--format=surfaces", f"--out={tmp_path}").returncode == 0
    (dwell,) = rows_of(tmp_path / "surface_dwell.csv")
    assert 0 < float(dwell["dwell_s"]) <= float(dwell["visible_s"]) + 0.2


def test_a_pupil_core_folders_world_video_is_processed(data, tmp_path):
    folder = shutil.copytree(data / "others" / "pupil-core-reading", tmp_path / "000")
    folder.chmod(0o700)
    frames, camera = len(np.load(folder / "world_timestamps.npy")), room.SceneCamera()
    with video_writer(folder / "world.mp4", 30) as write:
        for number in range(frames):
            write(camera.frame(number / 30))
    out, screen = tmp_path / "a.mcap", "--screen=530x300@570"
    result = gazed("process", folder, f"--out={out}", "--scene-video", screen)
    assert result.returncode == 0, result.stderr
    sightings = read_recording(out).sightings
    assert len(sightings) == frames
    assert all(len(each.markers) >= 3 for each in sightings)


def test_a_scene_video_is_processed_beside_an_eyes(video, tmp_path):
    camera = room.SceneCamera()
    with video_writer(world := tmp_path / "world.mp4", 30) as write:
        for number in range(20):
            write(camera.frame(number / 30))
    out, screen = tmp_path / "a.mcap", "--screen=530x300@570"
    result = gazed("process", f"--source={video}", f"--scene={world}", f"--out={out}", screen)
    assert result.returncode == 0, result.stderr
    sightings = read_recording(out).sightings
    assert ["screen" in each.poses for each in sightings] == [True] * 20
    turned_deg = sightings[-1].head_deg[0]
    assert 12 < turned_deg < 30
    assert_refused(gazed("export", out, "--format=surfaces", f"--out={tmp_path}"), "calibrated")

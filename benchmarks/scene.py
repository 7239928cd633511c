"""The scene camera: markers and a lens in real photos, and a rendered subject with a free head."""

import json
import math
import subprocess
import tempfile
import timeit
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.peers import Setup
from benchmarks.scoring import print_table
from benchmarks.stream import latency_cells
from calibration.lens import Lens
from calibration.surfaces import locate
from firmware_config.scene import square
from tracker import Client
from tracker.core.arrays import Bytes, Floats
from tracker.scene.checkerboard import measure_lens
from tracker.scene.markers import SEARCH_EVERY, TILES, MarkerFollower, find_markers
from tracker.simulation.room import LOOKED_AT_MM, SceneCamera
from tracker.tools import scene_demo
from tracker.tools.latency.launch import private_daemon
from tracker.tools.latency.measure import measure
from tracker.tools.latency.report import summarise

TURNED_LENS = Lens.of((1056, 792), (329.873, 332.946), (528, 396))  # from that set's test_info.yaml
TURNED_MM = 65.0
SCORED_S = 34  # two laps of the subject's leaning


def turned_deg(corners: Floats) -> float:
    """About the vertical, for a tag of the set `tags-turned`."""
    pose = locate(np.array(square(0, 0, TURNED_MM)), TURNED_LENS.rays(corners))
    return np.degrees(np.arctan(-pose.turn[0, 2] / pose.turn[2, 2])) if pose else np.nan


def _grey(path: Path) -> Bytes:
    return np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))


def _following_ms(grey: Bytes) -> float:
    """With its share of the searches for new markers."""
    follower, known = MarkerFollower(), dict(find_markers(grey))
    follower.find(grey, {})
    frames = SEARCH_EVERY * math.prod(TILES)
    return 1000 * timeit.timeit(lambda: follower.find(grey, known), number=frames) / frames


def _peers(setup: Setup, greys: list[Bytes]) -> list[list[float]]:
    if not (python := setup.environment("apriltags")):
        return [[np.nan] * 3] * len(greys)
    with tempfile.TemporaryDirectory() as folder:
        np.savez(given := Path(folder, "greys.npz"), *greys)
        script = Path(__file__).with_name("apriltags_peer.py")
        lines = subprocess.run([python, "-P", script, given], stdout=subprocess.PIPE).stdout
    return [json.loads(line) for line in lines.splitlines()]


def markers(setup: Setup) -> None:
    paths = sorted(setup.data.glob("scene/tags-*/*.??g"))
    greys = [_grey(path) for path in paths]
    greys.append(cv2.cvtColor(SceneCamera().frame(3.0), cv2.COLOR_BGR2GRAY))
    cv2.setNumThreads(1)

    def rows() -> Iterator[list[object]]:
        names = [path.stem for path in paths] + ["a rendered screen"]
        for name, grey, (full, halved, ms) in zip(names, greys, _peers(setup, greys), strict=True):
            found = find_markers(grey)
            angle = f"{turned_deg(found[0][1]):.1f}" if "rotation" in name else ""
            times = f"{_following_ms(grey):.1f}", f"{ms:.1f}"
            yield [name, len(found), f"{halved} / {full}", *times, angle]

    header = ["", "gazed", "pupil-apriltags: halved / full"]
    print_table("Tags found", [*header, "following, ms", "its ms", "angle, °"], rows())
    boards = sorted(setup.data.glob("scene/checkerboard/*.png"))
    greys = [_grey(path) for path in boards]
    lens, error_px, views = measure_lens(greys, lambda _: None)
    row = [views, "fisheye" if lens.fisheye else "ordinary", f"{error_px:.2f}"]
    print_table("The checkerboard", ["views", "model", "RMS error, px"], [row])


def free_head(_: Setup) -> None:
    def row(marker_mm: float | None) -> list[object]:
        with private_daemon(["--source=sim", "--scene=sim"]) as port, Client(port) as client:
            scene_demo.calibrate(port, marker_mm=marker_mm)
            errors_deg, seen = scene_demo.score(port, SCORED_S)
            pupils = latency_cells(summarise(measure(client, 10)))[0]
        errors = f"{errors_deg.mean():.2f}", f"{np.percentile(errors_deg, 95):.2f}"
        return ["one marker" if marker_mm else "the page", *errors, f"{seen:.0%}", pupils]

    header = ["calibrated on", "mean, °", "p95", "screen seen", "pupils: p50 / p99 / max, ms"]
    print_table("Gaze on a screen", header, map(row, (None, LOOKED_AT_MM)))

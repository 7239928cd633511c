"""The highest rate at which two eyes' pupils and gaze are kept up with."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2

from benchmarks import clips, subjects
from benchmarks.peers import Setup
from benchmarks.scoring import print_table
from benchmarks.stream import SIZE
from calibration.fitting import fit_eyeball
from calibration.model import typical_axis, uncalibrated
from calibration.observations import Intrinsics, Observations
from calibration.stored import Calibration
from tracker import Client
from tracker.tools.latency.launch import private_daemon
from tracker.tools.latency.measure import measure
from tracker.tools.latency.report import summarise

RATES, SECONDS = (200, 300, 400, 500, 700, 1000), 10
LOOP = slice(250, 450)  # as many as the daemon keeps in memory


def _calibration(seen: Observations) -> Calibration:
    """The loop is too short for the daemon to fit its own model."""
    fitted = seen.clear().spread_out()
    fit = fit_eyeball(fitted, Intrinsics(*SIZE))
    assert fit
    model = uncalibrated(fit, fitted, typical_axis(fit.eyeball, fitted.ellipses), 0.0)
    return Calibration("", {0: model, 1: model})


def _rows(folder: Path, calibration: Calibration) -> Iterator[list[object]]:
    for fps in RATES:
        arguments = [*[f"--source={folder}"] * 2, "--loop", f"--fps={fps}"]
        with private_daemon(arguments) as port, Client(port) as client:
            client.request("calibration.set", calibration=calibration.to_dict())
            time.sleep(5)  # while the modelling process starts
            report = summarise(measure(client, SECONDS))
        eyes = report["eyes"]
        yield [
            fps,
            f"{min(eye['fps'] for eye in eyes):.0f}",
            f"{sum(eye['dropped'] for eye in eyes)} of {sum(eye['samples'] for eye in eyes)}",
            *(f"{report[key]['p99']:.2f}" for key in ("latency_ms", "gaze_latency_ms")),
        ]


def rate(setup: Setup) -> None:
    frames = [cv2.resize(frame, SIZE) for frame in clips.load(setup.data, "teyed").frames[:1500]]
    calibration = _calibration(subjects.tracked(frames, subjects.FPS))
    with tempfile.TemporaryDirectory() as folder:
        for index, frame in enumerate(frames[LOOP]):
            cv2.imwrite(f"{folder}/{index}.pgm", frame)
        header = ["fps asked", "held", "dropped", "p99 of pupils, ms", "of gaze"]
        print_table("Two 640x480 eyes from memory", header, _rows(Path(folder), calibration))

"""The highest rate at which two eyes' pupils and gaze are kept up with."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2

from benchmarks import clips
from benchmarks.peers import Setup
from benchmarks.scoring import print_table
from benchmarks.stream import SIZE
from tracker import Client
from tracker.tools.latency.launch import private_daemon
from tracker.tools.latency.measure import measure
from tracker.tools.latency.report import summarise

RATES, SECONDS = (200, 300, 400, 500, 700, 1000), 10
LOOP = slice(250, 450)  # as many as the daemon keeps in memory


def _rows(folder: Path) -> Iterator[list[object]]:
    for fps in RATES:
        arguments = [*[f"--source={folder}"] * 2, "--loop", f"--fps={fps}"]
        with private_daemon(arguments) as port, Client(port) as client:
            time.sleep(5)  # while the process that finds events starts
            report = summarise(measure(client, SECONDS))
        eyes = report["eyes"]
        yield [
            fps,
            f"{min(eye['fps'] for eye in eyes):.0f}",
            f"{sum(eye['dropped'] for eye in eyes)} of {sum(eye['samples'] for eye in eyes)}",
            *(f"{report[key]['p99']:.2f}" for key in ("latency_ms", "gaze_latency_ms")),
        ]


def rate(setup: Setup) -> None:
    frames = [cv2.resize(frame, SIZE) for frame in clips.load(setup.data, "teyed").frames[LOOP]]
    with tempfile.TemporaryDirectory() as folder:
        for index, frame in enumerate(frames):
            cv2.imwrite(f"{folder}/{index}.pgm", frame)
        header = ["fps asked", "held", "dropped", "p99 of pupils, ms", "of gaze"]
        print_table("Two 640x480 eyes from memory", header, _rows(Path(folder)))

"""Two eyes from memory: the highest rate that is kept up with, and what 100 fps costs."""

import contextlib
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import psutil

from benchmarks import clips
from benchmarks.floor import floor_ms
from benchmarks.peers import Setup
from benchmarks.scoring import print_table
from benchmarks.stream import SIZE
from tracker import Client
from tracker.tools.latency.launch import private_daemon
from tracker.tools.latency.measure import measure
from tracker.tools.latency.report import summarise

SECONDS = {250: 10, 500: 10, 1000: 60}  # for each rate
COST_S = 20
STARTING_S = 20  # by when the eye model is refitted at its usual pace
LOOP = slice(250, 350)  # few enough for the daemon to keep in memory


@contextlib.contextmanager
def tracking(setup: Setup, fps: int) -> Iterator[Client]:
    with tempfile.TemporaryDirectory() as folder:
        for index, frame in enumerate(clips.load(setup.data, "teyed").frames[LOOP]):
            cv2.imwrite(str(Path(folder, f"{index}.pgm")), cv2.resize(frame, SIZE))
        arguments = [*[f"--source={folder}"] * 2, "--loop", f"--fps={fps}"]
        with private_daemon(arguments) as port, Client(port) as client:
            time.sleep(STARTING_S)
            yield client


def rate(setup: Setup) -> None:
    def row(fps: int, seconds: int) -> list[object]:
        with tracking(setup, fps) as client:
            report = summarise(measure(client, seconds))
        eyes = report["eyes"]
        return [
            fps,
            f"{min(eye['fps'] for eye in eyes):.0f}",
            f"{sum(eye['dropped'] for eye in eyes)} of {sum(eye['samples'] for eye in eyes)}",
            *(f"{report[key]['p99']:.2f}" for key in ("latency_ms", "gaze_latency_ms")),
        ]

    header = ["fps asked", "held", "dropped", "p99 of pupils, ms", "of gaze"]
    print_table("Two 640x480 eyes from memory", header, (row(*each) for each in SECONDS.items()))


def cost(setup: Setup) -> None:
    def spread(milliseconds: object) -> str:
        return "{:.2f} / {:.2f}".format(*np.percentile(np.array(milliseconds), [50, 99]))

    with tracking(setup, 100) as client:
        daemon = psutil.Process(client.status()["pid"])
        family, began_s = [daemon, *daemon.children(recursive=True)], time.monotonic()
        before_s = sum(sum(each.cpu_times()[:2]) for each in family)
        found = measure(client, COST_S)
        share = (sum(sum(each.cpu_times()[:2]) for each in family) - before_s) / (
            time.monotonic() - began_s
        )
        megabytes = [each.memory_info().rss / 1e6 for each in family]
    rows = [
        ["frame to subscriber, p50 / p99, ms", spread(np.divide(found.total_ns, 1e6))],
        ["the floor", spread(floor_ms(COST_S))],
        ["detector start to publish", spread(np.divide(found.detect_ns, 1e6))],
        ["share of a core", f"{share:.0%}"],
        ["memory, MB", f"{sum(megabytes):.0f} ({' + '.join(f'{each:.0f}' for each in megabytes)})"],
    ]
    print_table("The daemon and its children at 100 fps", ["", ""], rows)

"""The whole daemon on real frames: latency to another process, drops and memory."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import psutil

from benchmarks import clips
from benchmarks.mjpeg_camera import MjpegCamera
from benchmarks.peers import Setup
from benchmarks.scoring import print_table
from tracker import Client
from tracker.latency.launch import private_daemon
from tracker.latency.measure import measure
from tracker.latency.report import summarise

SECONDS = 30
SIZE = (640, 480)


def _row(name: str, sources: list[str]) -> list[object]:
    arguments = [*(f"--source={source}" for source in sources), "--fps=100", "--loop"]
    with private_daemon([*arguments, "--backend=cpu"]) as port, Client(port) as client:
        report = summarise(measure(client, SECONDS))
        megabytes = psutil.Process(client.status()["pid"]).memory_info().rss / 1e6
    latencies = (report["latency_ms"], report["bare_hop_ms"])
    return [
        name,
        *(" / ".join(f"{value:.2f}" for value in each.values()) for each in latencies),
        " of ".join(str(sum(eye[key] for eye in report["eyes"])) for key in ("dropped", "samples")),
        f"{megabytes:.0f}",
    ]


def stream(setup: Setup) -> None:
    def rows(folder: str) -> Iterator[list[object]]:
        enlarged = str(Path(folder, "teyed.mp4"))
        writer = cv2.VideoWriter(enlarged, cv2.VideoWriter.fourcc(*"mp4v"), 100, SIZE, False)
        for frame in clips.load(setup.data, "teyed").frames:
            writer.write(cv2.resize(frame, SIZE))
        writer.release()
        meye = str(clips.footage_path(setup.data / "eyes" / "meyedemo-human"))
        yield _row("meyedemo-human twice", [meye, meye])
        yield _row("teyed, enlarged, twice", [enlarged, enlarged])
        yield _row("sim", ["sim"])
        frames = clips.load(setup.data, "meyedemo-human").frames
        jpegs = [
            cv2.imencode(".jpg", f, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes() for f in frames
        ]
        with MjpegCamera(jpegs) as right, MjpegCamera(jpegs) as left:
            yield _row("meyedemo-human from two MJPEG servers", [right.url, left.url])

    header = ["", "p50 / p99 / max, ms", "bare hop, ms", "dropped", "daemon, MB"]
    with tempfile.TemporaryDirectory() as folder:
        print_table("Two 640x480 eyes at 100 fps", header, rows(folder))

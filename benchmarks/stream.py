"""The whole daemon on real frames: latency to another process, drops and memory."""

import contextlib
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import psutil

from benchmarks import clips
from benchmarks.console_tab import watched_console
from benchmarks.mjpeg_camera import MjpegCamera
from benchmarks.peers import Setup
from benchmarks.scoring import print_table
from tracker import Client
from tracker.core.video_output import video_writer
from tracker.stream.messages import Message
from tracker.tools.latency.launch import private_daemon
from tracker.tools.latency.measure import measure
from tracker.tools.latency.report import summarise

SECONDS = 30
SIZE = (640, 480)


WARM_UP_S = 25  # for the eye models, so that gaze flows too


def latency_cells(report: Message) -> list[str]:
    """Of pupils, gaze and the bare hop."""
    latencies = (report[key] or {} for key in ("latency_ms", "gaze_latency_ms", "bare_hop_ms"))
    return [" / ".join(f"{value:.2f}" for value in each.values()) for each in latencies]


def _row(name: str, sources: list[str], previews: bool = False) -> list[object]:
    arguments = [*(f"--source={source}" for source in sources), "--fps=100", "--loop"]
    with contextlib.ExitStack() as stack:
        port = stack.enter_context(private_daemon([*arguments, "--backend=cpu"]))
        client = stack.enter_context(Client(port))
        tab = stack.enter_context(watched_console(port)) if previews else None
        deadline = time.monotonic() + WARM_UP_S
        while (
            any(e["model_problem"] for e in client.status()["eyes"]) and time.monotonic() < deadline
        ):
            time.sleep(0.5)
        shown, began = tab.value if tab else 0, time.monotonic()
        report = summarise(measure(client, SECONDS))
        if tab:
            name += f" at {(tab.value - shown) / (time.monotonic() - began):.0f} fps"
        megabytes = psutil.Process(client.status()["pid"]).memory_info().rss / 1e6
    return [
        name,
        *latency_cells(report),
        " of ".join(str(sum(eye[key] for eye in report["eyes"])) for key in ("dropped", "samples")),
        f"{megabytes:.0f}",
    ]


def enlarged_video(setup: Setup, folder: Path) -> Path:
    with video_writer(path := folder / "teyed.mp4", 100) as write:
        for frame in clips.load(setup.data, "teyed").frames:
            write(cv2.cvtColor(cv2.resize(frame, SIZE), cv2.COLOR_GRAY2BGR))
    return path


def stream(setup: Setup) -> None:
    def rows(folder: str) -> Iterator[list[object]]:
        enlarged = str(enlarged_video(setup, Path(folder)))
        meye = str(clips.footage_path(setup.data / "eyes" / "meyedemo-human"))
        yield _row("meyedemo-human twice", [meye, meye])
        yield _row("teyed, enlarged, twice", [enlarged, enlarged])
        yield _row("the same, with the console's previews", [enlarged, enlarged], previews=True)
        yield _row("sim", ["sim"])
        frames = clips.load(setup.data, "meyedemo-human").frames
        jpegs = [
            cv2.imencode(".jpg", f, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes() for f in frames
        ]
        with MjpegCamera(jpegs) as right, MjpegCamera(jpegs) as left:
            yield _row("meyedemo-human from two MJPEG servers", [right.url, left.url])

    header = ["", "pupils: p50 / p99 / max, ms", "gaze", "bare hop", "dropped", "daemon, MB"]
    with tempfile.TemporaryDirectory() as folder:
        print_table("Two 640x480 eyes at 100 fps", header, rows(folder))

"""Exporting a long recording, and the size of eye video."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks import clips
from benchmarks.peers import Setup
from benchmarks.scoring import print_table
from benchmarks.synthetic_recording import write_recording
from tracker.recording.video import RAW, packed

HOUR_FRAMES = 360_000


def _exports(folder: Path) -> Iterator[list[str]]:
    for name, frames in (("6 minutes", HOUR_FRAMES // 10), ("1 hour", HOUR_FRAMES)):
        path = write_recording(folder / f"{frames}.mcap", frames)
        for form in ("csv", "bids"):
            out = folder / f"{frames}-{form}"
            command = [
                sys.executable,
                "-m",
                "tracker",
                "export",
                path,
                "--format",
                form,
                "--out",
                out,
            ]
            began, peak = time.perf_counter(), 0
            with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
                while process.poll() is None:
                    peak = max(peak, process.memory_info().rss)
                    time.sleep(0.02)
            if process.returncode:
                sys.exit(f"exporting {name} as {form} failed")
            yield [name, form, f"{time.perf_counter() - began:.1f}", f"{peak / 1e6:.0f}"]


def recording(setup: Setup) -> None:
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            "Exporting two eyes at 100 Hz", ["", "format", "s", "MB"], _exports(Path(folder))
        )
    frames = clips.load(setup.data, "meyedemo-human").frames
    size = sum(len(packed({"format": RAW, "data": frame.tobytes()})["data"]) for frame in frames)
    rows = [["meyedemo-human", f"{size / len(frames) * HOUR_FRAMES / 1e9:.0f}"]]
    print_table("Lossless video of one 640x480 eye at 100 fps", ["", "GB an hour"], rows)

"""Every command and library call, from start to exit: on a usual input, and on ten times that."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from benchmarks import clips
from benchmarks.peers import Setup
from benchmarks.scoring import print_table
from benchmarks.synthetic_recording import write_recording
from tracker.core.video_output import video_writer
from tracker.sources.files import open_footage
from tracker.tools.latency.launch import private_daemon

GAZED = ("-m", "tracker")
SIX_MINUTES = 36_000  # frames


def _timed(*arguments: object) -> str:
    began, peak = time.perf_counter(), 0
    command = [sys.executable, *map(str, arguments)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.005)
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed")
    return f"{time.perf_counter() - began:.2f} s, {peak / 1e6:.0f} MB"


def _repeated(source: Path, path: Path, times: int) -> Path:
    footage = open_footage(source, colour=True)
    with video_writer(path, footage.fps or 30) as write:
        for _ in range(times):
            for image, *_ in footage:
                write(np.asarray(image)[..., ::-1])
    return path


def _cases(data: Path, folder: Path, times: int) -> dict[str, tuple[object, ...]]:
    """The arguments for Python, with `times` the usual input."""
    faces, eye_video = data / "faces", clips.footage_path(data / "eyes" / "teyed")
    videos = [shutil.copy(eye_video, folder / f"{index}.mp4") for index in range(times)]
    long = _repeated(eye_video, folder / "long.mp4", times)
    face = _repeated(faces / "videos" / "webcam_glances.mp4", folder / "face.mp4", times)
    photos = sorted((faces / "london" / "images").iterdir())[:times]
    (stills := folder / "stills").mkdir()
    for path in sorted((faces / "bioid" / "images").iterdir())[: 38 * times]:
        shutil.copy(path, stills)
    recording = write_recording(folder / "a.mcap", times * SIX_MINUTES, with_gaze=True)
    real = pl.read_csv(
        max(data.glob("gaze/healthy-*/recordings/*.csv"), key=os.path.getsize), infer_schema=False
    )
    rows, trace = times * 5 * SIX_MINUTES, folder / "trace.csv"
    real = real[np.arange(rows) % len(real)].with_columns(t_s=np.arange(rows) / 500)
    real.with_columns(x_deg="left_x", y_deg="left_y", marker=np.arange(rows) // 1000).write_csv(
        trace
    )
    (folder / "out").mkdir()
    out = ("--out", folder / "out")
    return {
        "`track`, 3,700 frames": (*GAZED, "track", long, "--out", folder / "eye.csv"),
        "`track`, one such file": (*GAZED, "track", *videos, "--out", folder / "tables"),
        "`process`, TEyeD's 148 s": (
            *GAZED,
            "process",
            long if times > 1 else eye_video,
            "--out",
            folder / "eye.mcap",
        ),
        "`process`, one such file": (*GAZED, "process", *videos, "--out", folder / "out"),
        "`export` to CSV, 6 min with gaze": (*GAZED, "export", recording, "--format=csv", *out),
        "`export` to BIDS": (*GAZED, "export", recording, "--format=bids", *out),
        "`report`": (*GAZED, "report", recording),
        "`palsy` on that recording": (*GAZED, "palsy", recording, *out),
        "`read_recording()`": ("-c", f"import tracker; tracker.read_recording({str(recording)!r})"),
        "`events`, 6 min at 500 Hz": (*GAZED, "events", trace, "--out", folder / "labels.csv"),
        "`trials` on that trace": (*GAZED, "trials", trace, "--out", folder / "trials.csv"),
        "`palsy` on that trace": (*GAZED, "palsy", trace, *out),
        "`strabismus` on that trace": (*GAZED, "strabismus", trace, *out),
        "`nystagmus` on that trace": (*GAZED, "nystagmus", trace, *out),
        "`reflex` on that recording": (*GAZED, "reflex", recording, *out),
        "`palsy`, 8 s of 720p video": (*GAZED, "palsy", face, *out),
        "`faces` on that video": (*GAZED, "faces", face, "--out", folder / "face.csv"),
        "`faces`, 38 stills": (*GAZED, "faces", stills, "--out", folder / "stills.csv"),
        "`strabismus`, one photo": (*GAZED, "strabismus", *photos, *out),
    }


def _quick(folder: Path) -> Iterator[list[str]]:
    yield ["`--help`", _timed(*GAZED, "--help")]
    for command in ("cameras", "rig profile simulator", "models install"):
        yield [f"`{command}`", _timed(*GAZED, *command.split())]
    yield ["`keys`", _timed(*GAZED, "keys", folder / "keys")]
    libraries = "import cv2, msgpack, numba, zmq; numba.njit(lambda: 0)()"
    yield ["loading the daemon's libraries alone", _timed("-c", libraries)]
    began = time.perf_counter()
    with private_daemon(["--source=sim"]) as port:
        yield ["`run --source sim`, to its first sample", f"{time.perf_counter() - began:.2f} s"]
        time.sleep(5)
        for command in (
            "subscribe --count 1",
            "subject a",
            "patterns list",
            f"record --seconds 1 --out {folder}/a.mcap",
        ):
            yield [
                f"`{command.partition(' --out')[0]}`",
                _timed(*GAZED, *command.split(), f"--port={port}"),
            ]
        first = f"from tracker import Client; next(Client({port}).pupils())"
        yield ["`Client().pupils()`, first sample", _timed("-c", first)]
    frame = "import numpy, tracker; tracker.PupilTracker().detect(numpy.zeros((480, 640), 'u1'))"
    yield ["`PupilTracker().detect()`, first frame", _timed("-c", frame)]


def ten_hours(setup: Setup) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = write_recording(Path(folder, "a.mcap"), 100 * SIX_MINUTES, with_gaze=True)
        cases = {
            f"`export` to {form}": ("export", f"--format={form}", "--out", Path(folder, form))
            for form in ("csv", "bids")
        }
        rows = (
            [name, _timed(*GAZED, *words, path)]
            for name, words in {**cases, "`report`": ("report",)}.items()
        )
        print_table("Ten hours of two eyes with gaze", ["", "from start to exit"], rows)


def commands(setup: Setup) -> None:
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        usual, tenfold = _cases(setup.data, Path(small), 1), _cases(setup.data, Path(large), 10)
        rows = ([name, _timed(*usual[name]), _timed(*tenfold[name])] for name in usual)
        print_table("Commands on files", ["", "usual", "ten times that"], rows)
        print_table("Other commands", ["", "from start to exit"], _quick(Path(small, "quick")))

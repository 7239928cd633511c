"""Half an hour of everything at once."""

import contextlib
import itertools
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.console_tab import watched_console
from benchmarks.peers import Setup
from benchmarks.scoring import print_table
from benchmarks.stream import enlarged_video, latency_cells
from tracker import Client, read_recording
from tracker.core.children import CONTEXT, child
from tracker.core.clock import MILLISECOND, SECOND
from tracker.tools.latency.launch import private_daemon
from tracker.tools.latency.measure import Measurement, measure
from tracker.tools.latency.report import BUDGET_MS, summarise

MINUTES = float(os.environ.get("SOAK_MINUTES", 30))
PARTS, SETTLING_S = 6, 60
# For each subscriber: seconds of reading, seconds away, and whether it stays connected meanwhile.
HABITS = {
    "steady": (math.inf, 0, True),
    "comes and goes": (7, 3, False),
    "pauses for 5 s": (20, 5, True),
    "pauses for 45 s": (30, 45, True),
    "stalls for 10 min": (60, 600, True),
}


def _subscribe(port: int, habit: tuple[float, float, bool], counts: Any) -> None:
    """Counts samples, those it was told it missed, and those it missed and was not told of."""
    reading_s, away_s, stays = habit
    while True:
        with Client(port, timeout=None) as client:
            last, until = dict[int, int](), time.monotonic() + reading_s
            for sample in client.pupils():
                gap = sample.seq - last.get(sample.eye, sample.seq - 1) - 1
                last[sample.eye] = sample.seq
                counts[:] = np.add(counts[:], (1, sample.missed, gap - sample.missed)).tolist()
                if time.monotonic() > until:
                    if not stays:
                        break
                    time.sleep(away_s)
                    until = time.monotonic() + reading_s
        time.sleep(away_s)


def _footprints(processes: dict[str, psutil.Process]) -> dict[str, tuple[float, int]]:
    return {name: (p.memory_info().rss / 1e6, p.num_fds()) for name, p in processes.items()}


def _part_row(index: int, part: Measurement) -> list[object]:
    report = summarise(part)
    return [
        f"{index * MINUTES / PARTS:g} to {(index + 1) * MINUTES / PARTS:g}",
        *latency_cells(report),
        sum(eye["dropped"] for eye in report["eyes"]),
        report["over_budget"],
        sum(hop > BUDGET_MS * MILLISECOND for hop in part.hop_ns),
    ]


def _report(
    parts: list[Measurement], growth: list[list[object]], heard: list[list[object]]
) -> None:
    header = [
        "minutes",
        "pupils: p50 / p99 / max, ms",
        "gaze",
        "bare hop",
        "dropped",
        "over 20 ms",
        "bare hops over",
    ]
    print_table("Soak", header, itertools.starmap(_part_row, enumerate(parts)))
    print_table("Processes", ["", "MB at the start", "at the end", "descriptors"], growth)
    print_table("Subscribers", ["", "samples", "missed, and told", "missed, and not told"], heard)
    late = (
        [f"{(at - parts[0].arrival_ns[0]) / SECOND:.2f}", f"{took / MILLISECOND:.1f}"]
        for part in parts
        for at, took in zip(part.arrival_ns, part.total_ns, strict=True)
        if took > BUDGET_MS * MILLISECOND
    )
    print_table("Every sample over 20 ms", ["at, s", "ms"], late)


def soak(setup: Setup) -> None:
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        video = enlarged_video(setup, folder)
        port = stack.enter_context(private_daemon([*[f"--source={video}"] * 2, "--loop"]))
        client, file = stack.enter_context(Client(port)), folder / "soak.mcap"
        recorder = subprocess.Popen(
            [sys.executable, "-m", "tracker", "record", f"--port={port}", f"--out={file}"],
            stdout=subprocess.DEVNULL,
        )
        stack.callback(recorder.terminate)
        stack.enter_context(watched_console(port))
        counts = {name: CONTEXT.RawArray("q", 3) for name in HABITS}
        for name, habit in HABITS.items():
            stack.enter_context(child(_subscribe, port, habit, counts[name]))
        time.sleep(SETTLING_S)
        daemon = psutil.Process(client.status()["pid"])
        processes = {
            "daemon": daemon,
            "event finder": max(daemon.children(), key=lambda each: each.memory_info().rss),
            "recorder": psutil.Process(recorder.pid),
            "console": next(p for p in psutil.Process().children() if "console" in p.cmdline()),
        }
        before = _footprints(processes)
        parts = [measure(client, 60 * MINUTES / PARTS) for _ in range(PARTS)]
        growth: list[list[object]] = [
            [name, f"{before[name][0]:.0f}", f"{megabytes:.0f}", f"{before[name][1]} to {fds}"]
            for name, (megabytes, fds) in _footprints(processes).items()
        ]
        recorder.terminate()
        recorder.wait()
        recording = read_recording(file)
        told = sum(recording.missed.values())
        seqs = (recording.pupils["seq"][recording.pupils["eye"] == eye] for eye in (0, 1))
        gaps = sum(int((np.diff(each) - 1).sum()) for each in seqs)
        heard = [["recorder", len(recording.pupils), told, max(gaps - told, 0)]]
        _report(parts, growth, heard + [[name, *each] for name, each in counts.items()])

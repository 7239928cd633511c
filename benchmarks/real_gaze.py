"""GazeTracker on real eye videos, causally, beside pye3d on the same ellipses."""

import itertools
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from matplotlib.figure import Figure

from benchmarks.clips import footage_path
from benchmarks.peers import Setup
from benchmarks.scoring import print_table
from calibration import mapping
from calibration.observations import MAGNIFICATION
from tracker import GazeTracker
from tracker.core.arrays import Bytes, Floats
from tracker.sources.files import open_footage

CLIPS = (
    *("teyed", "deepvog-demo", "dieofao-test1", "eyeloop-blinks", "mcmurrough-test"),
    *("meyedemo-human", "oculardata-binocular:0", "oculardata-binocular:1", "okn-200fps"),
    *("pupilcore-take2", "vedb-eye0", "vedb-eye1", "vr-demo", "vr-test1", "vr-test2"),
)
PAIRS = (("vedb-eye0", "vedb-eye1"), ("oculardata-binocular:0", "oculardata-binocular:1"))
NUDGE_MM, CREEP_S = 1.4, 10.0
SLIPS = ((0.35, 20), (0.45, 110), (0.55, 200), (0.65, 290))  # how far through the clip; bearing
JUDGED_S = (1.0, 3.0)  # after the slip has ended
STILL_MM = 0.05  # from one pupil to the next: a third of a degree
LENS_TO_PUPIL_MM = 38.0  # no clip says; pye3d needs a focal length


class Video(NamedTuple):
    frames: Bytes
    fps: float

    @property
    def times_s(self) -> Floats:
        return np.arange(len(self.frames)) / self.fps


class Run(NamedTuple):
    """A row for each frame."""

    pupils: Floats  # the ellipse and its confidence
    degrees: Floats
    diameter_mm: Floats

    @property
    def px_per_mm(self) -> float:
        return float(np.nanmedian(self.pupils[:, 2] / self.diameter_mm)) / MAGNIFICATION


def load(data: Path, name: str) -> Video:
    """`name:0` is the left half of the picture, and `name:1` the right."""
    folder, _, half = name.partition(":")
    footage = open_footage(footage_path(data / "eyes" / folder))
    frames = np.array([image for image, *_ in footage])
    return Video(np.array_split(frames, 2, 2)[int(half)] if half else frames, footage.fps or 25.0)


def gazed(video: Video) -> Run:
    gazes = list(map(GazeTracker().update, video.frames, video.times_s))
    return Run(
        np.array([(*gaze.pupil.ellipse, gaze.pupil.confidence) for gaze in gazes]),
        np.array([(gaze.x_deg, gaze.y_deg) for gaze in gazes]),
        np.array([gaze.diameter_mm for gaze in gazes]),
    )


def pye3d(python: Path, video: Video, ours: Run, px_per_mm: float) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        frames, given, out = (Path(folder, name) for name in ("frames.npy", "in.npz", "out.npy"))
        np.save(frames, video.frames)
        pupils = np.column_stack([video.times_s, ours.pupils])
        np.savez(given, frames=str(frames), pupils=pupils, focal_px=px_per_mm * LENS_TO_PUPIL_MM)
        script = Path(__file__).with_name("pye3d_peer.py")
        subprocess.run([python, "-P", "-W", "ignore", script, given, out], check=True)
        rows = np.load(out)
    frame = mapping.upright_frame(np.array([0.0, 0.0, -1.0]))
    return Run(ours.pupils, mapping.degrees_of(rows[:, :3], frame), rows[:, 3])


def cropped(video: Video, furthest_px: Floats, shares: Floats) -> Video:
    """A window that leaves room to move by `furthest_px`, and moves by each frame's share of it."""
    height, width = video.frames.shape[1:]
    size = (np.array([width, height]) - np.ceil(abs(furthest_px))).astype(int)
    corners = np.ceil(np.maximum(-furthest_px, 0)) + shares[:, None] * furthest_px
    frames = [
        cv2.getRectSubPix(frame, size.tolist(), (corner + (size - 1) / 2).tolist())
        for frame, corner in zip(video.frames, corners, strict=False)
    ]
    return Video(np.array(frames), video.fps)


def slip_errors(
    video: Video,
    px_per_mm: float,
    lasts_s: float,
    track: Callable[[Video], list[Run]],
    slips: tuple[tuple[float, float], ...] = SLIPS,
) -> Iterator[list[float]]:
    """For each slip, each tracker's median error against its own run without the slip."""
    times_s = video.times_s
    for share, bearing in slips if times_s[-1] > lasts_s + JUDGED_S[0] + 2 else ():
        start_s = 1 + share * (times_s[-1] - lasts_s - JUDGED_S[0] - 1)
        after_s = times_s[times_s < start_s + lasts_s + JUDGED_S[1]] - start_s - lasts_s
        way = np.array([np.cos(np.radians(bearing)), np.sin(np.radians(bearing))])
        furthest_px = np.round(NUDGE_MM * px_per_mm * way)
        done = np.clip(1 + after_s / max(lasts_s, 1e-9), 0, 1)
        steady, moved = (track(cropped(video, furthest_px, each)) for each in (0 * done, done))
        judged = (after_s >= JUDGED_S[0]) & np.isfinite(moved[0].pupils[:, 0])
        judged &= np.isfinite(steady[0].pupils[:, 0])
        if judged.any():
            yield [
                _median(mapping.separation_deg(one.degrees, other.degrees)[judged])
                for one, other in zip(steady, moved, strict=True)
            ]


def _median(values: Floats) -> float:
    return float(np.median(found)) if len(found := values[np.isfinite(values)]) else np.nan


def steadiness(video: Video, run: Run, px_per_mm: float) -> tuple[float, float, float, float]:
    """The share of pupils with gaze; then, between still ones, the worst and usual steps."""
    expected = np.isfinite(run.pupils[:, 0]) & (video.times_s >= 1)
    found = np.isfinite(run.diameter_mm)
    pupils, degrees = run.pupils[found], run.degrees[found]
    still = np.hypot(*np.diff(pupils[:, :2], axis=0).T) < STILL_MM * px_per_mm
    steps = mapping.separation_deg(degrees[1:], degrees[:-1])[still]
    resized = abs(np.diff(np.log(run.diameter_mm[found] / pupils[:, 2])))[still]
    if not still.any():
        return 100 * found[expected].mean(), np.nan, np.nan, np.nan
    return 100 * found[expected].mean(), steps.max(), 100 * resized.max(), _median(steps)


def disagreement_deg(one: Floats, other: Floats) -> float:
    """The median angle between two eyes' gaze, after one best turn or mirroring."""
    both = np.isfinite(one[:, 0] + other[:, 0])
    if both.sum() < 3:
        return np.nan
    axes = mapping.directions(one[both])
    turned = mapping.degrees_of(axes, mapping.frame_from_targets(axes, other[both]))
    return _median(mapping.separation_deg(turned, other[both]))


def _plot(path: Path, video: Video, runs: list[Run]) -> None:
    figure = Figure(figsize=(14, 7), layout="constrained")
    panels = figure.subplots(3, sharex=True)
    for run, name in zip(runs, ("gazed", "pye3d"), strict=False):
        for panel, values in zip(panels, run.degrees.T, strict=False):
            panel.plot(video.times_s, values - _median(values), lw=0.8, label=name)
        panels[2].plot(video.times_s, run.diameter_mm, lw=0.8)
    for panel, label in zip(panels, ("x, °", "y, °", "pupil, mm"), strict=True):
        panel.set_ylabel(label)
    panels[0].legend()
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)


def _cells(table: list[list[float]], digits: int = 2) -> list[str]:
    """Each column's figures, one for each tracker."""
    columns = zip(*table, strict=True)
    return [" / ".join(f"{v:.{digits}f}".replace("nan", "-") for v in each) for each in columns]


def real_gaze(setup: Setup) -> None:
    python, runs = setup.environment("pye3d"), dict[str, list[Run]]()

    def row(name: str) -> list[str]:
        video = load(setup.data, name)
        px_per_mm = gazed(video).px_per_mm

        def track(part: Video) -> list[Run]:
            ours = gazed(part)
            return [ours, pye3d(python, part, ours, px_per_mm)] if python else [ours]

        runs[name] = track(video)
        _plot(setup.out / f"gaze-{name.replace(':', '-')}.png", video, runs[name])
        table = [list(steadiness(video, run, px_per_mm)) for run in runs[name]]
        for lasts_s in (0.0, CREEP_S):
            errors = np.reshape(
                list(slip_errors(video, px_per_mm, lasts_s, track)), (-1, len(table))
            )
            for figures, own in zip(table, errors.T, strict=True):
                figures.append(_median(own))
        return [name, *_cells(table)]

    header = ["", "with gaze, %", "worst step, °", "worst step in size, %", "usual step, °"]
    header += ["after a nudge, °", "after a creep, °"]
    print_table("Gaze on real clips: gazed / pye3d", header, map(row, CLIPS))
    pairs = (
        [
            one,
            *_cells(
                [
                    [disagreement_deg(a.degrees, b.degrees)]
                    for a, b in itertools.zip_longest(runs[one], runs[other])
                ]
            ),
        ]
        for one, other in PAIRS
    )
    print_table("Two eyes filmed together: gazed / pye3d", ["", "disagreement, °"], pairs)

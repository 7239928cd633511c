"""Heat maps, and the scene's video with gaze drawn on it."""

import contextlib
import itertools
from pathlib import Path

import cv2
import numpy as np
import simplejpeg
from matplotlib.figure import Figure

from firmware_config.scene import Surface
from tracker.core.arrays import Floats
from tracker.core.clock import SECOND
from tracker.core.video_output import refuse_as_video, video_writer
from tracker.recording.reader import RecordingFile
from tracker.stream.topics import WORLD_VIDEO

CELLS, BLUR_CELLS = 300, 5  # along a surface's longer side
NEAR_S = 0.03  # gaze from further off in time is not a frame's
RING = 0.02  # of the picture's width


def draw_heat_map(surface: Surface, looks: Floats, path: Path) -> None:
    """`looks` has rows of time, x and y from 0 to 1, and seconds."""
    width, height = surface.width_mm, surface.height_mm
    cells = np.ceil(CELLS * np.array([height, width]) / max(width, height)).astype(int)
    seconds = np.histogram2d(looks[:, 2], looks[:, 1], cells, [(0, 1)] * 2, weights=looks[:, 3])[0]
    per_cm2 = cv2.GaussianBlur(seconds, (0, 0), BLUR_CELLS) * seconds.size * 100 / (width * height)
    figure = Figure((8, min(max(7 * height / width, 2.5), 10)), layout="constrained")
    axes = figure.subplots()
    drawn = axes.imshow(
        per_cm2,
        "inferno",
        vmin=0,
        vmax=per_cm2.max() or 1,
        origin="lower",
        extent=(0, width, 0, height),
    )
    axes.set(title=f"{surface.name}: {looks[:, 3].sum():.1f} s of gaze", xlabel="mm", ylabel="mm")
    figure.colorbar(drawn, label="seconds for each cm²")
    figure.savefig(path, dpi=150)


def write_gaze_video(recording: Path, path: Path, places: Floats, frames_s: Floats) -> None:
    """If the video was kept. A frame is held through any that were lost, so that time is true."""
    entries = iter(RecordingFile(recording, (WORLD_VIDEO,)))
    if len(frames_s) < 2 or not (first := next(entries, None)):
        return
    refuse_as_video(path)
    fps, written, picture = round(1 / float(np.median(np.diff(frames_s))), 2), 0, None
    with video_writer(path, fps) as write:
        for _, message, _ in itertools.chain([first], entries):
            with contextlib.suppress(KeyError, TypeError, ValueError):  # it is another program's
                time_s = min(message["capture_ns"] / SECOND, frames_s[-1])
                due = round((time_s - first.message["capture_ns"] / SECOND) * fps)
                while picture is not None and written < due:
                    write(picture)
                    written += 1
                picture = simplejpeg.decode_jpeg(message["data"], "BGR")
                near = places[
                    slice(*np.searchsorted(places[:, 0], [time_s - NEAR_S, time_s + NEAR_S]))
                ]
                if len(near):
                    (_, x, y), (height, width, _) = (
                        near[abs(near[:, 0] - time_s).argmin()],
                        picture.shape,
                    )
                    middle, radius = (
                        (round(x * width), round((1 - y) * height)),
                        round(RING * width),
                    )
                    cv2.circle(picture, middle, radius, (0, 0, 0), 6, cv2.LINE_AA)
                    cv2.circle(picture, middle, radius, (60, 60, 255), 3, cv2.LINE_AA)
        if picture is not None:
            write(picture)

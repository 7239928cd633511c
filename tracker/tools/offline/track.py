"""One video or folder to one table."""

import contextlib
import csv
import itertools
import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2

from firmware_config.rig import HALVES, View
from tracker.core.clock import SECOND, now_ns
from tracker.core.errors import InputError
from tracker.core.eyes import EYES
from tracker.core.outputs import atomic_write, refuse_foreign
from tracker.core.pupil import NO_PUPIL, Pupil
from tracker.core.video_output import OVERLAY_FPS, refuse_as_video, video_writer
from tracker.detection.frames import checked_frame
from tracker.detection.hough import Backend
from tracker.detection.tracker import PupilTracker, detect_stills
from tracker.sources.ahead import ReadAhead
from tracker.sources.footage import Footage, Picture
from tracker.sources.images import Images
from tracker.sources.playback import RecordedVideo
from tracker.sources.two_eyes import of_one_eye
from tracker.sources.views import apply_view
from tracker.tools.offline.overlay import annotated

log = logging.getLogger(__name__)

COLUMNS = ("frame", "time_s", "valid", "x", "y", "major", "minor", "angle_deg", "confidence")
FRAMES_AHEAD = STILLS_PER_BATCH = 16


@dataclass(frozen=True)
class Job:
    footage: Footage
    table: Path
    overlay: Path | None = None
    stills: bool = False
    fps: float | None = None  # in place of the footage's own times
    view: View = View()
    side_by_side: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        return (*COLUMNS, "eye") if self.side_by_side else COLUMNS

    def __post_init__(self) -> None:
        refuse_foreign(self.table, ",".join(self.columns))
        if self.overlay:
            refuse_as_video(self.overlay)
        if self.overlay == self.table:
            raise InputError(f"{self.overlay}: give the overlay its own file")


@dataclass
class Summary:
    input: str
    out: str
    backend: str = ""
    frames: int = 0
    valid: int = 0
    damaged: int = 0
    seconds: float = 0.0


def _row(frame: int, time_s: float | None, pupil: Pupil) -> list[int | str]:
    shape = (pupil.x, pupil.y, pupil.major, pupil.minor, pupil.angle_deg)
    cells = [f"{value:.3f}" if pupil.valid else "" for value in shape]
    when = "" if time_s is None else f"{time_s:.6f}"
    return [frame, when, int(pupil.valid), *cells, f"{pupil.confidence:.3f}"]


def _checked(pictures: Iterable[Picture], job: Job, view: View) -> Iterator[Picture]:
    for frame, picture in enumerate(pictures):
        if picture.image is not None:
            name = f"{job.footage.path}, frame {frame}"
            image = apply_view(picture.image, view, name)
            try:
                picture = picture._replace(image=checked_frame(image))
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
        yield picture


def _as_video(pictures: Iterator[Picture], backend: Backend) -> Iterator[tuple[Picture, Pupil]]:
    tracker = PupilTracker(backend)
    for picture in pictures:
        if picture.state:
            tracker.restore(picture.state)
        yield picture, NO_PUPIL if picture.image is None else tracker.detect(picture.image)


def _as_stills(pictures: Iterator[Picture], backend: Backend) -> Iterator[tuple[Picture, Pupil]]:
    while batch := list(itertools.islice(pictures, STILLS_PER_BATCH)):
        pupils = iter(detect_stills([image for image, *_ in batch if image is not None], backend))
        for picture in batch:
            yield picture, NO_PUPIL if picture.image is None else next(pupils)


def _views(job: Job) -> list[View]:
    if job.side_by_side:
        return [replace(job.view, half=half) for half in HALVES]
    unrelated = job.stills or isinstance(job.footage, RecordedVideo)
    return [job.view if unrelated else of_one_eye(job.footage, job.view)]


def track(job: Job, backend: Backend, after_frame: Callable[[], None]) -> Summary:
    began_ns, summary = now_ns(), Summary(str(job.footage.path), str(job.table))
    views = _views(job)
    if not (job.fps or job.footage.fps or isinstance(job.footage, Images | RecordedVideo)):
        log.warning("%s holds no times, so time_s is left empty; give --fps", job.footage.path)
    with contextlib.ExitStack() as stack:
        draft = stack.enter_context(atomic_write(job.table))
        table = csv.writer(stack.enter_context(draft.open("w", newline="")), lineterminator="\n")
        table.writerow(job.columns)
        if job.overlay:
            fps = job.fps or job.footage.fps or OVERLAY_FPS
            show = stack.enter_context(video_writer(job.overlay, fps))
        pictures = stack.enter_context(contextlib.closing(ReadAhead(job.footage, FRAMES_AHEAD)))
        follow = _as_stills if job.stills else _as_video
        # Even one copy would hold on to its last 57 frames.
        copies = zip(
            itertools.tee(pictures) if job.side_by_side else [pictures], views, strict=True
        )
        eyes = [follow(_checked(copy, job, view), backend) for copy, view in copies]
        for frame, found in enumerate(zip(*eyes, strict=True)):
            drawn = []
            for side, ((image, time_s, _), pupil) in zip(EYES, found, strict=False):
                row = _row(frame, frame / job.fps if job.fps else time_s, pupil)
                table.writerow([*row, side][: len(job.columns)])
                if job.overlay and image is not None:
                    drawn.append(annotated(image, pupil, str(frame)))
            if drawn:
                show(cv2.hconcat([each[: len(drawn[0])] for each in drawn]))
            summary.frames += 1
            summary.valid += all(pupil.valid for _, pupil in found)
            summary.damaged += image is None
            after_frame()
    summary.backend, summary.seconds = backend.name, (now_ns() - began_ns) / SECOND
    return summary

"""One video or folder to one table."""

import contextlib
import csv
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from firmware_config.rig import View
from tracker.core.clock import SECOND, now_ns
from tracker.core.errors import InputError
from tracker.core.outputs import atomic_write, refuse_foreign
from tracker.core.pupil import NO_PUPIL, Pupil
from tracker.core.video_output import OVERLAY_FPS, refuse_as_video, video_writer
from tracker.detection.frames import checked_frame
from tracker.detection.hough import Backend
from tracker.detection.tracker import PupilTracker, detect_stills
from tracker.sources.ahead import ReadAhead
from tracker.sources.files import Footage, Picture
from tracker.sources.views import apply_view
from tracker.tools.offline.overlay import annotated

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

    def __post_init__(self) -> None:
        refuse_foreign(self.table, ",".join(COLUMNS))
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


def _checked(pictures: Iterable[Picture], job: Job) -> Iterator[Picture]:
    for frame, picture in enumerate(pictures):
        if picture.image is not None:
            name = f"{job.footage.path}, frame {frame}"
            image = apply_view(picture.image, job.view, name)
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


def track(job: Job, backend: Backend, after_frame: Callable[[], None]) -> Summary:
    began_ns, summary = now_ns(), Summary(str(job.footage.path), str(job.table))
    with contextlib.ExitStack() as stack:
        draft = stack.enter_context(atomic_write(job.table))
        table = csv.writer(stack.enter_context(draft.open("w", newline="")), lineterminator="\n")
        table.writerow(COLUMNS)
        if job.overlay:
            fps = job.fps or job.footage.fps or OVERLAY_FPS
            show = stack.enter_context(video_writer(job.overlay, fps))
        pictures = stack.enter_context(contextlib.closing(ReadAhead(job.footage, FRAMES_AHEAD)))
        found = (_as_stills if job.stills else _as_video)(_checked(pictures, job), backend)
        for frame, ((image, time_s, _), pupil) in enumerate(found):
            table.writerow(_row(frame, frame / job.fps if job.fps else time_s, pupil))
            if job.overlay and image is not None:
                show(annotated(image, pupil, str(frame)))
            summary.frames += 1
            summary.valid += pupil.valid
            summary.damaged += image is None
            after_frame()
    summary.backend, summary.seconds = backend.name, (now_ns() - began_ns) / SECOND
    return summary

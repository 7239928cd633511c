"""A Pupil Core recording as material: its eye videos, or else its stored ellipses."""

import heapq
import itertools
import logging
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from calibration.stored import Calibration
from firmware_config.rig import Camera, Rig
from firmware_config.scene import Scene
from tracker.core.clock import SECOND
from tracker.core.errors import InputError
from tracker.core.eyes import EYES
from tracker.core.frames import Frame, unfilmed
from tracker.processing import pupil_files
from tracker.processing.material import Filmed, Item, Material, Tracked
from tracker.processing.pupil_calibrations import eye_intrinsics, stored_runs
from tracker.processing.pupil_files import StoredPupil
from tracker.processing.videos import START_NS, filmed, timed, tracked
from tracker.recording.layout import pupil_videos
from tracker.recording.tables import number
from tracker.sources.files import open_footage
from tracker.sources.footage import DEFAULT_FPS, Footage, Picture
from tracker.stream.scene_gaze import table_of
from tracker.stream.topics import ANNOTATION

log = logging.getLogger(__name__)

WORLD = "world"
Stamped = tuple[float, Item]


def _parts(folder: Path, camera: str) -> list[Footage]:
    parts = []
    for path in pupil_videos(folder, camera):
        try:
            parts.append(open_footage(path, colour=camera == WORLD))
        except InputError as error:
            log.warning("%s; it is left out", str(error).partition(";")[0])
    return parts


def _joined(parts: list[Footage]) -> Iterator[Picture]:
    """A part with no timestamp file follows straight on from the last."""
    next_s = 0.0
    for part in parts:
        for picture in timed(part, next_s if part.start_s is None else part.start_s):
            next_s = (picture.time_s or 0.0) + 1 / (part.fps or DEFAULT_FPS)
            yield picture


def _stored(folder: Path, eye: int) -> Iterator[StoredPupil]:
    data = pupil_files.messages(folder / "pupil.pldata", f"pupil.{eye}")
    return filter(None, map(pupil_files.stored_pupil, data))


def _as_tracked(
    pupils: Iterator[StoredPupil], size: tuple[int, int], zero_s: float
) -> Iterator[Tracked]:
    last_s, count = -math.inf, itertools.count()
    for eye, timestamp, pupil, _ in pupils:
        if timestamp > last_s:
            capture_ns, last_s = START_NS + round((timestamp - zero_s) * SECOND), timestamp
            yield Tracked(
                eye, Frame(unfilmed(*size), next(count), capture_ns, pupil=pupil), timestamp
            )


def _calibrations(folder: Path, sizes: dict[int, tuple[int, int]]) -> list[Stamped]:
    """Each holds from its end; an eye's first holds from the start.

    Pupil keeps no marker's distance, so each eye is taken to look from the scene camera.
    """
    found, calibrated = list[Stamped](), set[int]()
    for run in sorted(stored_runs(folder), key=lambda run: run.references[-1].end_s):
        for eye in (eye for eye in run.seen if run.intrinsics[eye][:2] == sizes.get(eye)):
            model, reason, _, error_deg = run.outcome(eye)
            if not model:
                log.warning(
                    "%s: a calibration of the %s eye is not used: %s", folder, EYES[eye], reason
                )
                continue
            from_s = run.references[-1].end_s if eye in calibrated else -math.inf
            found.append(
                (
                    from_s,
                    Calibration(
                        "",
                        {eye: replace(model, centre_mm=(0.0, 0.0, 0.0))},
                        {eye: {"accuracy_deg": error_deg}},
                    ),
                )
            )
            calibrated.add(eye)
    return found


def _annotations(folder: Path) -> list[Stamped]:
    marks = pupil_files.messages(folder / "annotation.pldata")
    stamps = ((number(mark.get("timestamp")), mark) for mark in marks)
    return [(at_s, mark | {"topic": ANNOTATION}) for at_s, mark in stamps if at_s is not None]


def _scene(folder: Path, world: list[Footage]) -> Scene | None:
    lenses = pupil_files.lenses(folder / "world.intrinsics")
    if not world:
        return Scene(str(folder), lens=table_of(*lenses.values())) if len(lenses) == 1 else None
    image = next(each.image for each in world[0] if each.image is not None)
    if not (lens := lenses.get((image.shape[1], image.shape[0]))):
        log.warning("%s has no world.intrinsics for its world video, which is left out", folder)
    return lens and Scene(str(folder), lens=table_of(lens))


def from_pupil_core(folder: Path, eyes: set[int]) -> Material:
    videos = {eye: parts for eye in sorted(eyes) if (parts := _parts(folder, f"eye{eye}"))}
    sizes, starts_s = dict[int, tuple[int, int]](), []
    for eye in sorted(eyes):
        if eye in videos:
            image = next(each.image for each in videos[eye][0] if each.image is not None)
            sizes[eye] = image.shape[1], image.shape[0]
            starts_s.append(videos[eye][0].start_s or 0.0)
        elif size := next((each.size for each in _stored(folder, eye) if each.size), None):
            sizes[eye] = size
            starts_s.append(next(_stored(folder, eye)).timestamp)
    if not sizes:
        raise InputError(f"{folder} holds no eye video that plays and no stored pupils")
    cameras, streams = [], list[Iterator[Tracked | Filmed]]()
    if (scene := _scene(folder, world := _parts(folder, WORLD))) and world:
        streams.append(filmed(_joined(world), scene, min(starts_s)))
    for eye, size in sizes.items():
        told = eye_intrinsics(folder, eye, size)
        cameras.append(
            Camera(
                eye, str(folder), roll_deg=told.roll_deg, field_of_view_deg=told.field_of_view_deg
            )
        )
        if eye in videos:
            streams.append(tracked(_joined(videos[eye]), cameras[-1:], min(starts_s)))
        else:
            streams.append(_as_tracked(_stored(folder, eye), size, min(starts_s)))
    others = sorted(_calibrations(folder, sizes) + _annotations(folder), key=lambda each: each[0])
    samples = (((each.timestamp, each) for each in stream) for stream in streams)
    items = (item for _, item in heapq.merge(others, *samples, key=lambda each: each[0]))
    frames = sum(part.claimed_frames or 0 for parts in videos.values() for part in parts)
    return Material(
        Rig(tuple(cameras), scene=scene), items, frames or None, pupil_files.subject(folder)
    )

"""Videos and folders of images as material."""

import contextlib
import heapq
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from firmware_config.rig import Camera, Rig, Role
from firmware_config.scene import Scene
from tracker.core.arrays import Bytes
from tracker.core.clock import SECOND
from tracker.core.errors import InputError
from tracker.core.frames import Frame
from tracker.core.pupil import Pupil
from tracker.detection.tracker import PupilTracker
from tracker.processing.material import Filmed, Material, Tracked
from tracker.scene.filming import as_filmed
from tracker.sources.ahead import ReadAhead
from tracker.sources.files import open_footage
from tracker.sources.footage import Footage, Picture
from tracker.sources.two_eyes import of_one_eye
from tracker.sources.views import apply_view

START_NS = SECOND  # of the first frame, on the recording's clock
FRAMES_AHEAD, SCENE_FRAMES_AHEAD = 16, 4

Finder = Callable[[Bytes], list[tuple[Bytes, Pupil]]]  # each camera's picture and its pupil


def _finder(cameras: list[Camera]) -> Finder:
    if cameras[0].settings.role is Role.FACE:
        from tracker.faces.live import FaceCutter

        cut, first = FaceCutter(), cameras[0]
        return lambda image: [
            view
            for eye, view in enumerate(cut(apply_view(image, first.view, first.source))[0])
            if any(camera.eye == eye for camera in cameras)
        ]
    trackers = [PupilTracker() for _ in cameras]

    def find(image: Bytes) -> list[tuple[Bytes, Pupil]]:
        views = (apply_view(image, camera.view, camera.source) for camera in cameras)
        return [(view, each.detect(view)) for view, each in zip(views, trackers, strict=True)]

    return find


def tracked(pictures: Iterable[Picture], cameras: list[Camera], zero_s: float) -> Iterator[Tracked]:
    """One source's eyes, tracked on a thread. `zero_s` is the time of the recording's start."""

    def each() -> Iterator[Tracked]:
        find, last_s = _finder(cameras), -float("inf")
        for number, (image, time_s, _) in enumerate(pictures):
            if image is None or time_s is None or time_s <= last_s:
                continue  # as a camera's damaged frame is, it is dropped
            capture_ns, last_s = START_NS + round((time_s - zero_s) * SECOND), time_s
            try:
                found = find(image)
            except InputError as error:
                raise InputError(f"{cameras[0].source}: {error}") from None
            for camera, (view, pupil) in zip(cameras, found, strict=True):
                yield Tracked(camera.eye, Frame(view, number, capture_ns, pupil=pupil), time_s)

    with contextlib.closing(ReadAhead(each(), FRAMES_AHEAD)) as ahead:
        yield from ahead


def filmed(pictures: Iterable[Picture], scene: Scene, zero_s: float) -> Iterator[Filmed]:
    def each() -> Iterator[Filmed]:
        last_s = zero_s - START_NS / SECOND
        for number, (image, time_s, _) in enumerate(pictures):
            if image is not None and time_s is not None and time_s > last_s:
                capture_ns, last_s = START_NS + round((time_s - zero_s) * SECOND), time_s
                yield Filmed(Frame(as_filmed(image, scene), number, capture_ns), time_s)

    with contextlib.closing(ReadAhead(each(), SCENE_FRAMES_AHEAD)) as ahead:
        yield from ahead


def timed(footage: Footage, start_s: float, fps: float | None = None) -> Iterator[Picture]:
    for number, (image, time_s, _) in enumerate(footage):
        time_s = number / fps if fps else time_s
        yield Picture(image, None if time_s is None else start_s + time_s)


def from_videos(rig: Rig) -> Material:
    """The videos are taken to start together, unless all have timestamp files."""
    ordered = sorted(rig.cameras, key=lambda camera: camera.eye)
    groups = [list(own) for _, own in itertools.groupby(ordered, lambda camera: camera.source)]
    footages = [open_footage(Path(cameras[0].source), all_cores=True) for cameras in groups]
    footages += [open_footage(Path(rig.scene.source), colour=True)] if rig.scene else []
    starts_s = [footage.start_s for footage in footages if footage.start_s is not None]
    if len(starts_s) < len(footages) or ordered[0].settings.fps:
        starts_s = [0.0] * len(footages)
    streams, frames = list[Iterator[Tracked | Filmed]](), 0
    if rig.scene:
        if not (rig.scene.fps or footages[-1].fps):
            raise InputError(f"{footages[-1].path} holds no times; set `fps` in the rig's [scene]")
        pictures = timed(footages[-1], starts_s[-1], rig.scene.fps)
        streams.append(filmed(pictures, rig.scene, min(starts_s)))
    for cameras, footage, start_s in zip(groups, footages, starts_s, strict=False):
        first = cameras[0]
        if not (first.settings.fps or footage.fps):
            raise InputError(f"{footage.path} holds no times; give --fps")
        if len(cameras) == 1 and first.settings.role is Role.EYE:
            cameras[0] = replace(first, view=of_one_eye(footage, first.view))
        streams.append(tracked(timed(footage, start_s, first.settings.fps), cameras, min(starts_s)))
        frames += (footage.claimed_frames or 0) * len(cameras)
    return Material(rig, heapq.merge(*streams, key=lambda each: each.timestamp), frames or None)

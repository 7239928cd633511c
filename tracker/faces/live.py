"""A camera that faces the subject, made into a source for each eye.

Each eye's frame is cut out around its corners, at a known scale, and comes with its iris found.
"""

import contextlib
import functools
import threading
from collections.abc import Iterator
from multiprocessing.connection import Connection
from typing import Any

import cv2
import numpy as np

from calibration.observations import FACE_VIEW_MM
from tracker.core.arrays import Bytes
from tracker.core.children import CONTEXT, child, yield_priority
from tracker.core.errors import GazedError
from tracker.core.frames import Frame, Source
from tracker.core.pupil import NO_PUPIL, Pupil
from tracker.faces import models
from tracker.faces.eyes import IRIS_MM, USUAL_OFFSETS_MM, Face, Gauge
from tracker.faces.finder import Finder
from tracker.faces.following import measured, placed
from tracker.faces.limbus import ASPECT
from tracker.faces.patches import Patch, downwards, unit

SIZE = 256


def _views(image: Bytes, face: Face, gauge: Gauge) -> Iterator[tuple[Bytes, Pupil]]:
    iris_px = known * np.hypot(*face.between) if (known := gauge.known) else face.iris_px
    px_per_mm, level = iris_px / IRIS_MM, unit(face.between)
    for eye, corners, (x, y) in zip(*face, px_per_mm * USUAL_OFFSETS_MM, strict=True):
        ahead = corners.mean(axis=0) + x * level + y * downwards(level)
        patch = Patch(ahead, FACE_VIEW_MM * px_per_mm * level)
        x, y = patch.located(eye.limbus.centre, SIZE).tolist()
        width = float(2 * eye.limbus.radius * SIZE / patch.side)
        iris = Pupil(True, x, y, width, ASPECT * width, 0.0, 0.6 + 0.4 * eye.limbus.support)
        yield patch.cut(image, SIZE), iris if eye.visible else NO_PUPIL


class FaceCutter:
    """From a face's grey frames to each eye's picture and iris; and why there is none."""

    def __init__(self) -> None:
        self._finder, self._gauge = Finder(), Gauge()

    def __call__(self, grey: Bytes) -> tuple[list[tuple[Bytes, Pupil]], str]:
        image = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
        *_, face, problem = measured(image, None, placed(self._finder, image), self._gauge)
        if face:
            return list(_views(grey, face, self._gauge)), problem
        return [(cv2.resize(grey, (SIZE, SIZE)), NO_PUPIL)] * 2, problem


def _serve(pipe: Connection) -> None:
    yield_priority(5)
    cv2.setNumThreads(1)
    cut = FaceCutter()
    with contextlib.suppress(EOFError, OSError):
        pipe.send(None)
        while True:
            pipe.send(cut(pipe.recv()))


class FaceCamera:
    def __init__(self, source: Source, pipe: Connection) -> None:
        self.source, self._pipe, self.face_problem = source, pipe, ""
        self._changed, self._newest = threading.Condition(), list[Frame]()
        self._busy = False

    @functools.cached_property
    def ready(self) -> None:
        self._exchange()
        self.source.wait_until_ready()

    def _exchange(self, *images: Bytes) -> Any:
        try:
            for image in images:
                self._pipe.send(image)
            return self._pipe.recv()
        except (EOFError, OSError):
            raise GazedError(
                "the process that finds the face died; start the daemon again"
            ) from None

    def after(self, frame_id: int) -> list[Frame]:
        """Both eyes' next frames, or none at the end. The first to ask has them made."""
        with self._changed:
            self._changed.wait_for(lambda: not self._busy or self._is_past(frame_id))
            if self._is_past(frame_id):
                return self._newest
            self._busy = True
        try:
            if not (frame := self.source.read()):
                return []
            views, self.face_problem = self._exchange(frame.image)
            self._newest = [Frame(image, *frame[1:3], pupil=iris) for image, iris in views]
            return self._newest
        finally:
            with self._changed:
                self._busy = False
                self._changed.notify_all()

    def _is_past(self, frame_id: int) -> bool:
        return bool(self._newest) and self._newest[0].frame_id > frame_id


class FaceEye:
    def __init__(self, camera: FaceCamera, eye: int) -> None:
        self._camera, self._eye, source = camera, eye, camera.source
        self.name, self.fps, self.timestamp_kind = source.name, source.fps, source.timestamp_kind
        self._last_id = -1

    @property
    def problem(self) -> str | None:
        return self._camera.source.problem

    def details(self) -> dict[str, Any]:
        return {**self._camera.source.details(), "face_problem": self._camera.face_problem or None}

    def adjust(self, **changes: float) -> dict[str, float | None]:
        return self._camera.source.adjust(**changes)

    def wait_until_ready(self) -> None:
        return self._camera.ready

    def read(self) -> Frame | None:
        if not (frames := self._camera.after(self._last_id)):
            return None
        self._last_id = frames[0].frame_id
        return frames[self._eye]

    def close(self) -> None:
        self._camera.source.close()


@contextlib.contextmanager
def face_camera(source: Source) -> Iterator[FaceCamera]:
    for name in models.SHA256:
        models.read(name)  # so that a missing one is named here, and not in the child
    ours, theirs = CONTEXT.Pipe()
    with ours, child(_serve, theirs):
        theirs.close()
        yield FaceCamera(source, ours)

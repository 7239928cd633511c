"""The calibrations that Pupil Capture stored, fitted again with our own model."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from calibration import targets
from calibration.lens import degrees_of_points
from calibration.observations import Intrinsics, Observations, observations_of
from calibration.targets import Outcome, Reference
from tracker.processing import pupil_files
from tracker.stream.messages import Message

log = logging.getLogger(__name__)


class Run(NamedTuple):
    """One calibration's markers and pupils."""

    references: list[Reference]  # in degrees from the scene camera's axis
    seen: dict[int, Observations]
    intrinsics: dict[int, Intrinsics]

    def outcome(self, eye: int) -> Outcome:
        return targets.calibrate(self.seen[eye], self.references, self.intrinsics[eye])


def eye_intrinsics(folder: Path, eye: int, size: tuple[int, int]) -> Intrinsics:
    lens = pupil_files.lenses(folder / f"eye{eye}.intrinsics").get(size)
    return Intrinsics(*size, lens and lens.field_of_view_deg, roll_deg=pupil_files.ROLLS_DEG[eye])


def _run(folder: Path, data: Message) -> Run | None:
    markers = sorted(data["ref_list"], key=lambda marker: marker["timestamp"])
    pixels = np.array([marker["screen_pos"] for marker in markers], float)
    across, up = np.array([marker["norm_pos"] for marker in markers], float).T
    width, height = np.median(pixels / np.column_stack([across, 1 - up]), axis=0).round().tolist()
    if not (lens := pupil_files.lenses(folder / "world.intrinsics").get((int(width), int(height)))):
        log.warning("%s has no world.intrinsics, so its calibration is not used", folder)
        return None
    times_s = np.array([marker["timestamp"] for marker in markers], float)
    run = Run(targets.references_of(times_s, degrees_of_points(lens.rays(pixels))), {}, {})
    stored = list(filter(None, map(pupil_files.stored_pupil, data["pupil_list"])))
    for eye, size in {each.eye: each.size for each in stored if each.size}.items():
        own = dict(sorted((each.timestamp, each.pupil) for each in stored if each.eye == eye))
        rows = [(*pupil.ellipse, pupil.confidence) for pupil in own.values()]
        run.seen[eye] = observations_of(np.array(list(own)), rows, [()] * len(rows))
        run.intrinsics[eye] = eye_intrinsics(folder, eye, size)
    return run if run.references else None


def stored_runs(folder: Path) -> Iterator[Run]:
    """In the forms of Pupil Capture 1.16, and of 2.0 onwards."""
    for message in pupil_files.messages(folder / "notify.pldata", "notify.calibration."):
        try:
            data = message.get("calib_data", message)
            if "ref_list" in data and (run := _run(folder, data)):
                yield run
        except pupil_files.MALFORMED:
            log.warning("%s holds a calibration that cannot be read; it is not used", folder)

"""The calibration that hmd-eyes drives from Unity, which shows the targets and says where."""

import collections
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta, Struct

from calibration import targets
from calibration.modeller import Sample, observations_from
from calibration.observations import Intrinsics, Scale
from calibration.stored import Calibration
from calibration.targets import WORST_VALIDATION_DEG, Outcome
from firmware_config.screen import EYE_CENTRES_MM
from tracker.core.arrays import Floats
from tracker.core.errors import InputError
from tracker.core.eyes import EYES
from tracker.daemon.eye import EyeLoop
from tracker.daemon.subject import Subject
from tracker.recording import calibrations
from tracker.stream.messages import Message, notification
from tracker.stream.topics import SUBJECT_CHANGED

MOST_SAMPLES = 50_000  # of each kind
_Number = Annotated[float, Meta(gt=-1e12, lt=1e12)]
_Point = tuple[_Number, _Number, _Number]  # in mm: to the right, up and ahead


class _Reference(Struct):
    mm_pos: _Point
    timestamp: _Number


def is_hmd_start(subject: str, note: Message) -> bool:
    return subject == "calibration.should_start" and "translation_eye0" in note


def _fitted(
    samples: list[Sample], rows: Floats, intrinsics: Intrinsics, iris: Scale | None
) -> Outcome:
    """`rows` have a time, and the target's place from this eye."""
    times_s, right, up, ahead = rows[np.argsort(rows[:, 0], kind="stable")].T
    degrees = np.degrees([np.arctan2(right, ahead), np.arctan2(up, np.hypot(right, ahead))]).T
    if not samples:
        return Outcome(None, targets.NOT_SEEN, {})
    references = targets.references_of(times_s, degrees)
    outcome = targets.calibrate(observations_from(samples), references, intrinsics, iris)
    if (outcome.error_deg or 0) > WORST_VALIDATION_DEG:
        return Outcome(None, f"it is {outcome.error_deg:.1f}° out", outcome.bad)
    return outcome


class HmdCalibration:
    """For the main thread only. It fits on another."""

    def __init__(
        self, eyes: list[EyeLoop], subject: Subject, publish: Callable[[Message], None]
    ) -> None:
        self._eyes, self._subject, self._publish = eyes, subject, publish
        self._centres: list[_Point] | None = None  # of the eyes, while it is collecting
        self._rows = collections.deque[tuple[float, ...]](maxlen=MOST_SAMPLES)
        self._thread, self._fits = ThreadPoolExecutor(1), dict[int, Future[Outcome]]()

    def hear(self, subject: str, note: Message) -> None:
        try:
            if is_hmd_start(subject, note):
                self._start(note)
            elif subject == SUBJECT_CHANGED and (self._centres or self._fits):
                self._end("the subject changed")
            elif subject == "calibration.add_ref_data" and self._centres:
                given = msgspec.convert(note.get("ref_data"), list[_Reference])
                self._rows.extend((each.timestamp, *each.mm_pos) for each in given)
            elif subject == "calibration.should_stop" and self._centres:
                self._stop(self._centres)
        except msgspec.ValidationError as error:
            self._end(f"only 3D targets, as mm_pos and timestamp, are supported ({error})")

    def _start(self, note: Message) -> None:
        told = [msgspec.convert(note.get(f"translation_eye{eye}"), _Point) for eye in (0, 1)]
        self._centres, self._fits = told if told[0] != told[1] else list(EYE_CENTRES_MM), {}
        self._rows.clear()
        for eye in self._eyes:
            eye.watched = collections.deque(maxlen=MOST_SAMPLES)
        self._publish(notification("calibration.started"))

    def _stop(self, centres: list[_Point]) -> None:
        if not self._rows:
            return self._end("no target was sent")
        for eye in self._eyes:
            with eye.between_frames:
                samples, eye.watched = list(eye.watched or ()), None
                about = eye.estimator.intrinsics, eye.estimator.iris
            rows = np.array(self._rows) - (0, *centres[eye.id])
            self._fits[eye.id] = self._thread.submit(_fitted, samples, rows, *about)
        self._centres = None
        return None

    def look(self) -> None:
        if not (self._fits and all(fit.done() for fit in self._fits.values())):
            return None
        outcomes = {eye: fit.result() for eye, fit in self._fits.items()}
        models = {eye: replace(o.model, vergent=True) for eye, o in outcomes.items() if o.model}
        if not models:
            return self._end(
                "; ".join(f"{EYES[eye]} eye: {o.reason}" for eye, o in outcomes.items())
            )
        quality = {eye: {"accuracy_deg": outcomes[eye].error_deg} for eye in models}
        try:
            self._subject.calibrate(Calibration(self._subject.id, models, quality).to_dict(), True)
            path = calibrations.save(Calibration.from_dict(self._subject.calibration()))
        except InputError as error:
            return self._end(str(error))
        result = {"passed": True, "subject": self._subject.id, "file": str(path)}
        self._publish(
            notification("calibration.successful", gazer_class_name="GazerHMD3D", result=result)
        )
        return self._end(None)

    def _end(self, failure: str | None) -> None:
        self._centres, self._fits = None, {}
        for eye in self._eyes:
            eye.watched = None
        if failure:
            self._publish(notification("calibration.failed", reason=failure))
        self._publish(notification("calibration.stopped"))

"""Who is wearing the headset, and all that the daemon knows of their eyes."""

import math
from collections.abc import Callable, Iterable, Sequence

from calibration.stored import Calibration, CalibrationError, Checks, Figures
from tracker.core.clock import SECOND, now_ns
from tracker.core.errors import InputError
from tracker.core.eyes import EYES
from tracker.core.targets import CALIBRATION, DRIFT, IDENTIFY, LOOK_AROUND, VALIDATION, Target
from tracker.daemon import journal
from tracker.daemon.event_link import EventLink
from tracker.daemon.eye import EyeLoop
from tracker.detection.tracker import PupilTracker
from tracker.stream.event_messages import event_messages
from tracker.stream.gaze_stream import GazeStream
from tracker.stream.messages import Message, notification
from tracker.stream.pupil_time import PupilTime
from tracker.stream.schemas import EventMessage, Sighting, checked_subject
from tracker.stream.topics import CALIBRATION_CHANGED, SUBJECT_CHANGED

NOT_MEASURING = ("", CALIBRATION, VALIDATION, DRIFT, IDENTIFY, LOOK_AROUND)
EXAMINED_FOR_NS = 30 * SECOND  # after an examination's target, which covers a pause for a cover


class Subject:
    """For the main thread only."""

    def __init__(
        self,
        eyes: list[EyeLoop],
        gaze: GazeStream,
        time: PupilTime,
        publish: Callable[[Message | EventMessage], None],
    ) -> None:
        self.id, self.gaze = "", gaze
        self._eyes, self._time, self._publish = {eye.id: eye for eye in eyes}, time, publish
        self._quality, self._checks = dict[int, Figures](), dict[int, Checks]()
        self.since_ns, self._calibrated_ns = now_ns(), dict[int, int]()
        self._frozen, self._examined_until_ns = set[int](), -math.inf
        self._told = {eye: self._state(eye) for eye in self._eyes}
        self._events = EventLink(eyes)

    def close(self) -> None:
        self._events.close()

    def set_subject(self, name: str) -> None:
        name, fresh = checked_subject(name), PupilTracker().state()
        for eye in self._eyes.values():
            with eye.between_frames:
                eye.tracker.restore(fresh)
                eye.estimator.forget()
                eye.film.break_chain()
        self.id, self.since_ns, self._quality, self._checks = name, now_ns(), {}, {}
        self._frozen, self._examined_until_ns = set(), -math.inf
        self._announce_changes()
        self._publish(notification(SUBJECT_CHANGED, id=name))
        self._publish(notification(CALIBRATION_CHANGED, calibration=self.calibration()))

    def calibration(self) -> Message:
        models = {}
        for eye in self._eyes.values():
            with eye.between_frames:
                if model := eye.estimator.calibration():
                    models[eye.id] = model
        return Calibration(self.id, models, self._quality, self._checks).to_dict()

    def calibrate(self, stored: object, placed: bool) -> None:
        """An eye that it leaves out keeps what it had. It is `placed` if it was made just now."""
        try:
            given = Calibration.from_dict(stored)
        except CalibrationError as error:
            raise InputError(str(error)) from None
        if given.subject != self.id:
            raise InputError(
                f"it is the calibration of {given.subject or 'an unnamed subject'}, but the "
                f"subject is {self.id or 'unnamed'}; see `gazed subject`"
            )
        if not (models := {eye: given.eyes[eye] for eye in given.eyes.keys() & self._eyes.keys()}):
            raise InputError("it holds no calibration of this rig's eyes; calibrate again")
        for eye, model in models.items():
            frame = self._eyes[eye].frame
            if frame and frame.image.shape[::-1] != model.eyeball.picture:
                raise InputError(f"the {EYES[eye]} eye was calibrated at another picture size")
        for eye, model in models.items():
            self._quality[eye], self._checks[eye] = given.quality[eye], given.checks[eye]
            self._calibrated_ns[eye] = now_ns()
            accuracy_deg = given.quality[eye].get("accuracy_deg") or math.nan
            journal.log.info(
                "the %s eye of %r is calibrated, to %.2f°", EYES[eye], self.id, accuracy_deg
            )
            with self._eyes[eye].between_frames:
                self._eyes[eye].estimator.adopt(model, placed)
        self._announce_changes()
        self._publish(notification(CALIBRATION_CHANGED, calibration=self.calibration()))

    def freeze(self, eyes: Iterable[int], frozen: bool) -> None:
        self._frozen = self._frozen | set(eyes) if frozen else self._frozen - set(eyes)
        self._announce_changes()

    def shown(self, target: Target | None) -> None:
        """An examination's scale must not change while it measures."""
        if target and target.purpose not in NOT_MEASURING:
            self._examined_until_ns = now_ns() + target.seconds * SECOND + EXAMINED_FOR_NS
            self._announce_changes()

    def status(self, eye: int) -> Message:
        estimator = self._eyes[eye].estimator
        model = estimator.model
        calibrated = bool(model and model.calibrated)
        return {
            "model_problem": estimator.problem,
            "calibrated": calibrated,
            "accuracy_deg": self._quality.get(eye, {}).get("accuracy_deg") if calibrated else None,
            "calibrated_ns": self._calibrated_ns.get(eye) if calibrated else None,
            "slip_mm": estimator.slip_mm,
            "scale_error": model and model.scale_error,
            "frozen": estimator.frozen,
        }

    def _state(self, eye: int) -> tuple[object, ...]:
        estimator = self._eyes[eye].estimator
        return estimator.model_id, estimator.problem, estimator.frozen

    def _announce_changes(self) -> None:
        examined = now_ns() < self._examined_until_ns
        for eye, loop in self._eyes.items():
            loop.estimator.frozen = examined or eye in self._frozen
            if (state := self._state(eye)) != self._told[eye]:
                self._told[eye] = state
                self._publish(notification("model.changed", eye_id=eye, **self.status(eye)))

    def look(self, sightings: Sequence[Sighting]) -> None:
        self._announce_changes()
        lens = self.gaze.scene.lens if self.gaze.scene else None
        for event in self._events.trade(sightings):
            event = event._replace(start_s=event.start_s / self._time.speed)
            timestamp = self._time.at(round(event.start_s * SECOND))
            for message in event_messages(event, timestamp, self.gaze.screen, lens):
                self._publish(message)

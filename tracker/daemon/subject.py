"""Who is wearing the headset, and all that the daemon knows of their eyes."""

import contextlib
import logging
from collections.abc import Callable
from multiprocessing.connection import Connection

from calibration.modeller import NO_PUPIL
from calibration.observations import Intrinsics
from calibration.stored import Calibration, CalibrationError
from firmware_config.rig import Role
from tracker.core.children import CONTEXT, child
from tracker.core.clock import MILLISECOND, SECOND, now_ns
from tracker.core.errors import InputError
from tracker.core.events import Event
from tracker.core.eyes import EYES
from tracker.daemon import modelling
from tracker.daemon.eye import EyeLoop
from tracker.daemon.gaze import GazeStream
from tracker.daemon.modelling import EyeBatch, EyeState
from tracker.detection.tracker import PupilTracker
from tracker.stream.event_messages import event_messages
from tracker.stream.messages import Message, notification
from tracker.stream.pupil_time import PupilTime
from tracker.stream.schemas import LONGEST_SUBJECT, EventMessage
from tracker.stream.topics import CALIBRATION_CHANGED, SUBJECT_CHANGED

log = logging.getLogger(__name__)

BATCH_NS = 90 * MILLISECOND
# Starting the child takes a core for a second, and a model needs a few seconds of samples anyway.
CHILD_DELAY_NS = 3 * SECOND // 2
STARVED_NS = 3 * SECOND // 2
_UNSEEN = EyeState(False, None, NO_PUPIL, 0.0)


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
        self._states = dict.fromkeys(self._eyes, _UNSEEN)
        self._quality: dict[int, dict[str, float | None]] = {}
        self._restarts, self._intrinsics = set(self._eyes), dict[int, Intrinsics]()
        self._child = contextlib.ExitStack()
        self._pipe: Connection | None = None
        self._asked_ns: int | None = None
        self._time_to_spare = True
        self._awaiting, self._due_ns = False, now_ns() + CHILD_DELAY_NS

    def close(self) -> None:
        self._child.close()

    def set_subject(self, name: str) -> None:
        if not name.isprintable() or not 0 < len(name := name.strip()) <= LONGEST_SUBJECT:
            raise InputError(f"a subject's id is 1 to {LONGEST_SUBJECT} printable characters")
        fresh = PupilTracker().state()
        for eye in self._eyes.values():
            with eye.between_frames:
                eye.tracker.restore(fresh)
                eye.film.break_chain()
            self._restart(eye.id, _UNSEEN)
        self.id, self._quality = name, {}
        self._publish(notification(SUBJECT_CHANGED, id=name))
        self._publish(notification(CALIBRATION_CHANGED, calibration=self.calibration()))

    def calibration(self) -> Message:
        models = {eye: s.model for eye, s in self._states.items() if s.model and s.model.calibrated}
        return Calibration(self.id, models, self._quality).to_dict()

    def calibrate(self, stored: object) -> None:
        """An eye that it leaves out keeps what it had."""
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
            self._quality[eye] = given.quality[eye]
            self._restart(eye, EyeState(True, model, None, 0.0))
        self._publish(notification(CALIBRATION_CHANGED, calibration=self.calibration()))

    def status(self, eye: int) -> Message:
        _, model, problem, slip_mm = self._states[eye]
        return {
            "model_problem": problem,
            "calibrated": bool(model and model.calibrated),
            "accuracy_deg": self._quality.get(eye, {}).get("accuracy_deg"),
            "slip_mm": slip_mm if model else None,
        }

    def _restart(self, eye: int, state: EyeState) -> None:
        self._eyes[eye].estimator.unmodelled.clear()
        self._restarts.add(eye)
        self._adopt(eye, state._replace(changed=True))

    def _adopt(self, eye: int, state: EyeState) -> None:
        old = self._states[eye]
        model = state.model if state.changed else old.model
        self._states[eye] = state._replace(model=model)
        if state.changed or state.problem != old.problem:
            with self._eyes[eye].between_frames:
                self._eyes[eye].estimator.adopt(None if state.problem else model)
            self._publish(notification("model.changed", eye_id=eye, **self.status(eye)))

    def look(self) -> None:
        """Trade samples for the child's results. It never waits for them."""
        if now_ns() < self._due_ns:
            return
        self._due_ns = now_ns() + BATCH_NS
        try:
            pipe = self._pipe or self._start_child()
            if self._awaiting and pipe.poll():
                self._take(*pipe.recv())
            if not self._awaiting:
                self._awaiting, self._asked_ns = True, now_ns()
                pipe.send({e.id: batch for e in self._eyes.values() if (batch := self._batch(e))})
            elif self._time_to_spare and self._asked_ns and now_ns() > self._asked_ns + STARVED_NS:
                self._time_to_spare = False  # a process cannot take its priority back
                self._end_child()
        except (EOFError, OSError):
            log.warning("the modelling process died; starting another")
            self._end_child()
            self._due_ns = now_ns() + CHILD_DELAY_NS

    def _end_child(self) -> None:
        self._child.close()
        self._pipe = self._asked_ns = None

    def _start_child(self) -> Connection:
        ours, theirs = CONTEXT.Pipe()
        with theirs:
            self._child.enter_context(ours)
            self._child.enter_context(child(modelling.serve, theirs, self._time_to_spare))
        self._pipe, self._awaiting, self._restarts = ours, True, set(self._eyes)
        return ours

    def _take(self, states: dict[int, EyeState], events: list[Event]) -> None:
        self._awaiting = False
        for eye in states.keys() - self._restarts:  # the others were overtaken by a request
            self._adopt(eye, states[eye])
        for event in events:
            timestamp = self._time.at(round(event.start_s * SECOND))
            for message in event_messages(event, timestamp, self.gaze.screen):
                self._publish(message)

    def _batch(self, eye: EyeLoop) -> EyeBatch | None:
        if not eye.frame:
            return None
        height, width = eye.frame.image.shape
        intrinsics = Intrinsics(
            width,
            height,
            eye.camera.field_of_view_deg,
            eye.camera.settings.role is Role.FACE,
            eye.camera.roll_deg,
        )
        model, before = self._states[eye.id].model, self._intrinsics.get(eye.id, intrinsics)
        if before != intrinsics or (model and model.eyeball.picture != (width, height)):
            self._quality.pop(eye.id, None)
            self._restart(eye.id, _UNSEEN)
        restart, self._intrinsics[eye.id] = eye.id in self._restarts, intrinsics
        self._restarts.discard(eye.id)
        samples = [eye.estimator.unmodelled.popleft() for _ in range(len(eye.estimator.unmodelled))]
        given = self._states[eye.id].model if restart else None
        return EyeBatch(intrinsics, samples, restart, given)

"""Control requests that gazed adds to Pupil Remote."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from firmware_config.illuminator import Illuminator
from firmware_config.rig import LIMITS, RigError
from firmware_config.rig_file import screen_of
from tracker.core.errors import InputError
from tracker.core.frames import Frame
from tracker.daemon.eye import EyeLoop
from tracker.daemon.health import Health
from tracker.daemon.recorder_link import RecorderLink
from tracker.daemon.subject import Subject
from tracker.detection.patterns import PatternSet, checked_pixels
from tracker.stream.messages import Message, field_of, notification


def _newest(eye: EyeLoop) -> Frame:
    if eye.frame is None:
        raise InputError(f"eye {eye.id} has had no frame yet; try again")
    return eye.frame


def _add(eye: EyeLoop, fields: Message) -> Message:
    if "pixels" in fields:  # cut by whoever showed the frame
        bright = field_of(fields, "bright", bool, default=False)
        return asdict(eye.tracker.patterns.add(checked_pixels(fields["pixels"]), "taught", bright))
    image, pupil = _newest(eye).image, eye.pupil
    seen = (pupil.x, pupil.y, (pupil.major * pupil.minor) ** 0.5) if pupil.valid else (None,) * 3
    place = dict(zip(("x", "y", "diameter"), seen, strict=True))
    if not pupil.valid and any(fields.get(name) is None for name in place):
        raise InputError(f"eye {eye.id} shows no pupil now; give its x, y and diameter")
    x, y, diameter = (field_of(fields, name, float, int, default=place[name]) for name in place)
    bright = field_of(fields, "bright", bool, default=pupil.bright)
    return asdict(eye.tracker.teach(image, x, y, diameter, bright))


def _protect(eye: EyeLoop, fields: Message) -> None:
    protected = field_of(fields, "protected", bool, default=True)
    eye.tracker.patterns.protect(field_of(fields, "id", int), protected)


def _remove(eye: EyeLoop, fields: Message) -> None:
    eye.tracker.patterns.remove(field_of(fields, "id", int))


class Requests:
    def __init__(
        self,
        eyes: list[EyeLoop],
        health: Health,
        publish: Callable[[Message], None],
        illuminator: Illuminator | None,
        subject: Subject,
        recorder: RecorderLink,
    ) -> None:
        self._illuminator, self._subject = illuminator, subject
        self._eyes, self._publish = {eye.id: eye for eye in eyes}, publish
        self._handlers: dict[str, Callable[[Message], Any]] = {
            "status": lambda _: health.status(),
            "subject.set": lambda fields: subject.set_subject(field_of(fields, "id", str)),
            "recorder.alive": lambda fields: recorder.alive(field_of(fields, "rec_path", str)),
            "recording.mark": lambda fields: recorder.mark(field_of(fields, "label", str)),
            "screen.set": self._set_screen,
            "calibration.get": lambda _: subject.calibration(),
            "calibration.set": lambda fields: subject.calibrate(
                fields.get("calibration"), field_of(fields, "placed", bool, default=False)
            ),
            "scale.freeze": self._freeze,
            "frame.get": self._get_frame,
            "region.set": self._set_region,
            "camera.set": self._set_camera,
            "illuminator.set": self._set_illuminator,
            "patterns.get": self._get_patterns,
            "patterns.set": self._set_patterns,
            "patterns.add": lambda fields: self._change_patterns(_add, fields),
            "patterns.protect": lambda fields: self._change_patterns(_protect, fields),
            "patterns.remove": lambda fields: self._change_patterns(_remove, fields),
        }

    def add(self, name: str, handler: Callable[[Message], Any]) -> None:
        self._handlers[name] = handler

    def answer(self, name: str, fields: Message | None) -> Message:
        try:
            if name not in self._handlers:
                raise InputError(f"unknown request {name[:40]!r}; use {', '.join(self._handlers)}")
            if fields is None:
                raise InputError("a request's second frame must be a msgpack map")
            return {"result": self._handlers[name](fields)}
        except (InputError, RigError) as error:
            return {"error": str(error)}

    def _eye(self, fields: Message) -> EyeLoop:
        eye_id = field_of(fields, "eye", int, default=min(self._eyes))
        if eye_id not in self._eyes:
            raise InputError(f"the daemon has no eye {eye_id}; choose from {list(self._eyes)}")
        return self._eyes[eye_id]

    def _set_screen(self, fields: Message) -> None:
        self._subject.gaze.screen = screen = screen_of(fields)
        self._publish(notification("screen.changed", **screen._asdict()))

    def _freeze(self, fields: Message) -> None:
        eyes = self._eyes if fields.get("eye") is None else [self._eye(fields).id]
        self._subject.freeze(eyes, field_of(fields, "frozen", bool, default=True))

    def _get_frame(self, fields: Message) -> Message:
        eye = self._eye(fields)
        with eye.between_frames:
            image, pupil, window = _newest(eye).image, eye.pupil, eye.tracker.window()
        return {
            "width": image.shape[1],
            "height": image.shape[0],
            "data": image.tobytes(),
            "pupil": pupil._asdict() if pupil.valid else None,
            "window": window,
            "region": eye.tracker.region,
        }

    def _set_region(self, fields: Message) -> None:
        eye = self._eye(fields)
        with eye.between_frames:
            eye.tracker.confine(fields.get("region"), _newest(eye).image)
            eye.film.break_chain()

    def _set_camera(self, fields: Message) -> Message:
        changes = {n: field_of(fields, n, float, int) for n in LIMITS if fields.get(n) is not None}
        for name, value in changes.items():
            low, high = LIMITS[name]
            if not low <= value <= high:
                raise InputError(f"`{name}` must be from {low:g} to {high:g}")
        return self._eye(fields).source.adjust(**changes)

    def _set_illuminator(self, fields: Message) -> Message:
        if not self._illuminator:
            raise InputError("this rig has no illuminator; add an [illuminator] to its rig file")
        banks = [bank for bank in self._illuminator.levels if fields.get(bank) is not None]
        sent_ns = self._illuminator.set(**{bank: field_of(fields, bank, int) for bank in banks})
        return {"levels": self._illuminator.levels, "sent_ns": sent_ns}

    def _get_patterns(self, fields: Message) -> Message:
        eye = self._eye(fields)
        with eye.between_frames:
            return eye.tracker.patterns.to_dict()

    def _set_patterns(self, fields: Message) -> None:
        patterns = PatternSet.from_dict(fields.get("set"))
        self._change_patterns(lambda eye, _: setattr(eye.tracker, "patterns", patterns), fields)

    def _change_patterns(self, change: Callable[[EyeLoop, Message], Any], fields: Message) -> Any:
        eye = self._eye(fields)
        with eye.between_frames:
            result = change(eye, fields)
            eye.film.break_chain()
        self._publish(notification("patterns.changed", eye_id=eye.id))
        return result

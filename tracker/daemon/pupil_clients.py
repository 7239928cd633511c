"""What programs written for Pupil Capture ask of its processes and plugins."""

import logging
from collections.abc import Callable

from tracker.daemon.eye import EyeLoop
from tracker.daemon.subject import Subject
from tracker.stream.messages import Message, notification

log = logging.getLogger(__name__)

FROZEN = "is_long_term_model_frozen"
DETECTORS = ("Detector2DPlugin", "Pye3DPlugin")
ALWAYS_RUNNING = {
    *("Annotation_Capture", "Blink_Detection", "Fixation_Detector", "Frame_Publisher"),
    *("HMD3DChoreographyPlugin", "HMD_Calibration_3D", "NetworkApiPlugin", "Recorder"),
    "ScreenMarkerChoreographyPlugin",
}
UNSUPPORTED = (
    *("accuracy_test.should_", "validation.should_", "eye_process.should_stop"),
    *("launcher_process.", "service_process.", "world_process.", "pupil_detector.set_"),
    *("set_detection_mapping_mode", "set_pupil_detection_enabled", "start_eye_plugin"),
)


class PupilClients:
    def __init__(
        self, eyes: list[EyeLoop], subject: Subject, publish: Callable[[Message], None]
    ) -> None:
        self._eyes, self._subject, self._publish = eyes, subject, publish

    def hear(self, subject: str, note: Message) -> None:
        eyes = [eye for eye in self._eyes if note.get("eye_id") in (eye.id, None)]
        values, plugin = note.get("values"), str(note.get("name"))
        if (
            subject.startswith(("eye_process.should_start", "pupil_detector.broadcast_"))
            and not eyes
        ):
            self._refuse(subject, "the rig has no such eye")
        elif subject.startswith("eye_process.should_start"):
            for eye in eyes:
                self._publish(notification("eye_process.started", eye_id=eye.id))
        elif subject == "pupil_detector.broadcast_properties":
            self._tell_properties(eyes, note.get("detector_plugin_class_name"))
        elif subject == "pupil_detector.set_properties" and isinstance(values, dict):
            if isinstance(values.get(FROZEN), bool):
                self._subject.freeze([eye.id for eye in eyes], values[FROZEN])
            if values.keys() - {FROZEN}:
                self._refuse(subject, f"the only property is {FROZEN}")
        elif subject == "start_plugin" and plugin not in ALWAYS_RUNNING:
            self._refuse(subject, f"there is no plugin {plugin[:60]!r}")
        elif (
            subject.startswith(UNSUPPORTED)
            and note.get("mode") != "3d"
            and note.get("value") is not True
        ):
            self._refuse(subject, "gazed has nothing like it")

    def _tell_properties(self, eyes: list[EyeLoop], wanted: object) -> None:
        for eye in eyes:
            for name, values in zip(DETECTORS, ({}, {FROZEN: eye.estimator.frozen}), strict=True):
                if wanted == name or wanted not in DETECTORS:
                    self._publish(
                        notification(f"pupil_detector.properties.{eye.id}.{name}", values=values)
                    )

    def _refuse(self, subject: str, reason: str) -> None:
        log.warning("a client's %r is not supported: %s", subject[:60], reason)
        self._publish(notification("unsupported", request=subject[:60], reason=reason))

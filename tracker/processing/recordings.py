"""An older recording as material: its video tracked again, or else its pupils."""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path

from msgspec import structs

from calibration.slippage import Slip
from calibration.stored import Calibration, CalibrationError
from firmware_config.rig import Rig
from firmware_config.screen import Screen
from tracker.core.clock import SECOND
from tracker.core.frames import Frame, unfilmed
from tracker.detection.tracker import PupilTracker
from tracker.processing.material import Item, Material, Tracked
from tracker.recording.cameras import first_samples, first_status, recorded_cameras
from tracker.recording.layout import GAP
from tracker.recording.reader import RecordingFile
from tracker.recording.samples import REBOOTED_NS
from tracker.sources.playback import recorded_image, with_pictures
from tracker.stream import topics
from tracker.stream.messages import pack

_MADE_ANEW = {
    *(topics.STATUS, GAP, *topics.GAZE_EYES, *topics.EVENT_TOPICS.values()),
    *map(topics.pupil_3d_topic, (0, 1)),
}


def _items(path: Path, rig: Rig, speed: float) -> Iterator[Item]:
    trackers = {camera.eye: PupilTracker() for camera in rig.cameras}
    is_face = {eye.id for eye in first_status(path).eyes if eye.face}
    sizes = {each.id: size for each in first_samples(path) if (size := each.picture())}
    lasts_ns, shift_ns = dict.fromkeys(trackers, -math.inf), 0
    payloads = (each for each in RecordingFile(path).payloads() if each[0] not in _MADE_ANEW)
    for message, picture in with_pictures(payloads):
        if isinstance(message, dict):
            if message["topic"] == topics.SIGHTING:
                yield from filter(None, [topics.parse(topics.SIGHTING, pack(message))])
                continue
            if message["topic"] != topics.NOTIFY + topics.CALIBRATION_CHANGED:
                yield message
                continue
            with contextlib.suppress(CalibrationError):
                yield Calibration.from_dict(message.get("calibration"))
        elif (eye := message.id) in trackers:
            capture_ns = round(message.capture_ns * speed) + shift_ns
            if (back_ns := lasts_ns[eye] - capture_ns) > REBOOTED_NS:
                shift_ns += (added_ns := int(back_ns) + SECOND)
                capture_ns += added_ns
            if capture_ns <= lasts_ns[eye]:
                continue
            lasts_ns[eye], sizes[eye] = capture_ns, message.picture() or sizes.get(eye, (640, 480))
            pupil, slip = message.pupil(), message.slip and Slip.of(*message.slip)
            if picture and (image := recorded_image(picture)) is not None:
                pupil, slip = pupil if eye in is_face else trackers[eye].detect(image), None
            else:
                image = unfilmed(*sizes[eye])
            frame = Frame(image, message.frame_id, capture_ns, pupil=pupil, slip=slip)
            yield Tracked(eye, frame, message.timestamp)


def from_recording(path: Path, eyes: set[int]) -> Material:
    """Its subject, calibrations, targets and annotations are carried over."""
    told, cameras = first_status(path), recorded_cameras(path)
    screen = Screen(*structs.astuple(told.screen)) if told.screen else None
    rig = Rig(
        tuple(each for each in cameras if each.eye in eyes) or cameras,
        screen=screen,
        scene=told.scene,
    )
    return Material(rig, _items(path, rig, told.speed), None, told.subject)

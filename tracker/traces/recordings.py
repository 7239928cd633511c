"""A recording's gaze, targets and annotations as Traces."""

from datetime import datetime

import numpy as np

from tracker.core.clock import SECOND
from tracker.core.errors import InputError
from tracker.core.eyes import EYES
from tracker.core.targets import Presentation
from tracker.recording.movements import degrees_of
from tracker.recording.tables import Recording, number
from tracker.traces.traces import Annotation, EyeTrace, Filmed, TargetTrace, Traces

UNKNOWN_EYE = "which eye each camera films"
UNKNOWN_DIRECTION = "which way each camera faces"
_STANDARD_FIELDS = ("topic", "label", "timestamp", "duration")


def unconfirmed(sides_checked: bool) -> str | None:
    return None if sides_checked else f"{UNKNOWN_EYE} or {UNKNOWN_DIRECTION}"


def _started(recording: Recording) -> datetime | None:
    """Only a daemon's has one. A processed file's clock is its video's."""
    if not (recording.rig.pid and (offset := recording.about.get("wall_offset_ns"))):
        return None
    wall_ns = recording.start_ns - recording.clock_offset_ns + int(offset)
    return datetime.fromtimestamp(wall_ns / SECOND).astimezone()


def _rig(recording: Recording) -> str:
    sources = {each["id"]: each.get("source") for each in recording.status.get("eyes", [])}
    cameras = [
        f"{EYES[eye]} eye: {sources.get(eye) or 'a camera'}, {width}x{height}"
        for eye, (width, height) in sorted(recording.pictures.items())
    ]
    return "; ".join([*cameras, f"recorded by gazed {recording.status.get('version', '')}"])


def from_recording(recording: Recording, sides_checked: bool = False) -> Traces:
    """The gaze is as it was streamed. `sides_checked` vouches for the rig's left, right and up."""
    if len(recording.pupils) < 2:
        raise InputError(f"{recording.path} is empty or damaged: it holds no samples")
    if len(recording.subjects) > 1:
        raise InputError(
            f"{recording.path} holds several subjects ({recording.subject}); record each alone"
        )
    origin_s, calibration = recording.start_ns / SECOND, recording.calibration()
    eyes = {}
    for eye in recording.eyes:
        seen = recording.observations(eye)
        degrees, _ = degrees_of(seen, recording.gaze[recording.gaze["eye"] == eye])
        sized = recording.pupils_3d[recording.pupils_3d["eye"] == eye]
        pupil_mm = np.full(len(degrees), np.nan)
        _, own, its = np.intersect1d(seen.times_s, sized["capture_ns"] / SECOND, True, True)
        pupil_mm[own] = sized["diameter_mm"][its]
        seen = seen._replace(times_s=seen.times_s - origin_s)
        filmed = Filmed(
            seen, recording.intrinsics(eye), calibration.eyes.get(eye), recording.scale(eye)
        )
        eyes[eye] = EyeTrace(seen.times_s, degrees, pupil_mm, seen.occluded(), filmed)
    presentations = [
        Presentation(target, start_s - origin_s, end_s - origin_s)
        for target, start_s, end_s in recording.targets()
    ]
    times_s = recording.host_times_ns(recording.annotations) / SECOND - origin_s
    annotations = [
        Annotation(
            time_s,
            str(message.get("label", "")),
            number(message.get("duration")) or 0.0,
            {key: value for key, value in message.items() if key not in _STANDARD_FIELDS},
        )
        for time_s, (_, message, _) in zip(times_s.tolist(), recording.annotations, strict=True)
    ]
    notes = ["The recording is unfinished."] * (not recording.finished)
    notes += ["Parts of the file are damaged, and are left out."] * bool(recording.damaged_chunks)
    face = any(eye.face for eye in recording.rig.eyes)
    return Traces(
        str(recording.path),
        eyes,
        TargetTrace.of(presentations),
        presentations,
        sorted(annotations, key=lambda each: each.time_s),
        recording.subject,
        tuple(notes),
        unconfirmed=unconfirmed(sides_checked),
        shared_zero=False,
        one_camera=face,
        from_iris=face,
        head=None if recording.head is None else recording.head - (origin_s, 0, 0),
        started=_started(recording),
        rig=_rig(recording),
        distance_mm=recording.screen.distance_mm if recording.screen else None,
    )

"""The table of topics: each one's schema, and whether it is recorded."""

from typing import Any, NamedTuple

import msgspec

from tracker.core.eyes import BOTH_EYES
from tracker.stream import schemas

STATUS, TARGET, ANNOTATION = "status", "target", "annotation"
NOTIFY, REQUEST = "notify.", "request."
FRAME, VIDEO = "frame.", "video."
SURFACE = "surfaces.psychopy_iohub_surface"  # the name that PsychoPy looks for
SURFACES, SIGHTING, WORLD_FRAME, WORLD_VIDEO = (
    "surfaces.",
    "scene.seen",
    "frame.world",
    "video.world",
)
SCENE_FRAME_ID = "scene_frame_id"  # a field of the scene's own surfaces
COPY, SYNC = "recorder.copy", "listener.sync."
EVENT_TOPICS = {
    "fixation": "fixations",
    "saccade": "saccades",
    "pso": "oscillations",
    "pursuit": "pursuits",
    "blink": "blinks",
}

# The subjects of notifications that several parts of gazed know.
STOPPED, SUBJECT_CHANGED = "daemon.stopped", "subject.changed"
CALIBRATION_CHANGED = "subject.calibration"  # PsychoPy complains of any new `calibration.*`
SCENE_CHANGED = "scene.changed"
RECORDER_READY, RECORDER_START, RECORDER_STOP = "recorder.ready", "recorder.start", "recorder.stop"


def pupil_topic(eye: int) -> str:
    return f"pupil.{eye}.2d"


def pupil_3d_topic(eye: int) -> str:
    return f"pupil.{eye}.3d"


def gaze_topic(eye: int) -> str:
    return ("gaze.3d.0.", "gaze.3d.1.", "gaze.3d.01.")[eye]


def frame_topic(eye: int) -> str:
    return f"{FRAME}eye.{eye}"


def video_topic(eye: int) -> str:
    return f"{VIDEO}{eye}"


GAZE_EYES = {gaze_topic(eye): eye for eye in (0, 1, BOTH_EYES)}


class Topic(NamedTuple):
    schema: type[msgspec.Struct] | None = None  # None for a map with any fields
    recorded: bool = True
    seal: str | None = None  # a field that only the daemon's own messages have


# A key is a whole topic or a prefix. Other programs' own topics are recorded too, by way of COPY.
TOPICS = {
    **{pupil_topic(eye): Topic(schemas.PupilMessage, seal="stream_id") for eye in (0, 1)},
    **{pupil_3d_topic(eye): Topic(schemas.Pupil3dMessage, seal="stream_id") for eye in (0, 1)},
    **dict.fromkeys(GAZE_EYES, Topic(schemas.GazeMessage, seal="stream_id")),
    **dict.fromkeys(EVENT_TOPICS.values(), Topic(schemas.EventMessage, seal="start_ns")),
    STATUS: Topic(schemas.Status, seal="pid"),
    TARGET: Topic(schemas.TargetMessage),
    ANNOTATION: Topic(),
    NOTIFY: Topic(),
    NOTIFY + SUBJECT_CHANGED: Topic(schemas.SubjectChanged),
    NOTIFY + RECORDER_START: Topic(seal="pid"),
    COPY: Topic(schemas.Copy),
    SIGHTING: Topic(schemas.Sighting),
    SURFACE: Topic(recorded=False),  # it follows from the gaze, as the scene's surfaces do
    FRAME: Topic(recorded=False),
    **{video_topic(eye): Topic(recorded=False, seal="stream_id") for eye in (0, 1)},
    VIDEO: Topic(recorded=False),  # unless it is asked for
    SYNC: Topic(recorded=False),
}
RECORDED = tuple(prefix for prefix, topic in TOPICS.items() if topic.recorded)
_DECODERS = {
    name: msgspec.msgpack.Decoder(topic.schema) for name, topic in TOPICS.items() if topic.schema
}


def parse(topic: str, payload: bytes) -> Any:
    """A message as its topic's schema. Any program can publish, so it may not fit: then None."""
    try:
        return _DECODERS[topic].decode(payload)
    except (KeyError, ValueError, msgspec.DecodeError, RecursionError):
        return None

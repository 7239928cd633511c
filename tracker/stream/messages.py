"""Topics and their fields. docs/protocol.md describes them for other programs."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import msgpack

from tracker.core.errors import InputError
from tracker.core.eyes import BOTH_EYES

if TYPE_CHECKING:
    from tracker.core.frames import Frame
    from tracker.core.pupil import Pupil

Message: TypeAlias = dict[str, Any]

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 50020
STATUS = "status"
NOTIFY = "notify."
REQUEST = "request."
STOPPED = "daemon.stopped"
VIDEO = "video."
RECORDER_READY, RECORDER_START, RECORDER_STOP = "recorder.ready", "recorder.start", "recorder.stop"
METHOD = "2d gazed"  # Pupil's consumers look for "2d" in it
METHOD_3D = "3d gazed"
GAZE = "gaze.3d."
LONGEST_SUBJECT = 64
CALIBRATION_CHANGED = "subject.calibration"  # PsychoPy complains of any new `calibration.*`
EVENT_TOPICS = {
    "fixation": "fixations",
    "saccade": "saccades",
    "pso": "oscillations",
    "pursuit": "pursuits",
    "blink": "blinks",
}


def gaze_topic(eye: int) -> str:
    return (f"{GAZE}0.", f"{GAZE}1.", f"{GAZE}01.")[eye]


def pupil_topic(eye: int) -> str:
    return f"pupil.{eye}.2d"


def frame_topic(eye: int) -> str:
    return f"frame.eye.{eye}"


def video_topic(eye: int) -> str:
    return f"{VIDEO}{eye}"


def encode(message: Message) -> list[bytes]:
    return [message["topic"].encode(), msgpack.packb(message)]


def decode(payload: bytes, lenient: bool = False) -> Message | None:
    """The map in a payload, if it is one. Any client can publish, so it may not be.

    `lenient` allows keys that are numbers, which most subscribers refuse.
    """
    try:
        message = msgpack.unpackb(payload, strict_map_key=not lenient)
    except (ValueError, TypeError):
        return None
    return message if isinstance(message, dict) else None


def notification(subject: str, **fields: Any) -> Message:
    return {"topic": NOTIFY + subject, "subject": subject, **fields}


def pupil_message(eye: int, seq: int, frame: "Frame", pupil: "Pupil", timestamp: float) -> Message:
    height, width = frame.image.shape
    if pupil.valid:
        position = [pupil.x / width, 1 - pupil.y / height]
        centre, axes = [pupil.x, pupil.y], [pupil.minor, pupil.major]
        angle = (pupil.angle_deg - 90) % 180
    else:
        position, centre, axes, angle = [0.0, 0.0], [0.0, 0.0], [0.0, 0.0], 0.0
    return {
        "topic": pupil_topic(eye),
        "id": eye,
        "method": METHOD,
        "timestamp": timestamp,
        "confidence": pupil.confidence,
        "norm_pos": position,
        "diameter": axes[1],
        "ellipse": {"center": centre, "axes": axes, "angle": angle},
        "seq": seq,
        "frame_id": frame.frame_id,
        "valid": pupil.valid,
        "bright": pupil.bright if pupil.valid else None,
        "glints": pupil.glints if pupil.valid else None,
        "capture_ns": frame.capture_ns,
    }


class PupilSample(NamedTuple):
    """One frame's pupil, in pixels from the top left. The ellipse is NaN unless `valid`."""

    eye: int  # 0 is the subject's right eye, 1 the left
    valid: bool
    x: float
    y: float
    major: float  # full length
    minor: float
    angle_deg: float  # of the major axis, from x towards y
    confidence: float
    bright: bool | None
    glints: tuple[tuple[float, float], ...]
    timestamp: float  # Pupil time, in seconds
    seq: int
    frame_id: int
    missed: int  # samples of this eye that were published since the last one received
    capture_ns: int
    detect_start_ns: int
    publish_ns: int
    arrival_ns: int  # when the client read it

    @property
    def latency_ms(self) -> float:
        return (self.arrival_ns - self.capture_ns) / 1e6


def pupil_sample(message: Message, missed: int, arrival_ns: int) -> PupilSample:
    ellipse = message["ellipse"]
    shape = (*ellipse["center"], *ellipse["axes"], (ellipse["angle"] + 90) % 180)
    x, y, minor, major, angle_deg = shape if message["valid"] else (math.nan,) * len(shape)
    return PupilSample(
        eye=message["id"],
        valid=message["valid"],
        x=x,
        y=y,
        major=major,
        minor=minor,
        angle_deg=angle_deg,
        confidence=message["confidence"],
        bright=message["bright"],
        glints=tuple(map(tuple, message["glints"] or ())),
        timestamp=message["timestamp"],
        seq=message["seq"],
        frame_id=message["frame_id"],
        missed=missed,
        capture_ns=message["capture_ns"],
        detect_start_ns=message["detect_start_ns"],
        publish_ns=message["publish_ns"],
        arrival_ns=arrival_ns,
    )


class GazeSample(NamedTuple):
    """Where one eye, or both, point. Degrees and the screen position are NaN where not known."""

    eye: int  # 0 is the subject's right eye, 1 the left, and 2 both
    valid: bool
    x_deg: float  # to the subject's right
    y_deg: float  # upwards
    calibrated: bool
    screen_x: float  # from 0 at the left to 1
    screen_y: float  # from 0 at the bottom to 1
    confidence: float
    timestamp: float
    seq: int
    frame_id: int
    missed: int
    capture_ns: int
    publish_ns: int
    arrival_ns: int

    @property
    def latency_ms(self) -> float:
        return (self.arrival_ns - self.capture_ns) / 1e6


GAZE_EYES = {gaze_topic(eye): eye for eye in (0, 1, BOTH_EYES)}


def gaze_sample(message: Message, missed: int, arrival_ns: int) -> GazeSample:
    nowhere = math.nan, math.nan
    x_deg, y_deg = (message["x_deg"], message["y_deg"]) if message["valid"] else nowhere
    screen_x, screen_y = message["screen_pos"] or nowhere
    same = "valid calibrated confidence timestamp seq frame_id capture_ns publish_ns"
    return GazeSample(
        eye=GAZE_EYES[message["topic"]],
        x_deg=x_deg,
        y_deg=y_deg,
        screen_x=screen_x,
        screen_y=screen_y,
        missed=missed,
        arrival_ns=arrival_ns,
        **{name: message[name] for name in same.split()},
    )


def field_of(fields: Message, name: str, *kinds: type, default: Any = None) -> Any:
    value = fields.get(name)
    value = default if value is None else value
    if type(value) not in kinds:
        allowed = " or ".join(kind.__name__ for kind in kinds)
        raise InputError(f"`{name}` must be given, as {allowed}")
    return value

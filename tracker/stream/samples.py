"""The samples that a client hands to its program."""

import math
from typing import NamedTuple

from tracker.stream.schemas import GazeMessage, PupilMessage
from tracker.stream.topics import GAZE_EYES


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
    diameter_mm: float  # NaN with no pupil or no eye model

    @property
    def latency_ms(self) -> float:
        return (self.arrival_ns - self.capture_ns) / 1e6


class GazeSample(NamedTuple):
    """Where one eye, or both, point. What is not known is NaN."""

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
    diameter_mm: float  # of the pupil; for both eyes, their mean

    @property
    def latency_ms(self) -> float:
        return (self.arrival_ns - self.capture_ns) / 1e6


def or_nan(value: float | None) -> float:
    return math.nan if value is None else value


def sample_of(
    message: PupilMessage | GazeMessage, missed: int, arrival_ns: int
) -> PupilSample | GazeSample:
    counts = message.timestamp, message.seq, message.frame_id, missed, message.capture_ns
    rest = message.publish_ns, arrival_ns, or_nan(message.diameter_mm)
    if isinstance(message, PupilMessage):
        pupil = message.pupil()
        found = pupil.valid, *pupil.ellipse, pupil.confidence, message.bright, pupil.glints
        return PupilSample._make((message.id, *found, *counts, message.detect_start_ns, *rest))
    aim = message.valid, or_nan(message.x_deg), or_nan(message.y_deg), message.calibrated
    place = message.screen_pos or (math.nan, math.nan)
    eye = GAZE_EYES[message.topic]
    return GazeSample._make((eye, *aim, *place, message.confidence, *counts, *rest))


class Counter:
    """How many messages of each topic were missed, from the gaps in their `seq`."""

    def __init__(self) -> None:
        self._expected: dict[str, tuple[int, int]] = {}

    def missed_before(self, topic: str, stream_id: int, seq: int) -> int:
        known_stream, expected = self._expected.get(topic, (stream_id, seq))
        self._expected[topic] = stream_id, seq + 1
        # A restarted daemon counts from 0 again.
        return max(seq - expected, 0) if stream_id == known_stream else seq

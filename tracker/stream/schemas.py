"""The fields of each message. docs/protocol.md describes them for other programs."""

import math
from typing import Annotated, Any, Literal, Self, TypeVar

from msgspec import Meta, Struct

from firmware_config.scene import Corners, Scene
from tracker.core.errors import InputError
from tracker.core.pupil import NO_PUPIL, Pupil
from tracker.core.targets import Target

METHOD_2D, METHOD_3D = "2d gazed", "3d gazed"  # Pupil's consumers look for "2d" or "3d" in it
LONGEST_SUBJECT, LONGEST_TARGET_NAME = 64, 40

Pair = tuple[float, float]
Triple = tuple[float, float, float]
EyeId = Literal[0, 1]
Count = Annotated[int, Meta(ge=0, le=2**62)]
Finite = Annotated[float, Meta(ge=-1e300, le=1e300)]
Bearing = Annotated[float, Meta(ge=-80, le=80)]
Angle = TypeVar("Angle", bound=Any)


def quarter_turned(angle_deg: Angle) -> Angle:
    """Pupil gives an ellipse's minor axis, and we its major one. This turns either to the other."""
    return (angle_deg + 90) % 180


class PupilEllipse(Struct, gc=False):
    center: Pair
    axes: Pair  # minor, then major
    angle: float


class Sample(Struct, gc=False, kw_only=True, omit_defaults=True):
    """What every message that stands for one frame has."""

    topic: str
    stream_id: int
    seq: Count
    frame_id: Count
    capture_ns: Count
    publish_ns: Count
    timestamp: Finite
    valid: bool
    confidence: float
    norm_pos: Pair
    diameter_mm: float | None = math.nan  # nil on the wire if not known; absent from early files
    scale_error: float | None = math.nan  # likewise


class PupilMessage(Sample, kw_only=True):
    id: EyeId
    method: str
    ellipse: PupilEllipse
    diameter: float
    bright: bool | None
    glints: tuple[Pair, ...] | None
    detect_start_ns: int
    brightness: float | None = None
    slip: tuple[Finite, Finite, Annotated[float, Meta(gt=0, le=1e3)], Finite] | None = None

    def pupil(self) -> Pupil:
        if not self.valid:
            return NO_PUPIL
        (x, y), (minor, major) = self.ellipse.center, self.ellipse.axes
        shape = x, y, major, minor, quarter_turned(self.ellipse.angle)
        return Pupil(True, *shape, self.confidence, bool(self.bright), self.glints or ())

    def picture(self) -> tuple[int, int] | None:
        """The frame's width and height, if the two kinds of position imply them."""
        (x, y), (norm_x, norm_y) = self.ellipse.center, self.norm_pos
        if not (min(x, y) >= 1 and 1e-4 < norm_x < 2 and 1e-4 < 1 - norm_y < 2):
            return None
        width, height = x / norm_x, y / (1 - norm_y)
        return (round(width), round(height)) if max(width, height) < 2**15 else None


class Sphere(Struct, gc=False):
    center: Triple
    radius: float


class Circle(Struct, gc=False):
    center: Triple
    normal: Triple
    radius: float


class Pupil3dMessage(PupilMessage, kw_only=True):
    location: Pair
    diameter_3d: float
    model_confidence: float
    model_id: int
    theta: float
    phi: float
    sphere: Sphere
    circle_3d: Circle
    projected_sphere: PupilEllipse


class GazeMessage(Sample, kw_only=True):
    calibrated: bool
    x_deg: float | None
    y_deg: float | None
    screen_pos: Pair | None
    gaze_point_3d: Triple
    base_data: Any = None  # the `pupil.<id>.3d` messages, which recordings leave out
    scene_delay_s: float | None = None  # only in a scene camera's space; see EyeModel
    # For one eye:
    eye_center_3d: Triple | None = None
    gaze_normal_3d: Triple | None = None
    # For both:
    eyes_used: list[int] | None = None
    eye_centers_3d: dict[str, Triple | None] | None = None
    gaze_normals_3d: dict[str, Triple | None] | None = None


class EventMessage(Struct, kw_only=True, omit_defaults=True):
    topic: str
    label: str
    id: int
    timestamp: float
    start_ns: int
    duration_s: float
    ongoing: bool
    x_deg: float | None
    y_deg: float | None
    amplitude_deg: float | None
    peak_velocity_deg_s: float | None
    dispersion_deg: float | None
    calibrated: bool
    confidence: float
    base_data: list[Any]
    start_x_deg: float | None = None
    start_y_deg: float | None = None
    end_x_deg: float | None = None
    end_y_deg: float | None = None
    direction_deg: float | None = None
    eye: int | None = None
    # Pupil's, for a blink:
    type: str | None = None
    record: bool | None = None
    # Pupil's, for a fixation:
    duration: float | None = None  # in ms
    dispersion: float | None = None
    norm_pos: Pair | None = None
    method: str | None = None


class TargetMessage(Struct, kw_only=True):
    """With no place, it says that no target is showing."""

    x_deg: Bearing | None = None
    y_deg: Bearing | None = None
    distance_mm: Annotated[float, Meta(ge=0)] | None = None
    seconds: Annotated[float, Meta(ge=0, le=3600)] | None = None
    purpose: str | int | None = None
    name: str | int | None = None
    covered: EyeId | None = None
    to_x_deg: Bearing | None = None
    closed: bool | None = None
    brightness: Annotated[float, Meta(ge=0, le=1)] | None = None
    stripes_deg_s: Annotated[float, Meta(ge=-200, le=200)] | None = None
    topic: str = "target"
    timestamp: float | None = None

    @classmethod
    def of(cls, target: Target | None, timestamp: float | None = None) -> Self:
        return cls(**target._asdict() if target else {}, timestamp=timestamp)

    def target(self) -> Target | None:
        if self.x_deg is None or self.y_deg is None:
            return None
        return Target(
            self.x_deg,
            self.y_deg,
            self.distance_mm or math.inf,
            self.seconds or 0.0,
            str(self.purpose or "")[:LONGEST_TARGET_NAME],
            str(self.name or "")[:LONGEST_TARGET_NAME],
            self.covered,
            self.to_x_deg,
            bool(self.closed),
            self.brightness,
            self.stripes_deg_s,
        )


class EyeStatus(Struct):
    id: EyeId
    roll_deg: Annotated[float, Meta(ge=-180, le=180)] = 0.0
    field_of_view_deg: Annotated[float, Meta(gt=0, lt=180)] | None = None
    face: bool = False


class ScreenStatus(Struct):
    width_mm: Annotated[float, Meta(ge=1, le=1e6)]
    height_mm: Annotated[float, Meta(ge=1, le=1e6)]
    distance_mm: Annotated[float, Meta(ge=1, le=1e6)]


class Sighting(Struct):
    """What one frame of the scene camera showed."""

    frame_id: int
    capture_ns: int
    timestamp: float
    size: tuple[Annotated[int, Meta(gt=0, le=10_000)], Annotated[int, Meta(gt=0, le=10_000)]]
    # By id, as text: in pixels, as they would be at `capture_ns` with no rolling shutter.
    markers: dict[Annotated[str, Meta(pattern=r"\A[0-9]{1,3}\Z")], Corners]
    poses: dict[str, tuple[float, float, float, float, float, float]]  # a rotation vector, and mm
    head_deg: Pair  # to the right and up, in all, against what the eyes were on
    depth_mm: Annotated[float, Meta(ge=1, le=1e6)] = 1000.0  # of what is looked at
    topic: str = "scene.seen"


class Status(Struct):
    """The part of `status` that gazed itself reads back."""

    subject: Annotated[str, Meta(max_length=LONGEST_SUBJECT)]
    eyes: list[EyeStatus]
    screen: ScreenStatus | None = None
    pid: int | None = None
    scene: Scene | None = None
    speed: Annotated[float, Meta(ge=0.01, le=100)] = 1.0  # of a replay


def checked_subject(name: str) -> str:
    if not name.isprintable() or not 0 < len(name := name.strip()) <= LONGEST_SUBJECT:
        raise InputError(f"a subject's id is 1 to {LONGEST_SUBJECT} printable characters")
    return name


class SubjectChanged(Struct):
    id: Annotated[str, Meta(max_length=LONGEST_SUBJECT)]


class Copy(Struct):
    """Another program's message, wrapped so that recorders need not subscribe to images."""

    of: str
    payload: bytes
    topic: str = "recorder.copy"

"""Making `pupil.*`, `gaze.3d.*` and `surfaces.*`, with Pupil's fields and ours."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import structs

from calibration.eyeball import PUPIL_ARM_MM
from calibration.slippage import NO_SLIP, Slip
from firmware_config.screen import EYE_CENTRES_MM, NO_SCREEN, Screen
from tracker.core.eyes import BOTH_EYES
from tracker.core.frames import Frame
from tracker.core.gaze import Gaze
from tracker.stream import topics
from tracker.stream.messages import Message
from tracker.stream.schemas import (
    METHOD_2D,
    METHOD_3D,
    Circle,
    EventMessage,
    GazeMessage,
    Pair,
    Pupil3dMessage,
    PupilEllipse,
    PupilMessage,
    Sphere,
    quarter_turned,
)

if TYPE_CHECKING:
    from calibration.model import EyeModel

# Pupil's own fields are zeros where ours are nil.
_ZEROS = (0.0, 0.0, 0.0)
_NO_ELLIPSE = PupilEllipse((0.0, 0.0), (0.0, 0.0), 0.0)
_SAME_PLACE = dict.fromkeys(
    ("surf_to_img_trans", "img_to_surf_trans", "surf_to_dist_img_trans", "dist_img_to_surf_trans"),
    ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)),
)


def pupil_2d(
    eye: int, stream_id: int, seq: int, frame: Frame, gaze: Gaze, slip: Slip, timestamp: float
) -> PupilMessage:
    """The sender fills in `detect_start_ns` and `publish_ns`."""
    pupil, (height, width) = gaze.pupil, frame.image.shape[:2]
    ellipse, position = _NO_ELLIPSE, (0.0, 0.0)
    if pupil.valid:
        axes = pupil.minor, pupil.major
        ellipse = PupilEllipse((pupil.x, pupil.y), axes, quarter_turned(pupil.angle_deg))
        position = pupil.x / width, 1 - pupil.y / height
    return PupilMessage(
        topic=topics.pupil_topic(eye),
        id=1 if eye else 0,
        method=METHOD_2D,
        stream_id=stream_id,
        seq=seq,
        frame_id=frame.frame_id,
        capture_ns=frame.capture_ns,
        detect_start_ns=frame.capture_ns,
        publish_ns=frame.capture_ns,
        timestamp=timestamp,
        valid=pupil.valid,
        confidence=pupil.confidence,
        norm_pos=position,
        ellipse=ellipse,
        diameter=ellipse.axes[1],
        diameter_mm=gaze.diameter_mm if gaze.valid else None,
        scale_error=gaze.scale_error if gaze.valid else None,
        slip=slip.numbers(),
        bright=pupil.bright if pupil.valid else None,
        glints=pupil.glints if pupil.valid else None,
    )


def pupil_3d(
    pupil: PupilMessage, seq: int, model: "EyeModel", model_id: int, gaze: Gaze
) -> Pupil3dMessage:
    eye = model.eyeball
    slip = Slip.of(*pupil.slip) if pupil.slip else NO_SLIP
    seen_at, px_per_mm = slip.moved(eye.centre_px), abs(slip.zoom) * eye.focal_px / eye.z
    mm_per_px, arm_mm = eye.size / px_per_mm, eye.size * PUPIL_ARM_MM
    offset = seen_at.real - eye.middle_x, seen_at.imag - eye.middle_y, eye.focal_px
    sphere = mm_per_px * offset[0], mm_per_px * offset[1], mm_per_px * offset[2]
    (x, y, z), diameter = (gaze.axis, gaze.diameter_mm) if gaze.valid else (_ZEROS, 0.0)
    centre = sphere[0] + arm_mm * x, sphere[1] + arm_mm * y, sphere[2] + arm_mm * z
    shared: Message = structs.asdict(pupil) | {
        "topic": topics.pupil_3d_topic(pupil.id),
        "method": METHOD_3D,
        "seq": seq,
        "valid": gaze.valid,
        "confidence": pupil.confidence if gaze.valid else 0.0,
    }
    return Pupil3dMessage(
        **shared,
        location=pupil.ellipse.center,
        diameter_3d=diameter,
        model_confidence=max(1 - gaze.scale_error, 0.0) if gaze.valid else 0.0,
        model_id=model_id,
        theta=math.acos(y) if gaze.valid else 0.0,
        phi=math.atan2(z, x),
        sphere=Sphere(sphere, arm_mm),
        circle_3d=Circle(centre if gaze.valid else _ZEROS, (x, y, z), diameter / 2),
        projected_sphere=PupilEllipse(
            (seen_at.real, seen_at.imag), (2 * px_per_mm * PUPIL_ARM_MM,) * 2, 0.0
        ),
    )


def _gaze(
    eye: int,
    frame: Pupil3dMessage | GazeMessage,
    degrees: Pair | None,
    calibrated: bool,
    screen: Screen | None,
    from_mm: float = 0.0,
) -> GazeMessage:
    """With the counts, times, confidence and pupil size of `frame`."""
    place, point, plane = (0.0, 0.0), _ZEROS, screen or NO_SCREEN
    if degrees:
        place = plane.place(*degrees, from_mm)
        point = plane.point_mm(*place)
    return GazeMessage(
        topic=topics.gaze_topic(eye),
        stream_id=frame.stream_id,
        seq=frame.seq,
        frame_id=frame.frame_id,
        capture_ns=frame.capture_ns,
        publish_ns=frame.publish_ns,
        timestamp=frame.timestamp,
        valid=bool(degrees),
        confidence=frame.confidence,
        diameter_mm=frame.diameter_mm,
        scale_error=frame.scale_error,
        calibrated=calibrated,
        x_deg=degrees[0] if degrees else None,
        y_deg=degrees[1] if degrees else None,
        screen_pos=place if degrees and calibrated and screen else None,
        norm_pos=place,
        gaze_point_3d=point,
    )


def one_eye(
    pupil: Pupil3dMessage, gaze: Gaze, model: "EyeModel", screen: Screen | None
) -> GazeMessage:
    degrees = (gaze.x_deg, gaze.y_deg) if gaze.valid else None
    centre = EYE_CENTRES_MM[pupil.id]
    message = _gaze(pupil.id, pupil, degrees, model.calibrated, screen, centre[0] * model.vergent)
    length = math.dist(message.gaze_point_3d, centre)
    x, y, z = ((to - at) / length for to, at in zip(message.gaze_point_3d, centre, strict=True))
    message.eye_center_3d, message.gaze_normal_3d = centre, (x, y, z) if gaze.valid else _ZEROS
    message.base_data = [pupil]
    return message


def from_between(gaze: GazeMessage, screen: Screen | None) -> Pair:
    """The degrees of what one eye looks at, from between the eyes; so they hold through a wink."""
    return (screen or NO_SCREEN).degrees(*gaze.norm_pos) if gaze.valid else (math.nan, math.nan)


def both_eyes(
    right: GazeMessage, left: GazeMessage, seq: int, stream_id: int, screen: Screen | None
) -> GazeMessage:
    """The mean of the eyes that are open. Once one is calibrated, the other must be too."""
    calibrated = right.calibrated or left.calibrated
    used = [eye for eye in (right, left) if eye.valid and eye.calibrated == calibrated]

    def mean(name: str) -> float:
        return (getattr(used[0], name) + getattr(used[-1], name)) / 2

    later = right if right.capture_ns >= left.capture_ns else left
    degrees = None
    if used:
        first, last = from_between(used[0], screen), from_between(used[-1], screen)
        degrees = (first[0] + last[0]) / 2, (first[1] + last[1]) / 2
    both = _gaze(BOTH_EYES, later, degrees, calibrated, screen)
    both.seq, both.stream_id = seq, stream_id
    both.timestamp = (right.timestamp + left.timestamp) / 2
    both.confidence = mean("confidence") if used else 0.0
    both.diameter_mm = mean("diameter_mm") if used else None
    both.scale_error = mean("scale_error") if used else None
    both.eyes_used = [topics.GAZE_EYES[eye.topic] for eye in used]
    both.eye_centers_3d = {"0": right.eye_center_3d, "1": left.eye_center_3d}
    both.gaze_normals_3d = {"0": right.gaze_normal_3d, "1": left.gaze_normal_3d}
    both.base_data = right.base_data + left.base_data
    return both


def on_surface(gaze: GazeMessage | EventMessage, place: Sequence[float]) -> Message:
    return {
        "topic": f"{gaze.topic}_on_surface",
        "norm_pos": place,
        "confidence": gaze.confidence,
        "on_surf": min(place) >= 0 and max(place) <= 1,
        "timestamp": gaze.timestamp,
        "base_data": [gaze.topic, gaze.timestamp],
    }


def on_screen(gaze: GazeMessage) -> Message:
    """The screen as one of Pupil's surfaces."""
    item = gaze.screen_pos and on_surface(gaze, gaze.screen_pos)
    return {
        "topic": topics.SURFACE,
        "name": topics.SURFACE.partition(".")[2],
        "timestamp": gaze.timestamp,
        "gaze_on_surfaces": [item] if item else [],
        "fixations_on_surfaces": [],
        **_SAME_PLACE,
    }

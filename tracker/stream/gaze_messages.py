"""`pupil.<id>.3d`, `gaze.3d.*` and `surfaces.*`, with Pupil's fields and ours."""

import math
from typing import TYPE_CHECKING

from calibration.eyeball import PUPIL_ARM_MM
from firmware_config.screen import EYE_CENTRES_MM, Screen
from tracker.core.eyes import BOTH_EYES
from tracker.stream.messages import METHOD_3D, Message, gaze_topic

if TYPE_CHECKING:
    from calibration.model import EyeModel, EyeRotation

SURFACE = "psychopy_iohub_surface"  # the name that PsychoPy looks for
NO_SCREEN = Screen(2000.0, 2000.0, 1000.0)  # stands in for Pupil's scene camera: 90° each way
_ZEROS = [0.0, 0.0, 0.0]
_SAME_PLACE = dict.fromkeys(
    ("surf_to_img_trans", "img_to_surf_trans", "surf_to_dist_img_trans", "dist_img_to_surf_trans"),
    ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)),
)
_SHARED = ("seq", "stream_id", "frame_id", "capture_ns", "timestamp")


def pupil_3d(
    flat: Message, seq: int, model: "EyeModel", model_id: int, look: "EyeRotation | None"
) -> Message:
    eye = model.eyeball
    scale, centre = eye.focal_px / eye.z, [eye.x, eye.y, eye.z]
    axis, diameter = (look.axis, look.diameter_mm) if look else (_ZEROS, 0.0)
    pupil = [at + PUPIL_ARM_MM * way for at, way in zip(centre, axis, strict=True)]
    return {
        **flat,
        "topic": f"pupil.{flat['id']}.3d",
        "method": METHOD_3D,
        "seq": seq,
        "valid": bool(look),
        "confidence": flat["confidence"] if look else 0.0,
        "location": flat["ellipse"]["center"],
        "diameter_3d": diameter,
        "model_confidence": max(1 - model.scale_error, 0.0) if look else 0.0,
        "model_id": model_id,
        "theta": math.acos(axis[1]) if look else 0.0,
        "phi": math.atan2(axis[2], axis[0]),
        "sphere": {"center": centre, "radius": PUPIL_ARM_MM},
        "circle_3d": {"center": pupil if look else _ZEROS, "normal": axis, "radius": diameter / 2},
        "projected_sphere": {
            "center": [eye.middle_x + scale * eye.x, eye.middle_y + scale * eye.y],
            "axes": [2 * scale * PUPIL_ARM_MM] * 2,
            "angle": 0.0,
        },
    }


def _aim(degrees: tuple[float, float] | None, calibrated: bool, screen: Screen | None) -> Message:
    place, point, plane = [0.0, 0.0], _ZEROS, screen or NO_SCREEN
    if degrees:
        place = list(plane.place(*degrees))
        point = list(plane.point_mm(*place))
    return {
        "valid": bool(degrees),
        "calibrated": calibrated,
        "x_deg": degrees and degrees[0],
        "y_deg": degrees and degrees[1],
        "screen_pos": place if degrees and calibrated and screen else None,
        "norm_pos": place,
        "gaze_point_3d": point,
    }


def one_eye(
    pupil: Message, look: "EyeRotation | None", calibrated: bool, screen: Screen | None
) -> Message:
    aim, centre = (
        _aim(look and (look.x_deg, look.y_deg), calibrated, screen),
        EYE_CENTRES_MM[pupil["id"]],
    )
    point = aim["gaze_point_3d"]
    length = math.dist(point, centre)
    normal = [(to - at) / length for to, at in zip(point, centre, strict=True)] if look else _ZEROS
    return {
        "topic": gaze_topic(pupil["id"]),
        **{name: pupil[name] for name in _SHARED},
        "confidence": pupil["confidence"],
        **aim,
        "eye_center_3d": centre,
        "gaze_normal_3d": normal,
        "base_data": [pupil],
    }


def both_eyes(
    right: Message, left: Message, seq: int, stream_id: int, screen: Screen | None
) -> Message:
    """The mean of the eyes that are open. Once one is calibrated, the other must be too."""
    calibrated = right["calibrated"] or left["calibrated"]
    used = [eye for eye in (right, left) if eye["valid"] and eye["calibrated"] == calibrated]

    def mean(name: str) -> float:
        return (used[0][name] + used[-1][name]) / 2

    later = max(right, left, key=lambda eye: eye["capture_ns"])
    return {
        "topic": gaze_topic(BOTH_EYES),
        **{name: later[name] for name in _SHARED},
        "seq": seq,
        "stream_id": stream_id,
        "timestamp": (right["timestamp"] + left["timestamp"]) / 2,
        "confidence": mean("confidence") if used else 0.0,
        **_aim((mean("x_deg"), mean("y_deg")) if used else None, calibrated, screen),
        "eyes_used": [eye["base_data"][0]["id"] for eye in used],
        "eye_centers_3d": {"0": right["eye_center_3d"], "1": left["eye_center_3d"]},
        "gaze_normals_3d": {"0": right["gaze_normal_3d"], "1": left["gaze_normal_3d"]},
        "base_data": right["base_data"] + left["base_data"],
    }


def on_screen(gaze: Message) -> Message:
    place, topic, timestamp = gaze["screen_pos"], gaze["topic"], gaze["timestamp"]
    item = place and {
        "topic": f"{topic}_on_surface",
        "norm_pos": place,
        "confidence": gaze["confidence"],
        "on_surf": min(place) >= 0 and max(place) <= 1,
        "timestamp": timestamp,
        "base_data": [topic, timestamp],
    }
    return {
        "topic": f"surfaces.{SURFACE}",
        "name": SURFACE,
        "timestamp": timestamp,
        "gaze_on_surfaces": [item] if item else [],
        "fixations_on_surfaces": [],
        **_SAME_PLACE,
    }

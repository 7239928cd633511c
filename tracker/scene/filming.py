"""A scene frame's forms: as it is filmed, and as `video.world` for recorders."""

import cv2
import simplejpeg

from firmware_config.rig import View
from firmware_config.scene import Scene
from tracker.core.arrays import Bytes
from tracker.core.frames import Frame
from tracker.sources.views import apply_view
from tracker.stream.messages import Message
from tracker.stream.topics import WORLD_VIDEO

QUALITY = 75


def as_filmed(rgb: Bytes, scene: Scene) -> Bytes:
    """A file's picture, as a camera's comes: in BGR, and upright."""
    return apply_view(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), View(rotate=scene.rotate), scene.source)


def as_jpeg(frame: Frame) -> bytes:
    """The camera's own, if that is the picture."""
    if frame.jpeg and frame.view == View():
        return frame.jpeg
    return simplejpeg.encode_jpeg(frame.image, QUALITY, "BGR", "420")


def video_message(frame: Frame, timestamp: float) -> Message:
    when = {"frame_id": frame.frame_id, "capture_ns": frame.capture_ns, "timestamp": timestamp}
    return {"topic": WORLD_VIDEO, **when, "format": "jpeg", "data": as_jpeg(frame)}

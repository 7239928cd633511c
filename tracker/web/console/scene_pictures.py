"""The scene camera's newest frame for the page, with its gaze, markers and surfaces."""

import base64

import msgspec

from calibration.surfaces import Pose
from firmware_config.scene import Scene
from firmware_config.screen import Screen
from tracker.core.clock import SECOND, now_ns
from tracker.scene.mapping import outline_px
from tracker.scene.watcher import surfaces_of
from tracker.stream.client import Connect
from tracker.stream.listener import Listener
from tracker.stream.messages import Message, decode
from tracker.stream.scene_gaze import lens_of
from tracker.stream.topics import WORLD_VIDEO
from tracker.web.console.feed import Feed

FRESH_NS, GAZE_FRESH_NS = SECOND, SECOND // 5


class ScenePictures:
    """One tab's. Frames are compressed only while it listens, so close it when it is idle."""

    def __init__(self, connect: Connect, feed: Feed) -> None:
        self._connect, self._feed, self._payload = connect, feed, b""
        self._listener: Listener | None = None

    def close(self) -> None:
        if self._listener:
            self._listener.close(wait=False)
        self._listener, self._payload = None, b""

    def newest(self, status: Message) -> Message | None:
        if not self._listener:
            self._listener = Listener(
                self._connect, [WORLD_VIDEO], lambda _, p: setattr(self, "_payload", p)
            )
        frame = decode(self._payload) or {}
        seen = [s for s in list(self._feed.sightings) if s.capture_ns == frame.get("capture_ns")]
        if not seen or now_ns() - seen[0].capture_ns > FRESH_NS:
            return None
        scene, gaze = msgspec.convert(status["scene"], Scene), self._feed.scene_gaze
        lens, poses = lens_of(scene, seen[0].size), seen[0].poses
        named = surfaces_of(scene, status["screen"] and Screen(**status["screen"]))
        return {
            "jpeg": base64.b64encode(frame["data"]).decode(),
            "markers": seen[0].markers,
            "gaze": gaze.norm_pos if gaze and now_ns() - gaze.capture_ns < GAZE_FRESH_NS else None,
            "surfaces": {
                surface.name: outline_px(surface, Pose.of(poses[name]), lens).tolist()
                for name, surface in named.items()
                if name in poses
            },
        }

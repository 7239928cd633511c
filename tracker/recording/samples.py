"""The daemon's samples, from their payloads straight into arrays. An hour has millions."""

import math
import struct
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from calibration.observations import GLINTS
from tracker.core.clock import SECOND
from tracker.recording.tables import GAZE_COLUMNS, PUPIL_3D_COLUMNS, PUPIL_COLUMNS
from tracker.stream.messages import GAZE_EYES, pupil_topic

RECENT_NS = 600 * SECOND
_NAN = (math.nan,) * 7
_NO_GLINTS = (math.nan,) * 2 * GLINTS
_Pair = tuple[float, float]
_Triple = tuple[float, float, float]


class _Ellipse(msgspec.Struct, gc=False):
    center: _Pair
    axes: _Pair
    angle: float


class _Sample(msgspec.Struct, gc=False):
    stream_id: int
    valid: bool
    seq: int
    frame_id: int
    capture_ns: int
    publish_ns: int
    timestamp: float
    confidence: float

    def head(self) -> tuple[Any, ...]:
        return self.valid, self.seq, self.frame_id, self.capture_ns, self.timestamp, self.confidence


class _Flat(_Sample):
    ellipse: _Ellipse
    norm_pos: _Pair
    glints: list[_Pair] | None


class _Sphere(msgspec.Struct, gc=False):
    center: _Triple
    radius: float


class _Circle(msgspec.Struct, gc=False):
    normal: _Triple


class _Solid(_Sample):
    model_id: int
    diameter_3d: float
    model_confidence: float
    sphere: _Sphere
    circle_3d: _Circle
    projected_sphere: _Ellipse


class _Gaze(_Sample):
    calibrated: bool
    x_deg: float | None
    y_deg: float | None
    norm_pos: _Pair
    gaze_point_3d: _Triple


class _Table:
    def __init__(self, columns: Any) -> None:
        self._type, self.rows = np.dtype(columns), bytearray()
        codes = (
            "q" if (kind := self._type[n]) == np.int64 else kind.char
            for n in self._type.names or ()
        )
        self.pack = struct.Struct("=" + "".join(codes)).pack

    def array(self) -> NDArray[Any]:
        return np.frombuffer(self.rows, self._type)


class Samples:
    def __init__(self) -> None:
        self._pupils, self._glints = _Table(PUPIL_COLUMNS), _Table("f4," * 2 * GLINTS)
        self._solids, self._gaze = _Table(PUPIL_3D_COLUMNS), _Table(GAZE_COLUMNS)
        self.offset_ns: int | None = None  # of the daemon's clock from that of the arrivals
        self._last_ns: dict[str, int] = {}
        flat, solid, gaze = (
            msgspec.msgpack.Decoder(kind).decode for kind in (_Flat, _Solid, _Gaze)
        )
        self._kinds: dict[str, tuple[Any, Any, int]] = {
            **{pupil_topic(eye): (flat, self._add_flat, eye) for eye in (0, 1)},
            **{f"pupil.{eye}.3d": (solid, self._add_solid, eye) for eye in (0, 1)},
            **{topic: (gaze, self._add_gaze, eye) for topic, eye in GAZE_EYES.items()},
        }

    def take(self, topic: str, payload: bytes, arrival_ns: int) -> bool:
        """Whether it is a sample. Any program can publish on these topics, even changed copies."""
        try:
            decode, add, eye = self._kinds[topic]
            sample = decode(payload)
            is_copy = 0 <= self._last_ns.get(topic, -RECENT_NS) - sample.capture_ns < RECENT_NS
            if is_copy or abs(sample.publish_ns - sample.capture_ns) > RECENT_NS:
                return False
            add(eye, sample)
        except (
            KeyError,
            ValueError,
            OverflowError,
            RecursionError,
            msgspec.DecodeError,
            struct.error,
        ):
            return False
        self._last_ns[topic] = sample.capture_ns
        if self.offset_ns is None or sample.publish_ns - arrival_ns > self.offset_ns:
            self.offset_ns = sample.publish_ns - arrival_ns
        return True

    def _add_flat(self, eye: int, flat: _Flat) -> None:
        seen, shape = flat.ellipse, _NAN
        if flat.valid:
            shape = *seen.center, *seen.axes, (seen.angle + 90) % 180, *flat.norm_pos
        spots = self._glints.pack(*(sum(flat.glints or (), ()) + _NO_GLINTS)[: 2 * GLINTS])
        self._pupils.rows += self._pupils.pack(eye, *flat.head(), *shape)
        self._glints.rows += spots

    def _add_solid(self, eye: int, solid: _Solid) -> None:
        if solid.valid:
            sphere, projected = solid.sphere, solid.projected_sphere
            self._solids.rows += self._solids.pack(
                *(eye, solid.capture_ns, solid.model_id, solid.diameter_3d, solid.model_confidence),
                *(*sphere.center, *solid.circle_3d.normal, sphere.radius),
                *(*projected.center, projected.axes[0]),
            )

    def _add_gaze(self, eye: int, gaze: _Gaze) -> None:
        aim = (gaze.x_deg, gaze.y_deg, *gaze.norm_pos, *gaze.gaze_point_3d) if gaze.valid else _NAN
        self._gaze.rows += self._gaze.pack(eye, *gaze.head(), gaze.calibrated, *aim)

    def arrays(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any]]:
        glints = self._glints.array().view("f4").reshape(-1, GLINTS, 2)
        return self._pupils.array(), glints, self._solids.array(), self._gaze.array()

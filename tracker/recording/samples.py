"""The daemon's samples, from their messages straight into arrays. An hour has millions."""

import math
import struct
from typing import Any, NamedTuple

import numpy as np

from calibration.observations import GLINTS
from tracker.core.arrays import Floats, Integers, Mask, Records
from tracker.core.clock import SECOND
from tracker.recording.columns import GAZE_COLUMNS, PUPIL_3D_COLUMNS, PUPIL_COLUMNS
from tracker.stream.schemas import GazeMessage, Pupil3dMessage, PupilMessage, Sample, quarter_turned
from tracker.stream.topics import GAZE_EYES

LEAST_STREAM = 3  # samples; a restarted daemon sends more, and a stray program may not
REBOOTED_NS = 5 * SECOND  # a daemon whose clock is this far from the last one's has another clock
_NAN = (math.nan,) * 7
_NO_GLINTS = (math.nan,) * 2 * GLINTS
_pack_origin = struct.Struct("=qq").pack


class Tables(NamedTuple):
    pupils: Records
    glints: Floats
    slips: Floats
    pupils_3d: Records
    gaze: Records
    clock_offset_ns: int  # of the daemon's clock from that of the arrivals


class _Table:
    def __init__(self, columns: Any) -> None:
        self._type, self._rows, self._origins = np.dtype(columns), bytearray(), bytearray()
        kinds = (self._type[name] for name in self._type.names or ())
        codes = "".join("q" if kind == np.int64 else kind.char for kind in kinds)
        self._pack = struct.Struct("=" + codes).pack

    def add(self, sample: Sample, arrival_ns: int, *cells: Any) -> None:
        origin = _pack_origin(sample.stream_id, arrival_ns)
        self._rows += self._pack(*cells)
        self._origins += origin

    def genuine(self, offsets_ns: dict[int, int]) -> tuple[Records, Mask | slice]:
        """The daemon's own rows on one clock, and which those are. `offsets_ns` gains streams."""
        rows: Any = np.frombuffer(self._rows, self._type)
        streams, arrivals_ns = np.frombuffer(self._origins, np.int64).reshape(-1, 2).T
        kept, captures_ns = np.zeros(len(rows), bool), rows["capture_ns"]
        for eye in np.unique(rows["eye"]):
            for own in _own_streams(np.flatnonzero(rows["eye"] == eye), streams):
                own = own[_in_order(captures_ns[own], arrivals_ns[own])]
                kept[own] = True
                lead_ns = int((captures_ns[own] - arrivals_ns[own]).max())
                offset_ns = offsets_ns.setdefault(int(streams[own[0]]), lead_ns)
                if abs(shift_ns := next(iter(offsets_ns.values())) - offset_ns) > REBOOTED_NS:
                    captures_ns[own] += round(shift_ns, -9)  # so that both eyes' shifts agree
        which = slice(None) if kept.all() else kept
        return rows[which], which


def _own_streams(rows: Integers, streams: Integers) -> list[Integers]:
    """The rows of each run of the daemon. A stream that comes amid a longer one is a stranger's."""
    ids, counts = np.unique(streams[rows], return_counts=True)
    found: list[Integers] = []
    for index in np.argsort(-counts, kind="stable"):
        if found and counts[index] < LEAST_STREAM:
            break
        own = rows[streams[rows] == ids[index]]
        if not any(longer[0] < own[len(own) // 2] < longer[-1] for longer in found):
            found.append(own)
    return sorted(found, key=lambda own: own[0])


def _in_order(captures_ns: Integers, arrivals_ns: Integers) -> Mask:
    """Without copies that are stamped ahead of their arrival, ahead of their turn, or late."""
    leads_ns = captures_ns - arrivals_ns
    ahead = leads_ns > np.quantile(leads_ns, 0.99, method="lower") + SECOND
    before, own, next_, after = (captures_ns[at : len(captures_ns) - 3 + at] for at in range(4))
    if len(captures_ns) > 3:
        ahead[1:-2] |= (before < next_) & (next_ < after) & (after < own)
    latest_ns = np.maximum.accumulate(np.where(ahead, -1, captures_ns))
    return ~ahead & (captures_ns > np.append(-1, latest_ns[:-1]))


def _head(sample: Sample) -> tuple[Any, ...]:
    counts = sample.seq, sample.frame_id, sample.capture_ns
    return sample.valid, *counts, sample.timestamp, sample.confidence


class Samples:
    """Any program could publish on the daemon's topics, so what it sent is sifted out."""

    def __init__(self) -> None:
        self._pupils, self._extras = _Table(PUPIL_COLUMNS), bytearray()
        self._pupils_3d, self._gaze = _Table(PUPIL_3D_COLUMNS), _Table(GAZE_COLUMNS)
        self._pack_extras = struct.Struct(f"={2 * GLINTS + 4}f").pack
        self.pictures: dict[int, tuple[int, int]] = {}  # each eye's width and height

    def take(self, message: Any, arrival_ns: int) -> bool:
        """Whether it is a sample."""
        try:
            if not isinstance(message, Sample) or message.capture_ns > message.publish_ns:
                return False
            if isinstance(message, GazeMessage):
                self._add_gaze(message, arrival_ns)
            elif isinstance(message, Pupil3dMessage):
                self._add_pupil_3d(message, arrival_ns)
            elif isinstance(message, PupilMessage):
                self._add_pupil(message, arrival_ns)
        except (KeyError, OverflowError, struct.error):
            return False
        return True

    def _add_pupil(self, pupil: PupilMessage, arrival_ns: int) -> None:
        ellipse, shape = pupil.ellipse, _NAN
        if pupil.valid:
            shape = *ellipse.center, *ellipse.axes, quarter_turned(ellipse.angle), *pupil.norm_pos
            if pupil.id not in self.pictures and (picture := pupil.picture()):
                self.pictures[pupil.id] = picture
        glints = (sum(pupil.glints or (), ()) + _NO_GLINTS)[: 2 * GLINTS]
        extras = self._pack_extras(*glints, *(pupil.slip or _NAN[:4]))
        self._pupils.add(pupil, arrival_ns, pupil.id, *_head(pupil), *shape)
        self._extras += extras

    def _add_pupil_3d(self, pupil: Pupil3dMessage, arrival_ns: int) -> None:
        if pupil.valid:
            when = pupil.id, pupil.capture_ns, pupil.timestamp
            size = pupil.model_id, pupil.diameter_3d, pupil.model_confidence
            sphere = *pupil.sphere.center, *pupil.circle_3d.normal, pupil.sphere.radius
            seen = *pupil.projected_sphere.center, pupil.projected_sphere.axes[0]
            self._pupils_3d.add(pupil, arrival_ns, *when, *size, *sphere, *seen)

    def _add_gaze(self, gaze: GazeMessage, arrival_ns: int) -> None:
        aim = (gaze.x_deg, gaze.y_deg, *gaze.norm_pos, *gaze.gaze_point_3d) if gaze.valid else _NAN
        eye = GAZE_EYES[gaze.topic]
        self._gaze.add(gaze, arrival_ns, eye, *_head(gaze), gaze.calibrated, *aim)

    def tables(self, offsets_ns: dict[int, int]) -> Tables:
        """`offsets_ns` has the clock of each run of the daemon, as far as those are known."""
        pupils, kept = self._pupils.genuine(offsets_ns)
        extras = np.frombuffer(self._extras, np.float32).reshape(-1, GLINTS + 2, 2)[kept]
        glints, slips = extras[:, :GLINTS], extras[:, GLINTS:].reshape(-1, 4)
        pupils_3d, gaze = (table.genuine(offsets_ns)[0] for table in (self._pupils_3d, self._gaze))
        return Tables(pupils, glints, slips, pupils_3d, gaze, next(iter(offsets_ns.values()), 0))

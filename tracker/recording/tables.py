"""A whole recording as arrays."""

import contextlib
import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from calibration.observations import Intrinsics, Observations
from tracker.core import targets
from tracker.core.clock import SECOND
from tracker.recording.reader import Entry
from tracker.stream.messages import (
    CALIBRATION_CHANGED,
    NOTIFY,
    Message,
)

if TYPE_CHECKING:
    from calibration.stored import Calibration


def axes(*names: str) -> list[str]:
    return [f"{name}_{axis}" for name in names for axis in "xyz"]


def _columns(kind: str, *names: str) -> list[tuple[str, str]]:
    return [(name, kind) for name in names]


_SAMPLE = [("eye", "i1"), ("valid", "?"), *_columns("i8", "seq", "frame_id", "capture_ns")]
_SAMPLE += _columns("f8", "timestamp", "confidence")
PUPIL_COLUMNS = _SAMPLE + _columns(
    "f8", "x", "y", "minor", "major", "angle_deg", "norm_x", "norm_y"
)
PUPIL_3D_COLUMNS = [
    *(("eye", "i1"), ("capture_ns", "i8"), ("model_id", "i4")),
    *_columns("f4", "diameter_mm", "model_confidence", *axes("sphere", "normal")),
    *_columns("f4", "sphere_radius", "projected_x", "projected_y", "projected_size"),
]
GAZE_COLUMNS = [
    *_SAMPLE,
    ("calibrated", "?"),
    *_columns("f8", "x_deg", "y_deg"),
    *_columns("f4", "norm_x", "norm_y", *axes("point")),
]


@dataclass
class Recording:
    path: Path
    pupils: NDArray[Any]  # PUPIL_COLUMNS, in the order of arrival; NaN where not valid
    glints: NDArray[Any]  # for each of `pupils`
    pupils_3d: NDArray[Any]  # PUPIL_3D_COLUMNS, for the valid samples
    gaze: NDArray[Any]  # GAZE_COLUMNS; eye 2 is both
    annotations: list[Entry]
    events: list[Entry]  # eye movements, notifications, targets, and other programs' messages
    status: Message  # the daemon's last
    subjects: list[str]  # all who were named while it ran
    missed: dict[str, int]  # for each topic, messages that never reached the file
    clock_offset_ns: int  # add to an entry's `arrival_ns` for the daemon's clock
    about: dict[str, str]  # versions, and the wall clock's offset from the host clock
    finished: bool = True
    damaged_chunks: int = 0

    @property
    def subject(self) -> str:
        return ", ".join(self.subjects)

    @property
    def eyes(self) -> list[int]:
        return np.unique(self.pupils["eye"]).tolist()

    def data_frame(self, table: str = "pupils") -> Any:
        """`pupils`, `pupils_3d` or `gaze` as a pandas DataFrame. pandas is yours to install."""
        import pandas

        return pandas.DataFrame(getattr(self, table))

    def calibration(self) -> "Calibration":
        """The last one in force, which may be of no eyes."""
        from calibration.stored import Calibration, CalibrationError

        for topic, message, _ in reversed(self.events):
            if topic == NOTIFY + CALIBRATION_CHANGED:
                with contextlib.suppress(CalibrationError):
                    return Calibration.from_dict(message.get("calibration"))
        return Calibration()

    def observations(self, eye: int) -> Observations:
        """On the daemon's host clock."""
        own = self.pupils["eye"] == eye
        samples = self.pupils[own]
        ellipses = np.column_stack([samples[n] for n in ("x", "y", "major", "minor", "angle_deg")])
        times_s = samples["capture_ns"] / SECOND
        return Observations(
            times_s, ellipses, samples["confidence"], self.glints[own].astype(float)
        )

    def camera(self, eye: int) -> tuple[Intrinsics, float]:
        """Its lens and its roll."""
        seen = self.pupils[
            (self.pupils["eye"] == eye) & (np.fmin(self.pupils["x"], self.pupils["y"]) > 1)
        ][:1]
        width, height = (seen["x"] / seen["norm_x"]).sum(), (seen["y"] / (1 - seen["norm_y"])).sum()
        told: Message = next((e for e in self.status.get("eyes", ()) if e["id"] == eye), {})
        optics = number(told.get("field_of_view_deg")), told.get("face") is True
        return Intrinsics(round(width) or 1, round(height) or 1, *optics), number(
            told.get("roll_deg")
        ) or 0.0

    def host_times_ns(self, entries: list[Entry]) -> NDArray[Any]:
        """On the daemon's host clock. `T` can move Pupil time between any two samples."""
        captures_ns, times = np.ascontiguousarray(self.pupils["capture_ns"]), []
        zeros_ns = captures_ns - self.pupils["timestamp"] * SECOND
        for _, message, arrival_ns in entries:
            # Arrival is on the recorder's clock, which on another machine is not the daemon's.
            arrival_ns += self.clock_offset_ns
            if (stamp := number(message.get("timestamp"))) is None or not len(zeros_ns):
                times.append(arrival_ns)
                continue
            near = np.searchsorted(captures_ns, arrival_ns) + np.arange(-3, 3)
            options = zeros_ns[near.clip(0, len(zeros_ns) - 1)] + stamp * SECOND
            times.append(options[abs(options - arrival_ns).argmin()])
        return np.array(times)

    def targets(self) -> list[targets.Presentation]:
        entries = [entry for entry in self.events if entry.topic == targets.TOPIC]
        times_s = [*(self.host_times_ns(entries) / SECOND).tolist(), math.inf]
        shown = zip(
            map(targets.target_of, (e.message for e in entries)), times_s, times_s[1:], strict=False
        )
        return [
            targets.Presentation(target, start_s, end_s)
            for target, start_s, end_s in shown
            if target
        ]


def number(value: Any) -> float | None:
    return value if type(value) in (int, float) and math.isfinite(value) else None

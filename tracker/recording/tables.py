"""A whole recording as arrays."""

import contextlib
import functools
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from calibration.observations import MAGNIFICATION, Intrinsics, Observations, Scale
from calibration.slippage import NO_SLIP, steadied
from firmware_config.screen import Screen
from tracker.core.arrays import Floats, Records
from tracker.core.clock import SECOND
from tracker.core.errors import InputError
from tracker.core.events import Event
from tracker.core.targets import Presentation
from tracker.recording.reader import Entry
from tracker.stream.event_messages import event_messages
from tracker.stream.messages import Message, pack
from tracker.stream.schemas import EyeStatus, Sighting, Status
from tracker.stream.topics import CALIBRATION_CHANGED, EVENT_TOPICS, NOTIFY, TARGET, parse

if TYPE_CHECKING:
    from calibration.stored import Calibration

SAMPLE_TABLES, MESSAGE_TABLES = ("pupils", "pupils_3d", "gaze"), ("events", "annotations")
SCALE_SAMPLES = 500


@dataclass
class Recording:
    """What `read_recording` returns. docs/recording.md lists the columns."""

    path: Path
    pupils: Records  # in the order of arrival; NaN where not valid
    glints: Floats  # for each of `pupils`
    slips: Floats  # likewise; NaN in a file that was made before they were recorded
    pupils_3d: Records  # for the valid samples
    gaze: Records  # eye 2 is both
    annotations: list[Entry]
    messages: list[Entry]  # all the others, as they were heard
    status: Message  # the daemon's last
    rig: Status  # the part of it that is read back
    pictures: dict[int, tuple[int, int]]  # each eye's width and height
    subjects: list[str]  # all who were named while it ran
    missed: dict[str, int]  # for each topic, messages that never reached the file
    clock_offset_ns: int  # add to an entry's `arrival_ns` for the daemon's clock
    span_ns: tuple[int, int]  # of all its messages, on the daemon's clock
    about: dict[str, str] = field(default_factory=dict)  # versions, and the wall clock's offset
    finished: bool = True
    damaged_chunks: int = 0
    sightings: list[Sighting] = field(default_factory=list)  # of the scene camera
    around: "Recording | None" = None  # for a piece of a long one: itself, and a little more

    @property
    def subject(self) -> str:
        return ", ".join(self.subjects)

    @property
    def eyes(self) -> list[int]:
        return np.unique(self.pupils["eye"]).tolist()

    @property
    def screen(self) -> Screen | None:
        return Screen(*msgspec.structs.astuple(self.rig.screen)) if self.rig.screen else None

    @functools.cached_property
    def start_ns(self) -> int:
        """The first capture, from which every `time_s` counts."""
        return int(self.pupils["capture_ns"].min()) if len(self.pupils) else self.span_ns[0]

    @functools.cached_property
    def head(self) -> Floats | None:
        """How it turned, if a scene camera saw: rows of time, x and y, on the eyes' clock."""
        if len(self.sightings) < 2:
            return None
        delays_s = [model.scene_delay_s for model in self.calibration().eyes.values()] or [0.0]
        return np.array(
            [(s.capture_ns / SECOND - np.mean(delays_s), *s.head_deg) for s in self.sightings]
        )

    @functools.cached_property
    def movements(self) -> list[Event]:
        """Both eyes' events, found in these samples. Their times are on the daemon's clock.

        The live ones come late, so a short file has the last trial's and lacks its own.
        """
        from tracker.recording.movements import movements_in

        if self.around:
            first_ns, end_ns = self.span_ns
            return [e for e in self.around.movements if first_ns <= e.start_s * SECOND < end_ns]
        gaze = {eye: self.gaze[self.gaze["eye"] == eye] for eye in self.eyes}
        return movements_in({eye: self.observations(eye) for eye in self.eyes}, gaze, self.head)

    @functools.cached_property
    def events(self) -> list[Entry]:
        """`movements` as their topics, with notifications, targets and other programs' messages."""
        live = EVENT_TOPICS.values()
        entries = [e for e in self.messages if not (e.topic in live and "start_ns" in e.message)]
        stamps = self.timestamps_at(np.array([event.start_s for event in self.movements]) * SECOND)
        lens = None
        if self.rig.scene and self.sightings:
            from tracker.stream.scene_gaze import lens_of

            lens = lens_of(self.rig.scene, self.sightings[-1].size)
        for event, stamp in zip(self.movements, stamps.tolist(), strict=True):
            ended_ns = round((event.start_s + event.duration_s) * SECOND) - self.clock_offset_ns
            for message in event_messages(event, stamp, self.screen, lens):
                entries.append(Entry(message.topic, msgspec.to_builtins(message), ended_ns))
        return sorted(entries, key=lambda entry: entry.arrival_ns)

    def data_frame(self, table: str = "pupils") -> Any:
        """A table for pandas, which is yours to install, with a column for each field."""
        import pandas

        if table in MESSAGE_TABLES:
            entries = getattr(self, table)
            rows = [{**e.message, "topic": e.topic, "arrival_ns": e.arrival_ns} for e in entries]
            return pandas.DataFrame(rows, columns=None if rows else ["topic", "arrival_ns"])
        if table not in SAMPLE_TABLES:
            raise InputError(f"choose a table from {', '.join(SAMPLE_TABLES + MESSAGE_TABLES)}")
        return pandas.DataFrame(getattr(self, table))

    def calibration(self) -> "Calibration":
        """The last one in force, which may be of no eyes."""
        from calibration.stored import Calibration, CalibrationError

        for topic, message, _ in reversed(self.messages):
            if topic == NOTIFY + CALIBRATION_CHANGED:
                with contextlib.suppress(CalibrationError):
                    return Calibration.from_dict(message.get("calibration"))
        return Calibration()

    def observations(self, eye: int) -> Observations:
        """One eye's pupils and glints, on the daemon's clock, with the headset's slips undone."""
        own = self.pupils["eye"] == eye
        samples = self.pupils[own]
        ellipses = np.column_stack([samples[n] for n in ("x", "y", "major", "minor", "angle_deg")])
        times_s = samples["capture_ns"] / SECOND
        seen = Observations(
            times_s, ellipses, samples["confidence"], self.glints[own].astype(float)
        )
        return steadied(seen, self.slips_of(eye))

    def slips_of(self, eye: int) -> Floats:
        slips = self.slips[self.pupils["eye"] == eye]
        return np.where(np.isnan(slips), NO_SLIP.numbers(), slips)

    def scale(self, eye: int) -> Scale | None:
        """That of the eye's picture, as its last few millimetres show it."""
        sized = self.pupils_3d[self.pupils_3d["eye"] == eye][-SCALE_SAMPLES:]
        if not len(sized):
            return None
        own = self.pupils["eye"] == eye
        rows = np.searchsorted(self.pupils["capture_ns"][own], sized["capture_ns"]).clip(
            max=own.sum() - 1
        )
        major_px = self.pupils["major"][own][rows] / self.slips_of(eye)[rows, 2]
        px_per_mm = np.median(np.nan_to_num(major_px / sized["diameter_mm"])) / MAGNIFICATION
        return (
            Scale(float(px_per_mm), 1 - float(sized["model_confidence"][-1]))
            if px_per_mm > 0
            else None
        )

    def intrinsics(self, eye: int) -> Intrinsics:
        """With a picture of one pixel, if no pupil shows its size."""
        told = next((each for each in self.rig.eyes if each.id == eye), EyeStatus(0))
        picture = self.pictures.get(eye, (1, 1))
        return Intrinsics(*picture, told.field_of_view_deg, told.face, told.roll_deg)

    @functools.cached_property
    def _pupil_time_zeros(self) -> tuple[Floats, Floats]:
        """Each capture in order, and when Pupil time was 0 by its reckoning. `T` can move that."""
        order = np.argsort(self.pupils["capture_ns"], kind="stable")
        captures_ns = self.pupils["capture_ns"][order].astype(float)
        return captures_ns, captures_ns - self.pupils["timestamp"][order] * SECOND

    def timestamps_at(self, times_ns: Floats) -> Floats:
        """Pupil time at some moments on the daemon's clock."""
        captures_ns, zeros_ns = self._pupil_time_zeros
        nearest = np.searchsorted(captures_ns, times_ns - 1000).clip(max=len(zeros_ns) - 1)
        return (times_ns - zeros_ns[nearest]) / SECOND

    def host_times_ns(self, entries: list[Entry]) -> Floats:
        """When each entry's `timestamp` was, on the daemon's clock; with none, when it arrived."""
        (captures_ns, zeros_ns), times = self._pupil_time_zeros, []
        for _, message, arrival_ns in entries:
            # Arrival is on the recorder's clock, which on another machine is not the daemon's.
            arrival_ns += self.clock_offset_ns
            if (stamp := number(message.get("timestamp"))) is None or not len(zeros_ns):
                times.append(arrival_ns)
                continue
            near = np.searchsorted(captures_ns, arrival_ns) + np.arange(-3, 3)
            options = zeros_ns[near.clip(0, len(zeros_ns) - 1)] + stamp * SECOND
            times.append(options[abs(options - arrival_ns).argmin()])
        return np.array(times, float)

    def targets(self) -> list[Presentation]:
        """Each target, until the next message about one; on the daemon's clock."""
        entries = [entry for entry in self.messages if entry.topic == TARGET]
        times_s = [*(self.host_times_ns(entries) / SECOND).tolist(), math.inf]
        told = (parse(TARGET, pack(entry.message)) for entry in entries)
        shown = zip((each and each.target() for each in told), times_s, times_s[1:], strict=False)
        return [Presentation(target, start_s, end_s) for target, start_s, end_s in shown if target]


def number(value: Any) -> float | None:
    """A field of another program's message, if it is a number that arithmetic can bear."""
    return value if type(value) in (int, float) and abs(value) < 1e18 else None

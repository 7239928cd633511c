"""What the eyes did, and what they were shown."""

import contextlib
import math
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tracker.core.arrays import Bytes, Floats, Integers, Mask
from tracker.core.errors import InputError
from tracker.core.targets import Presentation

if TYPE_CHECKING:
    from calibration.model import EyeModel
    from calibration.observations import Intrinsics, Observations, Scale

TRIAL = "TRIALID"  # the label of a whole trial, where a file marks those


class Filmed(NamedTuple):
    """What an eye's degrees came from, so that an examination can choose their scale."""

    seen: "Observations"
    intrinsics: "Intrinsics"
    calibration: "EyeModel | None" = None
    scale: "Scale | None" = None


class Portrait(NamedTuple):
    """The eyes in one frame of a face's video."""

    strip: Bytes
    sides: list[str]  # from the picture's left


class FileRows(NamedTuple):
    """A table's rows, which may repeat samples or leave some out."""

    times_s: Floats  # as they were written
    samples: Integers  # the one that stands for each


@dataclass(frozen=True)
class EyeTrace:
    """One eye's samples. What is not known is NaN."""

    times_s: Floats  # rising, from the input's start
    degrees: Floats  # rows of x, to the subject's right, and y, upwards
    pupil_mm: Floats
    occluded: Mask | None = None  # whether a lid shows on the pupil, if that is known
    filmed: Filmed | None = None
    rows: FileRows | None = None
    pupil_au: Floats | None = None  # its diameter in another tracker's own units
    has_gaze: bool = True  # a pupillometer's has only sizes

    @staticmethod
    def of(times_s: Floats, degrees: Floats) -> "EyeTrace":
        """With no pupil size."""
        return EyeTrace(times_s, degrees, np.full(len(times_s), np.nan))

    @property
    def valid(self) -> Mask:
        return np.isfinite(self.degrees[:, 0])

    @property
    def has_y(self) -> bool:
        return bool(np.isfinite(self.degrees[:, 1]).any())

    @property
    def period_s(self) -> float:
        """The camera's, however many of its frames were dropped."""
        steps_s = np.diff(self.times_s)
        if not len(steps_s):
            return math.nan
        return float(np.median(steps_s[steps_s < 1.5 * np.percentile(steps_s, 30)]))

    def take(self, which: Mask | Integers | slice) -> "EyeTrace":
        filmed = self.filmed and self.filmed._replace(seen=self.filmed.seen.take(which))
        occluded = None if self.occluded is None else self.occluded[which]
        columns = self.times_s[which], self.degrees[which], self.pupil_mm[which]
        pupil_au = None if self.pupil_au is None else self.pupil_au[which]
        return EyeTrace(*columns, occluded, filmed, pupil_au=pupil_au, has_gaze=self.has_gaze)


class TargetTrace(NamedTuple):
    """Where the target was. It moves in straight lines between rows, and is NaN while unseen."""

    times_s: Floats
    degrees: Floats  # rows of x, y
    distance_mm: Floats
    brightness: Floats  # of the screen, from 0 to 1

    @staticmethod
    def of(presentations: list[Presentation]) -> "TargetTrace | None":
        rows: list[tuple[float, ...]] = []
        for target, start_s, end_s in presentations:
            arrived_s = min(start_s + target.seconds, end_s)
            light = math.nan if target.brightness is None else target.brightness
            for time_s in (start_s, arrived_s, min(end_s, start_s + 1e9)):
                x_deg = target.x_after(time_s - start_s)
                rows.append((time_s, x_deg, target.y_deg, target.distance_mm, light))
            rows.append((rows[-1][0], *[math.nan] * 4))
        if not rows:
            return None
        table = np.array(rows)
        return TargetTrace(np.maximum.accumulate(table[:, 0]), table[:, 1:3], *table.T[3:])

    def at(self, times_s: Floats) -> Floats:
        """Rows of x, y."""
        return np.column_stack(
            [np.interp(times_s, self.times_s, axis, np.nan, np.nan) for axis in self.degrees.T]
        )


def no_positions(name: str) -> InputError:
    return InputError(
        f"{name} has no column of positions; name them x_deg and y_deg, or "
        "left_x, left_y, right_x and right_y; or say which they are with --column"
    )


def plain_value(text: str) -> Any:
    """A marker's field as a number, if that changes nothing of how it is written."""
    for kind in (int, float):
        with contextlib.suppress(ValueError, OverflowError):
            if str(kind(text)) == text and math.isfinite(kind(text)):
                return kind(text)
    return text


class Annotation(NamedTuple):
    time_s: float
    label: str
    duration_s: float
    fields: dict[str, Any]  # any others that it was sent with


@dataclass(frozen=True)
class Traces:
    """`eyes` has 0 for the subject's right and 1 for the left; or 2, if the input names neither."""

    name: str
    eyes: dict[int, EyeTrace]
    target: TargetTrace | None = None
    presentations: list[Presentation] = field(default_factory=list)
    annotations: list[Annotation] = field(default_factory=list)
    subject: str = ""
    notes: tuple[str, ...] = ()  # what a reader of any result should know
    unconfirmed: str | None = None  # what is not known about the cameras
    shared_zero: bool = True  # so that the angle between the eyes means something
    one_camera: bool = False  # so that neither eye can be stamped late
    from_iris: bool = False  # in an ordinary picture of a face, and so less exact
    head: Floats | None = None  # how it turned, if a scene camera saw: rows of time, x and y
    started: datetime | None = None  # the wall clock at 0 s, if the input kept it
    rig: str | None = None  # its cameras, in words
    distance_mm: float | None = None  # of the screen
    portrait: Portrait | None = None

    @property
    def span_s(self) -> tuple[float, float]:
        times = [eye.times_s for eye in self.eyes.values() if len(eye.times_s)]
        return float(min(each[0] for each in times)), float(max(each[-1] for each in times))

    def require_gaze(self) -> None:
        if not all(eye.has_gaze for eye in self.eyes.values()):
            raise no_positions(self.name)

    def between(self, start_s: float | None, end_s: float | None) -> "Traces":
        """A stretch, in seconds from the input's start. None leaves that end open."""
        low_s = -math.inf if start_s is None else start_s
        high_s = math.inf if end_s is None else end_s
        eyes = {
            eye: trace.take((trace.times_s >= low_s) & (trace.times_s <= high_s))
            for eye, trace in self.eyes.items()
        }
        if max(len(trace.times_s) for trace in eyes.values()) < 2:
            first, last = self.span_s
            raise InputError(
                f"{self.name} runs from {first:.1f} to {last:.1f} s; choose within that"
            )
        return replace(
            self,
            eyes=eyes,
            presentations=[p for p in self.presentations if p.end_s > low_s and p.start_s < high_s],
            annotations=[each for each in self.annotations if low_s <= each.time_s <= high_s],
        )

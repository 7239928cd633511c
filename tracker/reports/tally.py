"""How good one eye's samples are, added up a piece of the recording at a time."""

import collections
from typing import Any

import numpy as np

from calibration.observations import occluded
from tracker.core.arrays import Floats, Records
from tracker.core.clock import SECOND
from tracker.events import classifier
from tracker.events.saccades import BLINK, FIXATION
from tracker.recording.tables import Recording
from tracker.reports import pages
from tracker.stream.messages import Message
from tracker.stream.topics import pupil_topic

LONGEST_JITTER = 3  # frame periods
ABSENT_AFTER_S = 0.5  # at a file's start or end, which the first and last frames never quite reach
FIGURES = {
    "rate_hz": "True rate, Hz",
    "samples": "Samples",
    "dropped": "Frames dropped before tracking",
    "missed": "Samples that never reached the file",
    "absent_s": "Camera or daemon away, s",
    "data_loss_percent": "Data loss, % of frames",
    "blink_percent": "of which in blinks, % of frames",
    "gaze_percent": "Samples with gaze, %",
    "calibrated": "Calibrated",
    "accuracy_deg": "Accuracy at validation, °",
    "precision_deg": "Precision in fixations, ° RMS between samples",
    "saccades": "Saccades",
}


class EyeTally:
    def __init__(self, eye: int) -> None:
        self.eye, self._sums = eye, collections.defaultdict[str, Any](int)
        self.saccades = list[tuple[float | None, float | None]]()  # amplitude and peak velocity
        self.lines = collections.defaultdict[str, list[tuple[Floats, Floats]]](list)  # by column
        self._last: Records | None = None
        self._first_ns, self._period_s = 0, 0.0
        self._accuracy_deg: float | None = None

    def add(self, piece: Recording) -> None:
        pupils, gaze, sized = (
            t[t["eye"] == self.eye] for t in (piece.pupils, piece.gaze, piece.pupils_3d)
        )
        self._sums["missed"] += piece.missed.get(pupil_topic(self.eye), 0)
        self._accuracy_deg = piece.calibration().quality.get(self.eye, {}).get("accuracy_deg")
        for table, names in (
            (pupils, ("x", "y", "major")),
            (gaze, ("x_deg", "y_deg")),
            (sized, ("diameter_mm",)),
        ):
            times_s = (table["capture_ns"] - piece.start_ns) / SECOND
            for name in (name for name in names if np.isfinite(table[name]).any()):
                self.lines[name].append(pages.line_of(times_s, table[name].copy()))
        if len(pupils):
            self._add_pupils(pupils)
            self._add_gaze(gaze)

    def _add_pupils(self, pupils: Records) -> None:
        sums, times_s = self._sums, pupils["capture_ns"] / SECOND
        sums["samples"] += len(pupils)
        sums["valid"] += int(pupils["valid"].sum())
        if len(pupils) > 1:
            lids = occluded(times_s, pupils["confidence"])
            sums["in_blinks"] += int(
                (classifier.gap_labels(times_s, pupils["valid"], lids) == BLINK).sum()
            )
        self._first_ns = int(pupils["capture_ns"][0]) if self._last is None else self._first_ns
        pupils, self._last = (
            pupils if self._last is None else np.concatenate([self._last, pupils]),
            pupils[-1:].copy(),
        )
        if len(pupils) < 2:
            return
        frames, samples, steps_s = (
            np.diff(pupils["frame_id"]),
            np.diff(pupils["seq"]),
            np.diff(pupils["capture_ns"]) / SECOND,
        )
        self._period_s = float(np.median(steps_s / np.maximum(frames, 1)))
        sums["dropped"] += int(np.maximum(frames - samples, 0)[samples > 0].sum())
        # A camera that is away counts no frames as dropped, and a restart counts from 0.
        unexplained_s = steps_s - self._period_s * np.where(
            samples <= 0, pupils["seq"][1:] + 1, frames
        )
        sums["absent_s"] += float(
            unexplained_s[unexplained_s > LONGEST_JITTER * self._period_s].sum()
        )

    def _add_gaze(self, gaze: Records) -> None:
        times_s, degrees = (
            gaze["capture_ns"] / SECOND,
            np.column_stack([gaze["x_deg"], np.nan_to_num(gaze["y_deg"])]),
        )
        labels = classifier.classify(times_s, degrees)
        events = classifier.describe(times_s, degrees, labels)
        self.saccades += [
            (e.amplitude_deg, e.peak_velocity_deg_s) for e in events if e.label == "saccade"
        ]
        steps = np.diff(degrees, axis=0)[(labels[1:] == FIXATION) & (labels[:-1] == FIXATION)]
        self._sums["with_gaze"] += len(gaze)
        self._sums["calibrated"] += int(gaze["calibrated"].sum())
        self._sums["steps"] += len(steps)
        self._sums["squared_steps"] += float((steps**2).sum())

    def figures(self, seconds: float) -> Message:
        """Of a recording that lasted so long."""
        sums = self._sums
        if self._last is None or sums["samples"] < 2:
            nothing = dict.fromkeys(FIGURES, None) | {
                "samples": sums["samples"],
                "calibrated": False,
            }
            return nothing | {"absent_s": seconds, "data_loss_percent": 100.0}
        own_s = int(self._last["capture_ns"][0] - self._first_ns) / SECOND
        absent_s = sums["absent_s"] + (seconds - own_s) * (seconds - own_s > ABSENT_AFTER_S)
        frames = (
            sums["samples"] + sums["dropped"] + sums["missed"] + round(absent_s / self._period_s)
        )
        return {
            "rate_hz": (sums["samples"] - 1) / own_s,
            **{name: sums[name] for name in ("samples", "dropped", "missed")},
            "absent_s": absent_s,
            "data_loss_percent": 100 * (1 - sums["valid"] / frames),
            "blink_percent": 100 * sums["in_blinks"] / frames,
            "gaze_percent": 100 * sums["with_gaze"] / sums["samples"],
            "calibrated": bool(sums["calibrated"]),
            "accuracy_deg": self._accuracy_deg,
            "precision_deg": (sums["squared_steps"] / sums["steps"]) ** 0.5
            if sums["steps"]
            else None,
            "saccades": len(self.saccades),
        }

"""Traces cut into trials at their markers, and what the eyes did in each."""

import bisect
import fnmatch
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from calibration.mapping import separation_deg
from tracker.core.arrays import Floats, Mask
from tracker.core.errors import InputError
from tracker.core.events import Event
from tracker.core.eyes import BOTH_EYES
from tracker.events.saccades import LABELS
from tracker.recording.tables import number
from tracker.traces.events import Events, detect_events
from tracker.traces.pupil_size import PupilSize, pupil_size
from tracker.traces.traces import TRIAL, Annotation, EyeTrace, Traces

Row = dict[str, Any]
FIRST_COLUMNS = ("trial", "label", "start_s", "duration_s")
MEASURES = (
    *("latency_ms", "direction_deg", "amplitude_deg", "landing_error_deg", "peak_velocity_deg_s"),
    *("fixations", "fixation_ms", "blinks", "data_loss_percent"),
    *("pupil_baseline", "pupil_peak_change", "pupil_peak_s", "pupil_unit"),
)
JUMP_DEG = 0.5  # of a target column between two rows; less is a glide
HIDDEN_DEG = 2.0  # an eye that is this far on after a gap made its first saccade unseen
SOON_S = 0.1  # a marker and its target may be sent in either order
MOST_NAMED = 12


class Epoch(NamedTuple):
    """One trial's samples, with its baseline's before them."""

    trial: int
    times_s: Floats  # from the marker
    degrees: Floats
    events: list[str]
    pupil: Floats
    pupil_change: Floats  # from the baseline
    bridged: Mask


@dataclass(frozen=True)
class Trials:
    """`pandas.DataFrame(trials.rows)` is the table."""

    rows: list[Row]
    baseline_s: float
    _found: Events
    _pupil: PupilSize

    def epochs(self) -> Iterator[Epoch]:
        found, (sizes, bridged, _) = self._found, self._pupil
        for row in self.rows:
            start_s, baseline = row["start_s"], row["pupil_baseline"] or math.nan
            own = _between(found.times_s, start_s - self.baseline_s, start_s + row["duration_s"])
            names = [LABELS[label] for label in found.labels[own]]
            columns = found.degrees[own], names, sizes[own], sizes[own] - baseline, bridged[own]
            yield Epoch(row["trial"], found.times_s[own] - start_s, *columns)


def _between(times_s: Floats, start_s: float, end_s: float) -> slice:
    return slice(*np.searchsorted(times_s, [start_s, end_s]))


def _targets(traces: Traces) -> list[Annotation]:
    """Each showing of a target, or each jump of a table's."""
    if traces.presentations or not (trace := traces.target):
        return [
            Annotation(
                start_s,
                target.name or "target",
                end_s - start_s if math.isfinite(end_s) else target.seconds,
                {"purpose": target.purpose, "target_x": target.x_deg, "target_y": target.y_deg},
            )
            for target, start_s, end_s in traces.presentations
        ]
    places, shown = np.nan_to_num(trace.degrees), np.isfinite(trace.degrees[:, 0])
    jumped = (np.hypot(*np.diff(places, axis=0).T) > JUMP_DEG) | ~shown[:-1]
    return [
        Annotation(
            float(trace.times_s[row]),
            "target",
            0.0,
            dict(zip(("target_x", "target_y"), places[row].tolist(), strict=True)),
        )
        for row in np.flatnonzero(np.append(True, jumped) & shown)
    ]


def _markers(traces: Traces, patterns: list[str]) -> list[Annotation]:
    every = traces.annotations + _targets(traces)
    if patterns:
        marks = [
            m
            for m in every
            if any(m.label == p or fnmatch.fnmatchcase(m.label, p) for p in patterns)
        ]
    else:
        marks = [m for m in every if m.label == TRIAL] or traces.annotations or every
    if not every:
        raise InputError(
            f"{traces.name} has no annotations, targets or trial messages to cut it at; for a "
            "table, name the column that marks trials with --column marker=NAME"
        )
    if not marks:
        labels = list(dict.fromkeys(repr(mark.label) for mark in every))
        named = ", ".join(labels[:MOST_NAMED]) + "…" * (len(labels) > MOST_NAMED)
        raise InputError(f"{traces.name} has no marker {' or '.join(patterns)}; it has {named}")
    # A marker that was sent twice is one trial.
    once = {(round(mark.time_s, 6), mark.label, repr(mark.fields)): mark for mark in marks}
    return sorted(once.values(), key=lambda mark: mark.time_s)


def _onset_s(found: Events, saccade: Event) -> float:
    """Its first sample has already moved, so it began before that, by half a period on average."""
    row = int(np.searchsorted(found.times_s, saccade.start_s))
    return (found.times_s[max(row - 1, 0)] + saccade.start_s) / 2


def _first_saccade(
    found: Events, events: list[Event], start_s: float, target: Floats, least_deg: float
) -> Row:
    """Nothing if it may have been made while the eye was lost."""
    saccades = (e for e in events if e.label == "saccade" and e.start_s > start_s)
    if not (first := next((e for e in saccades if (e.amplitude_deg or 0) >= least_deg), None)):
        return {}
    before = _between(found.times_s, start_s, first.start_s)
    places = found.degrees[max(before.start - 1, 0) : before.stop, :]
    seen = np.flatnonzero(np.isfinite(places[:, 0]))
    moves = np.hypot(*np.diff(np.nan_to_num(places[seen]), axis=0).T)
    if (moves[np.diff(seen) > 1] > max(HIDDEN_DEG, least_deg)).any():
        return {}
    landing = np.array([[first.end_x_deg, first.end_y_deg or 0]], float)
    return {
        "latency_ms": 1000 * max(_onset_s(found, first) - start_s, 0),
        "direction_deg": first.direction_deg,
        "amplitude_deg": first.amplitude_deg,
        "landing_error_deg": separation_deg(
            landing, np.array([[target[0], np.nan_to_num(target[1])]])
        )[0],
        "peak_velocity_deg_s": first.peak_velocity_deg_s,
    }


def _target_of(mark: Annotation, traces: Traces, end_s: float) -> Floats:
    """The marker's own `target_x` and `target_y`, or else the target that soon shows."""
    told = np.array([number(mark.fields.get(f"target_{axis}")) for axis in "xy"], float)
    if np.isfinite(told[0]) or not traces.target:
        return told
    return traces.target.at(np.array([min(mark.time_s + SOON_S, (mark.time_s + end_s) / 2)]))[0]


def _pupil(times_s: Floats, pupil: PupilSize, smooth: Floats, span_s: tuple[float, ...]) -> Row:
    before = pupil.values[_between(times_s, *span_s[:2])]
    during = _between(times_s, *span_s[1:])
    if not np.isfinite(before).any():
        return {}
    baseline = float(np.nanmedian(before))
    row: Row = {"pupil_baseline": baseline, "pupil_unit": pupil.unit}
    if np.isfinite(changes := smooth[during] - baseline).any():
        peak = np.nanargmax(abs(changes))
        row |= {
            "pupil_peak_change": changes[peak],
            "pupil_peak_s": times_s[during][peak] - span_s[1],
        }
    return row


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value


def cut_trials(
    traces: Traces,
    at: str | Iterable[str] = (),
    seconds: float | None = None,
    baseline_s: float = 0.2,
    least_saccade_deg: float = 1.0,
    eye: int = BOTH_EYES,
) -> Trials:
    """A trial for each marker whose label is in `at`; by default for each trial message,
    annotation or target, whichever the input has first. docs/trials.md has the columns.
    """
    marks, found = (
        _markers(traces, [at] if isinstance(at, str) else list(at)),
        detect_events(traces, eye),
    )
    times_s, period_s = found.times_s, EyeTrace.of(found.times_s, found.degrees).period_s
    pupil = pupil_size(
        [traces.eyes[eye]] if eye in traces.eyes else [*traces.eyes.values()], times_s
    )
    smooth, starts_s = pupil.smoothed(period_s), [event.start_s for event in found.events]
    limits_s = sorted(
        [
            *(mark.time_s for mark in marks),
            *(
                m.time_s + m.duration_s
                for m in traces.annotations
                if m.label == TRIAL and m.duration_s
            ),
            times_s[-1] + period_s,
        ]
    )
    taken = {*FIRST_COLUMNS, *MEASURES}
    names = {
        name: f"marker_{name}" if name in taken else str(name) for m in marks for name in m.fields
    }
    rows = []
    for count, mark in enumerate(marks, 1):
        start_s = mark.time_s
        next_s = limits_s[min(bisect.bisect(limits_s, start_s), len(limits_s) - 1)]
        end_s = start_s + (seconds or max(mark.duration_s, 0) or max(next_s - start_s, 0))
        nearby = found.events[
            max(bisect.bisect(starts_s, start_s) - 1, 0) : bisect.bisect_left(starts_s, end_s)
        ]
        events = [each for each in nearby if each.start_s + each.duration_s > start_s]
        lengths_s = [
            min(each.start_s + each.duration_s, end_s) - max(each.start_s, start_s)
            for each in events
            if each.label == "fixation"
        ]
        seen_s = period_s * np.isfinite(found.degrees[_between(times_s, start_s, end_s), 0]).sum()
        lost_s = end_s - start_s - seen_s
        measures = {
            **_first_saccade(
                found, events, start_s, _target_of(mark, traces, end_s), least_saccade_deg
            ),
            "fixations": len(lengths_s),
            "fixation_ms": 1000 * np.mean(lengths_s) if lengths_s else None,
            "blinks": sum(each.label == "blink" for each in events),
            "data_loss_percent": 100 * (lost_s > period_s) * lost_s / (end_s - start_s)
            if seen_s
            else 100.0,
            **_pupil(times_s, pupil, smooth, (start_s - max(baseline_s, period_s), start_s, end_s)),
        }
        row = dict(zip(FIRST_COLUMNS, (count, mark.label, start_s, end_s - start_s), strict=True))
        row |= {ours: mark.fields.get(name) for name, ours in names.items()}
        rows.append(
            {
                key: _plain(value)
                for key, value in (row | dict.fromkeys(MEASURES) | measures).items()
            }
        )
    return Trials(rows, baseline_s, found, pupil)

"""Looking back through a recording: its traces, video, events and trials."""

import base64
import contextlib
import functools
import math
from dataclasses import replace
from pathlib import Path

from tracker.core.clock import SECOND
from tracker.core.errors import InputError
from tracker.recording.collecting import read_recording
from tracker.recording.frames import RecordedFrames
from tracker.stream.messages import Message, field_of
from tracker.traces.events import detect_events
from tracker.traces.recordings import from_recording
from tracker.traces.trials import cut_trials
from tracker.web.console.plots import plotted
from tracker.web.console.recordings import Recordings, flaws

WINDOW_S, MOST_TRIALS = 10.0, 1000
TRIAL_COLUMNS = (
    "trial",
    "label",
    "start_s",
    "duration_s",
    "latency_ms",
    "amplitude_deg",
    "fixations",
    "blinks",
    "data_loss_percent",
)


class _Opened:
    def __init__(self, path: Path) -> None:
        recording = read_recording(path)
        self.flaws, self.start_ns = (
            flaws(recording.finished, recording.damaged_chunks),
            recording.start_ns,
        )
        self.traces, self.frames = from_recording(recording), RecordedFrames(path)
        self.events = detect_events(self.traces).events


@functools.lru_cache(1)
def _opened(path: Path, _size: int) -> _Opened:
    return _Opened(path)


def _cell(value: object) -> object:
    return (
        (round(value, 2) if math.isfinite(value) else None) if isinstance(value, float) else value
    )


class Review:
    def __init__(self, recordings: Recordings) -> None:
        self._recordings, self._sizes = recordings, dict[Path, int]()

    def open(self, fields: Message) -> Message:
        path = self._recordings.path(fields)
        self._sizes = {path: path.stat().st_size}  # one that is still growing is read only here
        opened, trials = _opened(path, self._sizes[path]), []
        with contextlib.suppress(InputError):  # it has no markers
            trials = cut_trials(opened.traces).rows[:MOST_TRIALS]
        return {
            "file": path.name,
            "subject": opened.traces.subject,
            "recorded_at": opened.traces.started and opened.traces.started.isoformat(),
            "seconds": opened.traces.span_s[1],
            "flaws": opened.flaws,
            "trials": [[_cell(row[name]) for name in TRIAL_COLUMNS] for row in trials],
        }

    def at(self, fields: Message) -> Message:
        path, time_s = self._recordings.path(fields), field_of(fields, "time_s", float, int)
        opened = _opened(path, self._sizes.get(path) or path.stat().st_size)
        start_s, end_s = time_s - WINDOW_S / 2, time_s + WINDOW_S / 2
        eyes = {
            eye: trace.take(slice(*trace.times_s.searchsorted([start_s, end_s])))
            for eye, trace in opened.traces.eyes.items()
        }
        capture_ns = opened.start_ns + round(time_s * SECOND)
        frames = {topic: opened.frames.nearest(topic, capture_ns) for topic in opened.frames.topics}
        return {
            "window_s": [start_s, end_s],
            "traces": plotted(replace(opened.traces, eyes=eyes)),
            "events": [
                e[:3]
                for e in opened.events
                if start_s < e.start_s + e.duration_s and e.start_s < end_s
            ],
            "marks": [a[:2] for a in opened.traces.annotations if start_s < a.time_s < end_s],
            "frames": {t: f and base64.b64encode(f["data"]).decode() for t, f in frames.items()},
        }

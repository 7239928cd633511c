"""gazed: a real-time driver for head-mounted eye trackers."""

import importlib
from typing import TYPE_CHECKING, Any

from tracker.core.errors import DaemonUnreachableError, GazedError, InputError
from tracker.core.version import VERSION

if TYPE_CHECKING:
    from tracker.core.events import Event
    from tracker.core.gaze import Gaze
    from tracker.core.pupil import Pupil
    from tracker.detection.tracker import PupilTracker
    from tracker.exams.runner import examine
    from tracker.gaze.tracker import GazeTracker
    from tracker.procedures.calibrating import calibrate
    from tracker.recording.collecting import read_recording
    from tracker.recording.tables import Recording
    from tracker.stream.async_client import AsyncClient
    from tracker.stream.client import Client
    from tracker.stream.samples import GazeSample, PupilSample
    from tracker.traces.events import detect_events
    from tracker.traces.reading import read_traces
    from tracker.traces.traces import EyeTrace, Traces
    from tracker.traces.trials import cut_trials

__version__ = VERSION
__all__ = [
    "AsyncClient",
    "Client",
    "DaemonUnreachableError",
    "Event",
    "EyeTrace",
    "Gaze",
    "GazeSample",
    "GazeTracker",
    "GazedError",
    "InputError",
    "Pupil",
    "PupilSample",
    "PupilTracker",
    "Recording",
    "Traces",
    "calibrate",
    "cut_trials",
    "detect_events",
    "examine",
    "read_recording",
    "read_traces",
]

# Loaded on first use, so that a subscriber never pays for Numba.
_HOMES = {
    "AsyncClient": "stream.async_client",
    "Client": "stream.client",
    "Event": "core.events",
    "EyeTrace": "traces.traces",
    "Gaze": "core.gaze",
    "GazeSample": "stream.samples",
    "GazeTracker": "gaze.tracker",
    "Pupil": "core.pupil",
    "PupilSample": "stream.samples",
    "PupilTracker": "detection.tracker",
    "Recording": "recording.tables",
    "Traces": "traces.traces",
    "calibrate": "procedures.calibrating",
    "cut_trials": "traces.trials",
    "detect_events": "traces.events",
    "examine": "exams.runner",
    "read_recording": "recording.collecting",
    "read_traces": "traces.reading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tracker' has no attribute {name!r}")
    return getattr(importlib.import_module(f"tracker.{_HOMES[name]}"), name)

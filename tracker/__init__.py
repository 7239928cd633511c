"""gazed: a real-time driver for head-mounted eye trackers."""

import importlib
from typing import TYPE_CHECKING, Any

from tracker.core.errors import DaemonUnreachableError, GazedError, InputError

if TYPE_CHECKING:
    from tracker.core.pupil import Pupil
    from tracker.detection.tracker import PupilTracker
    from tracker.procedures.calibrating import calibrate
    from tracker.recording.collecting import read_recording
    from tracker.recording.tables import Recording
    from tracker.stream.async_client import AsyncClient
    from tracker.stream.client import Client
    from tracker.stream.samples import GazeSample, PupilSample

__version__ = "0.1.0"
__all__ = [
    "AsyncClient",
    "Client",
    "DaemonUnreachableError",
    "GazeSample",
    "GazedError",
    "InputError",
    "Pupil",
    "PupilSample",
    "PupilTracker",
    "Recording",
    "calibrate",
    "read_recording",
]

# Loaded on first use, so that a subscriber never pays for Numba.
_HOMES = {
    "AsyncClient": "tracker.stream.async_client",
    "Client": "tracker.stream.client",
    "GazeSample": "tracker.stream.samples",
    "calibrate": "tracker.procedures.calibrating",
    "Pupil": "tracker.core.pupil",
    "PupilSample": "tracker.stream.samples",
    "PupilTracker": "tracker.detection.tracker",
    "Recording": "tracker.recording.tables",
    "read_recording": "tracker.recording.collecting",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tracker' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)

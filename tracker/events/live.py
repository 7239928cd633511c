"""The same events as offline, from samples as they come."""

import numpy as np

from tracker.core.arrays import Floats, Mask
from tracker.core.events import Event
from tracker.events import classifier
from tracker.events.both_eyes import in_the_world

DELAY_S = 0.3  # a sample's label may change until this much has followed it
CONTEXT_S = 2.0
LONGEST_S = 30.0  # an event that outlasts this is ended, and another begins


class LiveEvents:
    def __init__(self) -> None:
        self._window = np.empty((0, 6))  # time, x, y, whether the lid shows, and the head's x and y
        self._settled: Floats = np.empty((0, 4))  # time, x, y and label, since the last event ended
        self._until_s, self._told_s = -np.inf, -np.inf

    def add(
        self, times_s: Floats, degrees: Floats, occluded: Mask, head_deg: Floats | None = None
    ) -> list[Event]:
        """Events that have ended, then the one that has not, marked `ongoing`."""
        head_deg = np.zeros_like(degrees) if head_deg is None else head_deg
        window = np.vstack([self._window, np.column_stack([times_s, degrees, occluded, head_deg])])
        window = window[np.append(True, np.diff(window[:, 0]) > 0)[: len(window)]]
        self._window = window = window[window[:, 0] > self._until_s - CONTEXT_S]
        if len(window) < 3:
            return []
        times_s, seen_s = window[:, 0], window[np.isfinite(window[:, 1]), 0]
        horizon_s = times_s[-1] - DELAY_S
        if len(seen_s) and times_s[-1] - seen_s[-1] < classifier.BLINK_S[1]:
            horizon_s = seen_s[-1] - DELAY_S  # a gap is no blink until the eye opens again
        fresh = (times_s > self._until_s) & (times_s <= horizon_s)
        if not fresh.any():
            return []
        world = in_the_world(times_s, window[:, 1:3], window[:, 4:])
        labels = classifier.classify(times_s, world, window[:, 3] > 0)
        self._until_s = times_s[fresh][-1]
        return self._tell(
            np.vstack([self._settled, np.column_stack([window[:, :3], labels])[fresh]])
        )

    def _tell(self, settled: Floats) -> list[Event]:
        self._settled = settled
        found = classifier.describe(settled[:, 0], settled[:, 1:3], settled[:, 3].astype(int))
        if not (found := [event for event in found if event.start_s > self._told_s]):
            return []
        *ended, last = found
        if last.label == "pso":  # its saccade's size is not known yet
            return []
        last = last._replace(ongoing=last.duration_s < LONGEST_S)
        # One sample is kept from before the open event, since a saccade is measured from there.
        first = np.searchsorted(settled[:, 0], last.start_s) if last.ongoing else len(settled)
        self._settled = settled[max(first - 1, 0) : len(settled) * last.ongoing]
        self._told_s = settled[first - 1, 0] if first else self._told_s
        return [*ended, last]

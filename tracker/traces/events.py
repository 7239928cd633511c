"""The events in Traces."""

from typing import NamedTuple

import numpy as np

from tracker.core.arrays import Floats, Integers
from tracker.core.errors import InputError
from tracker.core.events import Event
from tracker.core.eyes import BOTH_EYES
from tracker.events import classifier
from tracker.events.both_eyes import EyeSamples, cyclopean, head_at, in_the_world
from tracker.traces.traces import EyeTrace, Traces


class Events(NamedTuple):
    """A trace's samples, each one's label, and the events that they make up."""

    times_s: Floats
    degrees: Floats
    labels: Integers  # indices into `tracker.events.saccades.LABELS`
    numbers: Integers  # indices into `events`
    events: list[Event]


def samples_of(eye: EyeTrace) -> EyeSamples:
    """For finding events, an axis that was not measured counts as still."""
    degrees = eye.degrees if eye.has_y else eye.degrees[:, :1] * (1, 0)
    occluded = np.ones(len(degrees), bool) if eye.occluded is None else eye.occluded
    return EyeSamples(eye.times_s, degrees, occluded)


def detect_events(traces: Traces, eye: int = BOTH_EYES) -> Events:
    """Fixations, saccades, oscillations, pursuit and blinks: of one eye, or of both together."""
    if eye not in traces.eyes and eye != BOTH_EYES:
        raise InputError(f"{traces.name} does not hold that eye apart; leave out --eye")
    eye = next(iter(traces.eyes)) if len(traces.eyes) == 1 else eye
    eyes = [traces.eyes[eye]] if eye in traces.eyes else traces.eyes.values()
    parts = [samples_of(each) for each in eyes]
    times_s, degrees, occluded = parts[0] if len(parts) == 1 else cyclopean(parts)
    world = in_the_world(times_s, degrees, head_at(traces.head, times_s))
    labels = classifier.classify(times_s, world, occluded)
    starts, ends = classifier.stretches(times_s, labels)
    events = [each._replace(eye=eye) for each in classifier.describe(times_s, degrees, labels)]
    if not any(each.has_y for each in eyes):
        degrees = degrees * (1, np.nan)
        events = [each._replace(y_deg=None, start_y_deg=None, end_y_deg=None) for each in events]
    return Events(times_s, degrees, labels, np.repeat(range(len(starts)), ends - starts), events)

"""Eye-movement events, worked out from a recording's own samples."""

import numpy as np

from calibration.observations import Observations
from tracker.core.arrays import Floats, Mask, Records
from tracker.core.clock import SECOND
from tracker.core.events import Event
from tracker.events import classifier
from tracker.events.both_eyes import EyeSamples, cyclopean, head_at, in_the_world


def from_between(gaze: Records) -> tuple[Floats, Floats]:
    """The degrees of what is looked at, from between the eyes."""
    x, y, z = (gaze[name].astype(float) for name in ("point_x", "point_y", "point_z"))
    return np.degrees(np.arctan2(x, z)), np.degrees(np.arctan2(-y, np.hypot(x, z)))


def degrees_of(seen: Observations, gaze: Records, own: bool = True) -> tuple[Floats, Mask]:
    """An eye's gaze for each of its pupils, and which of them had an eye model at all."""
    found = np.column_stack((gaze["x_deg"], gaze["y_deg"]) if own else from_between(gaze))
    degrees, modelled = np.full((len(seen.times_s), 2), np.nan), np.zeros(len(seen.times_s), bool)
    times_s = gaze["capture_ns"] / SECOND
    _, rows, its = np.intersect1d(seen.times_s, times_s, return_indices=True)
    degrees[rows], modelled[rows] = found[its], True
    return degrees, modelled


def _events(eyes: list[EyeSamples], head: Floats | None = None) -> list[Event]:
    if not (eyes := [eye for eye in eyes if len(eye.times_s) > 1]):
        return []
    times_s, degrees, occluded = cyclopean(eyes)
    world = in_the_world(times_s, degrees, head_at(head, times_s))
    labels = classifier.classify(times_s, world, occluded)
    return [e for e in classifier.describe(times_s, degrees, labels) if e.label != "missing"]


def movements_in(
    pupils: dict[int, Observations], gaze: dict[int, Records], head: Floats | None
) -> list[Event]:
    """Of both eyes together, as they are live. Where no eye has a model, only blinks are found."""
    calibrated = [eye for eye in pupils if gaze[eye]["calibrated"].any()]
    modelled, unmodelled = {}, []
    spans_s = [own["capture_ns"][[0, -1]] / SECOND for own in gaze.values() if len(own)]
    for eye, seen in pupils.items():
        degrees, has_model = degrees_of(seen, gaze[eye], own=head is not None)
        samples = EyeSamples(seen.times_s, degrees, seen.occluded())
        modelled[eye] = samples.take(has_model)
        outside = np.ones(len(seen.times_s), bool)
        for start_s, end_s in spans_s:
            outside &= (seen.times_s < start_s) | (seen.times_s > end_s)
        unmodelled.append(samples._replace(degrees=0 * seen.ellipses[:, :2]).take(outside))

    # A calibration that begins midway must not take the other eye's earlier events with it.
    throughout = [eye for eye in calibrated if gaze[eye]["calibrated"].all()]
    found = _events([modelled[eye] for eye in throughout or modelled], head)
    since_s = min(
        (gaze[e]["capture_ns"][gaze[e]["calibrated"]][0] / SECOND for e in calibrated),
        default=np.inf,
    )
    found = [event._replace(calibrated=bool(event.start_s >= since_s)) for event in found]
    blinks = [event for event in _events(unmodelled) if event.label == "blink"]
    return sorted(found + blinks, key=lambda event: event.start_s)

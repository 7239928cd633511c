"""A simulated subject with a free head: calibrated, and then scored on the screen."""

import functools
from typing import NamedTuple

import numpy as np

from calibration.lens import degrees_of_points
from calibration.surfaces import Pose
from tracker.core.arrays import Floats
from tracker.core.clock import SECOND
from tracker.core.errors import GazedError
from tracker.core.targets import Target
from tracker.procedures import calibrating, scene_calibrating
from tracker.procedures.displays import Spoken
from tracker.procedures.session import Session
from tracker.stream.client import Client
from tracker.stream.listener import Listener
from tracker.stream.messages import Message, decode
from tracker.stream.topics import SURFACES

SETTLED_S, HOLD_S = 0.6, 1.5


class Score(NamedTuple):
    errors_deg: Floats  # of each sample, from its target
    seen_share: float  # of the scene's frames, in which the screen was


def calibrate(port: int, points: int = 9, marker_mm: float | None = None) -> Message:
    with (
        Session(functools.partial(Client, port)) as session,
        calibrating.announced(session.client) as results,
    ):
        results.append(
            scene_calibrating.procedure(session, points, (), marker_mm=marker_mm).run(Spoken())
        )
    if not (summary := results[0].summary())["passed"]:
        raise GazedError(f"the calibration was refused: {results[0].reason}")
    return summary


def score(port: int, seconds: float) -> Score:
    """On targets that no calibration had."""
    connect, heard = functools.partial(Client, port), list[Message]()
    with Session(connect) as session:
        screen, rng = session.needs_screen(), np.random.default_rng(0)
        places = rng.uniform(0.15, 0.85, (max(round(seconds / HOLD_S), 1), 2))
        script = [
            Target(*screen.degrees(*at), screen.distance_mm, HOLD_S, name="demo") for at in places
        ]
        listener = Listener(
            connect, [SURFACES + "screen"], lambda _, data: heard.append(decode(data) or {})
        )
        recording = session.perform(Spoken(), script)
        listener.close()
    items = [item for each in heard for item in each["gaze_on_surfaces"]]
    samples = np.reshape([(item["timestamp"], *item["norm_pos"]) for item in items], (-1, 3))
    poses = [(each.timestamp, each.poses["screen"]) for each in recording.sightings if each.poses]
    errors = []
    for place, (_, start_s, end_s) in zip(places, recording.targets(), strict=True):
        start, end = recording.timestamps_at(SECOND * np.array([start_s + SETTLED_S, end_s]))
        for stamp, *at in samples[(samples[:, 0] > start) & (samples[:, 0] < end)]:
            pose = Pose.of(min(poses, key=lambda each: abs(each[0] - stamp))[1])
            found, wanted = degrees_of_points(pose.points(np.array([at, place]) * screen[:2]))
            errors.append(np.hypot(*(found - wanted)))
    return Score(np.array(errors), float(np.mean([each["valid"] for each in heard])))

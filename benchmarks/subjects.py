"""Rendered people in front of cameras that the fit is not told about, tracked for real."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from calibration.observations import Intrinsics, Scale, observations_of
from calibration.slippage import steadied
from calibration.targets import Reference
from tracker import PupilTracker
from tracker.core.arrays import Bytes, Floats
from tracker.core.gaze import Gaze
from tracker.core.targets import Presentation, Target
from tracker.gaze.estimator import GazeEstimator
from tracker.procedures.layouts import Step
from tracker.simulation.anatomy import Camera, Pose
from tracker.simulation.conditions import Condition
from tracker.simulation.faults import Faults
from tracker.simulation.headset import WornCamera
from tracker.simulation.person import Person
from tracker.simulation.render import EyeRenderer
from tracker.simulation.subject import eye_renderer
from tracker.traces.recordings import UNKNOWN_EYE
from tracker.traces.traces import EyeTrace, Filmed, Traces

FPS = 100.0
FIRST_SEED = 5000  # thresholds were set on lower ones


class Acted(NamedTuple):
    poses: list[tuple[Pose, Pose]]
    shown: list[Presentation]

    def references(self, eye: int) -> list[Reference]:
        return [
            Reference(t.name, *t.seen_by(eye), start_s, end_s) for t, start_s, end_s in self.shown
        ]


def act(
    seed: int,
    script: Iterable[Target | float | str],
    condition: Condition,
    faults: Faults = Faults(),
) -> Acted:
    """A number in `script` is that many seconds of looking around. An instruction takes no time."""
    person, (poses, shown) = Person(seed, FPS, condition, faults=faults), Acted([], [])
    for step in (step for step in script if not isinstance(step, str)):
        target, start_s = step if isinstance(step, Target) else None, len(poses) / FPS
        seconds = step.seconds if isinstance(step, Target) else step
        poses += [person.step(target) for _ in range(round(seconds * FPS))]
        if target:
            shown.append(Presentation(target, start_s, len(poses) / FPS))
    return Acted(poses, shown)


def mounted(eye: int, seed: int, width: int = 640) -> EyeRenderer:
    """A random person's eye on a roughly placed camera with one, two or four lights."""
    rng = np.random.default_rng([seed, eye])
    distance, view_mm = rng.uniform(28, 55), rng.uniform(26, 38)
    corners = np.array([(-1, 0.5), (1, 0.5), (-0.6, -0.5), (0.6, -0.5)])[: rng.choice([1, 2, 2, 4])]
    camera = Camera(
        width,
        width * 3 // 4,
        float(np.degrees(2 * np.arctan(view_mm / 2 / distance))),
        distance,
        azimuth_deg=rng.uniform(-20, 20),
        elevation_deg=rng.uniform(-25, 0),
        roll_deg=rng.uniform(-4, 4),
        aim_mm=(rng.normal(0, 1.5), rng.normal(0, 1), 10.0),
        lights_mm=tuple(map(tuple, corners * distance * rng.uniform(0.2, 0.4))),
    )
    return eye_renderer(eye, seed, camera)


class Tracked:
    """One eye's frames through the daemon's path, with what a recording would keep of them."""

    def __init__(self, field_of_view_deg: float | None = None) -> None:
        self.estimator = GazeEstimator(Intrinsics(0, 0, field_of_view_deg))
        self.gazes, self._pupils = list[Gaze](), PupilTracker()
        self._times_s, self._slips = list[float](), list[tuple[float, ...]]()

    def add(self, image: Bytes, time_s: float) -> None:
        self.gazes.append(self.estimator.update(image, self._pupils.detect(image), time_s))
        self._times_s.append(time_s)
        self._slips.append(self.estimator.slip.numbers())
        self.estimator.improve()

    def film(self, renderer: EyeRenderer, poses: Iterable[Pose]) -> "Tracked":
        for pose in poses:
            self.add(renderer.render(pose), len(self.gazes) / FPS)
        return self

    @property
    def degrees(self) -> Floats:
        return np.array([(gaze.x_deg, gaze.y_deg) for gaze in self.gazes])

    @property
    def filmed(self) -> Filmed:
        pupils, model = [gaze.pupil for gaze in self.gazes], self.estimator.model
        rows = [(*pupil.ellipse, pupil.confidence) for pupil in pupils]
        seen = observations_of(np.array(self._times_s), rows, [pupil.glints for pupil in pupils])
        scale = (
            Scale(model.eyeball.px_per_mm / model.eyeball.size, model.scale_error)
            if model
            else None
        )
        return Filmed(steadied(seen, np.array(self._slips)), self.estimator.intrinsics, None, scale)


def examined(
    seed: int, condition: Condition, script: Iterable[Step], width: int, faults: Faults = Faults()
) -> Traces:
    """As a recording would give it. Each camera has its own distance, angle and lights."""
    acted, eyes = act(seed, script, condition, faults), {}
    for eye in (0, 1):
        camera, tracked = WornCamera(mounted(eye, seed, width), eye, FPS, faults), Tracked()
        for index, pair in enumerate(acted.poses):
            if (image := camera.frame(pair[eye], index / FPS)) is not None:
                tracked.add(image, index / FPS)
        seen, sizes = (
            (filmed := tracked.filmed).seen,
            np.array([g.diameter_mm for g in tracked.gazes]),
        )
        eyes[eye] = EyeTrace(seen.times_s, tracked.degrees, sizes, seen.occluded(), filmed)
    return Traces("", eyes, presentations=acted.shown, unconfirmed=UNKNOWN_EYE, shared_zero=False)

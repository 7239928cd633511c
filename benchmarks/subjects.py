"""Rendered people in front of cameras that the fit is not told about, tracked for real."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from calibration.observations import Intrinsics, Observations, observations_of
from calibration.targets import Reference
from tracker import PupilTracker
from tracker.core.arrays import Bytes
from tracker.core.targets import Presentation, Target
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

    @property
    def references(self) -> list[Reference]:
        return [
            Reference(t.name, t.x_deg, t.y_deg, start_s, end_s) for t, start_s, end_s in self.shown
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


def intrinsics_of(renderer: EyeRenderer, told: float | None) -> Intrinsics:
    """With the field of view given as `told` times the truth, or not at all."""
    camera = renderer.camera
    return Intrinsics(camera.width, camera.height, told and told * camera.field_deg)


def film(renderer: EyeRenderer, poses: Iterable[Pose], first_frame: int = 0) -> Observations:
    return tracked(map(renderer.render, poses), FPS, first_frame)


def tracked(frames: Iterable[Bytes], fps: float, first_frame: int = 0) -> Observations:
    pupils = list(map(PupilTracker().detect, frames))
    times_s = (first_frame + np.arange(len(pupils))) / fps
    return observations_of(times_s, [p[1:7] for p in pupils], [p.glints for p in pupils])


def examined(
    seed: int, condition: Condition, script: Iterable[Step], width: int, faults: Faults = Faults()
) -> Traces:
    """As a recording would give it. Each camera has its own distance, angle and lights."""
    acted, eyes = act(seed, script, condition, faults), {}
    for eye in (0, 1):
        camera, tracker = WornCamera(mounted(eye, seed, width), eye, FPS, faults), PupilTracker()
        frames = ((i / FPS, camera.frame(pair[eye], i / FPS)) for i, pair in enumerate(acted.poses))
        found = {time_s: tracker.detect(image) for time_s, image in frames if image is not None}
        pupils = found.values()
        seen = observations_of(
            np.array(list(found)), [p[1:7] for p in pupils], [p.glints for p in pupils]
        )
        unknown = np.full((len(found), 2), np.nan)
        filmed = Filmed(seen, intrinsics_of(camera.renderer, None))
        eyes[eye] = EyeTrace(seen.times_s, unknown, unknown[:, 0], seen.occluded(), filmed)
    return Traces("", eyes, presentations=acted.shown, unconfirmed=UNKNOWN_EYE, shared_zero=False)

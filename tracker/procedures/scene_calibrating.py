"""Calibrating with a scene camera, which measures where each target is. The head is free."""

import math

import numpy as np

from calibration import free_head
from calibration.free_head import Track
from calibration.surfaces import Pose, locate
from calibration.targets import REACTION_S, Reference
from firmware_config.scene import LOOKED_AT_ID, SCREEN, square
from firmware_config.screen import EYE_CENTRES_MM
from tracker.core.arrays import Floats
from tracker.core.clock import SECOND
from tracker.core.errors import InputError
from tracker.core.targets import CALIBRATION, VALIDATION, Target
from tracker.procedures import layouts
from tracker.procedures.calibrating import Calibrating, CalibrationResult, judged
from tracker.procedures.session import Display, Session, Step
from tracker.recording.tables import Recording
from tracker.stream.scene_gaze import lens_of
from tracker.stream.schemas import Sighting

BELOW_CAMERA_MM = np.array([0.0, 20.0, -20.0])  # where the eyes usually are
CLEAR_OF_MARKERS = 0.66  # of the screen's width
HOLD_S, SETTLED_S = 1.6, 0.2  # a moving head takes longer to get on target
MARKER_S, MARKER_CHECK_S = 2.0, 1.0
NEAR, FAR = "Lean in, to about 40 cm.", "Now lean well back."
TURN = "Keep turning your head gently, from side to side and up and down."


class SceneCalibrating(Calibrating):
    """On the target page; or with `marker_mm`, on one printed marker of that width."""

    def __init__(
        self, session: Session, points: int, alone: tuple[int, ...], marker_mm: float | None = None
    ) -> None:
        self._marker_mm = marker_mm
        self._choose_eyes(session, points, alone)
        if marker_mm:
            marker = Target(0, 0, layouts.ARMS_LENGTH.distance_mm, MARKER_S, CALIBRATION, "marker")
            self._grid = [marker] * points
            self._checks = [marker._replace(purpose=VALIDATION, seconds=MARKER_CHECK_S)] * len(
                layouts.CHECKS
            )
        else:
            screen, session.framed = session.needs_screen(), True
            field = layouts.field_of(screen._replace(width_mm=CLEAR_OF_MARKERS * screen.width_mm))
            self._grid = [
                each._replace(seconds=HOLD_S) for each in layouts.calibration_targets(field, points)
            ]
            self._checks = layouts.validation_targets(field)
        self.names = []  # no one target spoils it, so none is redone

    def _point_mm(self, recording: Recording, sighting: Sighting, target: Target) -> Floats | None:
        if not self._marker_mm:
            screen, numbers = self._session.needs_screen(), sighting.poses.get(SCREEN)
            place_mm = np.multiply(screen.place(target.x_deg, target.y_deg), screen[:2])
            return Pose.of(numbers).points(place_mm) if numbers else None
        if not (recording.rig.scene and (corners := sighting.markers.get(str(LOOKED_AT_ID)))):
            return None
        rays = lens_of(recording.rig.scene, sighting.size).rays(np.array(corners))
        pose = locate(
            np.array(square(-self._marker_mm / 2, -self._marker_mm / 2, self._marker_mm)), rays
        )
        return pose.shift_mm if pose else None

    def _track(self, recording: Recording, eye: int, purpose: str) -> tuple[Track, list[Reference]]:
        times_s = np.array([each.capture_ns / SECOND for each in recording.sightings])
        points_mm, spans = np.full((len(times_s), 3), np.nan), []
        for target, start_s, end_s in recording.targets():
            if target.purpose == purpose and target.covered != eye:
                start_s += (REACTION_S + SETTLED_S) * (not self._marker_mm)
                spans.append(Reference(target.name, math.nan, math.nan, start_s, end_s))
                for row in range(*np.searchsorted(times_s, [start_s, end_s])):
                    if (
                        point := self._point_mm(recording, recording.sightings[row], target)
                    ) is not None:
                        points_mm[row] = point
        return Track(times_s, points_mm), spans

    def _turn(
        self, display: Display, eyes: list[int], grid: list[Target], result: CalibrationResult
    ) -> None:
        covered = 1 - eyes[0] if self._alone else None
        near, far, checks = (
            [t._replace(covered=covered) for t in each] for each in (grid, grid[:5], self._checks)
        )
        looking = "Look only at the marker's middle. " * bool(self._marker_mm)
        script: list[Step] = [] if covered is None else [layouts.cover(covered)]
        script += [f"{looking}{NEAR} {TURN}", *near, f"{FAR} {TURN}", *far, *checks]
        recording = self._session.perform(display, script)
        for eye in eyes:
            seen, (track, spans) = (
                recording.observations(eye),
                self._track(recording, eye, CALIBRATION),
            )
            if not np.isfinite(track.points_mm).any():
                raise InputError(
                    "the scene camera saw no marker; face the target, and check its picture"
                )
            during = seen.take(seen.times_s < spans[-1].end_s)
            usual_mm = BELOW_CAMERA_MM + EYE_CENTRES_MM[eye]
            outcome = free_head.calibrate(
                during, track, usual_mm, recording.intrinsics(eye), recording.scale(eye)
            )
            track, spans = self._track(recording, eye, VALIDATION)
            found = (
                [
                    free_head.check(outcome.model, seen, track, each)
                    for each in spans[-len(checks) :]
                ]
                if outcome.model
                else []
            )
            result.outcomes[eye], result.checks[eye] = judged(outcome, found), found


def procedure(
    session: Session,
    points: int,
    alone: tuple[int, ...],
    reach_deg: tuple[float, float] | None = None,
    marker_mm: float | None = None,
) -> Calibrating:
    """The one that suits the daemon's rig."""
    if session.status.get("scene"):
        return SceneCalibrating(session, points, alone, marker_mm)
    if marker_mm:
        raise InputError("a printed marker needs a scene camera; run the daemon with --scene")
    return Calibrating(
        session, points, alone, reach_deg or (-layouts.WIDEST_DEG, layouts.WIDEST_DEG)
    )

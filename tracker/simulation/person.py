"""Two eyes that follow a target when there is one, and otherwise look around."""

import math

import numpy as np

from tracker.core.arrays import Floats
from tracker.core.targets import Target
from tracker.simulation import movements
from tracker.simulation.anatomy import Pose
from tracker.simulation.conditions import INO, LAG_S, PALSY, Condition
from tracker.simulation.faults import Faults
from tracker.simulation.pupils import LATENCY_S, LightReflex

HALF_EYE_DISTANCE_MM = 31.5
REACTION_S, PAUSE_S = 0.18, 0.13  # before a first saccade, and before a corrective one
UNDERSHOOT, SCATTER = 0.06, 0.04  # as shares of a saccade
NOTICED_DEG, PURSUIT_GAIN = 0.15, 0.96
OPTOKINETIC_GAIN, LEAST_SLOW_PHASE_DEG_S = 0.85, 1.0
LEAST_BEAT_DEG, BEAT_S = 1.0, 0.2  # a beat is that, and as far as it drifts in this time
VERGENCE_S = 0.12
FURTHEST_DEG = 55.0  # that an eye can turn
HARDEST_DEG = 75.0  # that a weak eye is sent towards
HEAD_TURN_S = 0.4
RESTING_ESOTROPIA_DEG = 10.0  # of a complete palsy, whose medial rectus pulls unopposed
INO_SHORTFALL = 0.3  # of the severity: adduction is slow, but its range is nearly full


class Person:
    """Call `step` for each frame. With no target and no condition, it gives `movements.poses`."""

    def __init__(
        self,
        seed: int,
        fps: float,
        condition: Condition,
        reaction_s: float = REACTION_S,
        faults: Faults = Faults(),
    ) -> None:
        self._condition, self._period_s, self._reaction_s = condition, 1 / fps, reaction_s
        self._idle, self._rng = movements.moments(seed, fps), np.random.default_rng([seed, 1])
        self._faults, self._first_target_s = faults, math.inf
        self.since_first_target_s = -math.inf
        self._head_deg = self._glance_deg = 0.0
        self._told: Target | None = None
        self._target: Target | None = None
        self.distance_mm = math.inf  # once shown a screen, the eyes stay converged on it
        self._shown_s = self._free_at_s = 0.0
        self._aim: Floats = np.zeros(2)  # where the brain sends both eyes
        self._drift = np.zeros(2)
        self._saccade: tuple[float, Floats, Floats] | None = None  # its start, from and to
        self._offsets = np.zeros((2, 2))  # each eye's own vergence
        self._x_deg: list[float | None] = [None, None]
        # Where the caller delays the targets itself, that delay is the pupils' latency too.
        self._reflex = LightReflex(fps, condition, LATENCY_S * bool(reaction_s))

    def step(self, target: Target | None) -> tuple[Pose, Pose]:
        time_s, idle_gaze, closure = next(self._idle)
        if target is not self._told:
            self._see(target, time_s)
        target, self.since_first_target_s = self._target, time_s - self._first_target_s
        # The vestibulo-ocular reflex turns the eyes back as the head turns.
        phase = (self.since_first_target_s - self._faults.at_s) / HEAD_TURN_S
        head_deg = self._faults.turn_deg * movements.minimum_jerk(phase)
        self._aim, self._head_deg = self._aim - (head_deg - self._head_deg, 0), head_deg
        covered = target.covered if target else None
        aiming = self._condition.preferred_eye if covered is None else 1 - covered
        if target:
            self._follow(target, aiming, time_s)
        else:
            self._aim, self._saccade = idle_gaze, None
        # A squinting eye takes up fixation with a saccade of both eyes, not by vergence.
        leader = self._condition.preferred_eye
        wanted = np.array([[self._convergence(eye), 0.0] for eye in (0, 1)])
        wanted[1 - leader] += self._condition.squint_deg(1 - leader, covered is not None)
        self._offsets += (wanted - self._offsets) * (
            -math.expm1(-self._period_s / VERGENCE_S) if time_s else 1
        )
        shut = covered if target and target.closed else None
        right, left = (
            movements.pose_at(
                time_s, self._turned(eye), self._aim[1] + up, max(closure, eye == shut)
            )
            for eye, up in enumerate(self._offsets[:, 1])
        )
        right_mm, left_mm = self._reflex.sizes(target, right.pupil_mm, Pose().pupil_mm)
        return right._replace(pupil_mm=right_mm), left._replace(pupil_mm=left_mm)

    def _see(self, told: Target | None, time_s: float) -> None:
        """What the subject makes of a new target."""
        target, faults = told, self._faults
        if target:
            self._first_target_s = min(self._first_target_s, time_s)
            self.distance_mm = target.distance_mm
            due_s = self._first_target_s + faults.at_s
            self._glance_deg = faults.glance_deg * (time_s <= due_s < time_s + target.seconds)
            if ("wink" if target.closed else "cover") in faults.ignores:
                target = target._replace(covered=None, closed=False)
            if "targets" in faults.ignores:
                target = target._replace(x_deg=0.0, y_deg=0.0, to_x_deg=None, stripes_deg_s=None)
        self._told, self._target, self._shown_s = told, target, time_s
        self._free_at_s = time_s + self._reaction_s

    def _convergence(self, eye: int) -> float:
        return self._bearing(eye, self._aim[0], self.distance_mm) - self._aim[0]

    @staticmethod
    def _bearing(eye: int, x_deg: float, distance_mm: float) -> float:
        aside = (1 - 2 * eye) * HALF_EYE_DISTANCE_MM / distance_mm
        return math.degrees(math.atan(math.tan(math.radians(x_deg)) - aside))

    def _reach(self, eye: int, asked_deg: float) -> float:
        """Where an eye comes to rest when it is sent to `asked_deg`."""
        outwards, weak = 1 - 2 * eye, self._condition.weakness(eye, PALSY)
        out = outwards * asked_deg - RESTING_ESOTROPIA_DEG * weak
        short = weak if out > 0 else INO_SHORTFALL * self._condition.weakness(eye, INO)
        return outwards * min(max(out * (1 - short), -FURTHEST_DEG), FURTHEST_DEG)

    def _turned(self, eye: int) -> float:
        goal, x_deg = self._reach(eye, self._aim[0] + self._offsets[eye, 0]), self._x_deg[eye]
        if x_deg is not None:
            abducting = (goal - x_deg) * (1 - 2 * eye) > 0
            if lag_s := LAG_S * self._condition.weakness(eye, PALSY if abducting else INO):
                goal += (x_deg - goal) * math.exp(-self._period_s / lag_s)
        self._x_deg[eye] = goal
        return goal

    def _follow(self, target: Target, eye: int, time_s: float) -> None:
        if self._saccade:
            began_s, start, end = self._saccade
            phase = (time_s - began_s) / movements.saccade_duration_s(math.dist(start, end))
            self._aim = start + (end - start) * movements.minimum_jerk(phase)
            if phase >= 1:
                self._saccade, self._free_at_s = None, time_s + PAUSE_S
                self._drift = self._rng.normal(0, movements.DRIFT_DEG_S, 2)
            return
        x_deg, before = (target.x_after(time_s - self._shown_s - t) for t in (0, self._period_s))
        slow_deg_s = np.array(self._condition.slow_phase_deg_s(self._aim[0]))
        slow_deg_s[0] += OPTOKINETIC_GAIN * (target.stripes_deg_s or 0)
        self._aim = self._aim + (self._drift * (not slow_deg_s.any()) + slow_deg_s) * self._period_s
        self._aim = self._aim + np.array([PURSUIT_GAIN * (x_deg - before), 0])
        # The eye that aims is driven until it gets there, and its fellow is driven as hard.
        seen_x = self._reach(eye, self._aim[0] + self._offsets[eye, 0])
        wanted_x = self._bearing(eye, x_deg, target.distance_mm) + self._glance_deg - self._head_deg
        error = np.array([wanted_x, target.y_deg])
        error -= seen_x, self._aim[1] + self._offsets[eye, 1]
        noticed = NOTICED_DEG if x_deg == before else 1.0
        if (speed := math.hypot(*slow_deg_s)) > LEAST_SLOW_PHASE_DEG_S:
            # A quick phase goes as far past the target as the slow one had drifted from it.
            noticed = (LEAST_BEAT_DEG + BEAT_S * speed) / 2
            error -= noticed * slow_deg_s / speed
            noticed *= 2
        if time_s >= self._free_at_s and math.hypot(*error) > noticed:
            end = self._aim + error * self._rng.normal(1 - UNDERSHOOT, SCATTER)
            self._saccade = time_s, self._aim, end.clip(-HARDEST_DEG, HARDEST_DEG)

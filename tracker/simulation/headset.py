"""A camera that may slip, stamp its frames late, or drop them."""

import collections

import numpy as np

from tracker.core.arrays import Bytes
from tracker.core.eyes import LEFT
from tracker.simulation.anatomy import Pose
from tracker.simulation.faults import Faults
from tracker.simulation.render import EyeRenderer

SLIP_STEP_MM = 0.02  # a camera is moved in steps, since each new place takes long to draw for
MOST_STEPS_A_SECOND = 20


class WornCamera:
    """Call `frame` once for each frame."""

    def __init__(self, renderer: EyeRenderer, eye: int, fps: float, faults: Faults) -> None:
        self._home = self.renderer = renderer
        self._faults = faults if eye == LEFT else faults._replace(late_s=0.0, drops=0.0)
        self._late_frames = self._faults.late_s * fps
        self._poses = collections.deque[Pose](maxlen=int(self._late_frames) + 2)
        self._rng, self._slipped = np.random.default_rng(renderer.look.seed), 0.0
        furthest_mm = float(np.linalg.norm(faults.slip_mm))
        self._steps = min(furthest_mm / SLIP_STEP_MM, MOST_STEPS_A_SECOND * faults.slip_s)

    def frame(self, pose: Pose, since_first_target_s: float) -> Bytes | None:
        """None if it is dropped."""
        self._poses.appendleft(pose)
        faults = self._faults
        if faults.drops and self._rng.random() < faults.drops:
            return None
        if self._steps:
            done = np.clip((since_first_target_s - faults.at_s) / faults.slip_s, 0, 1)
            if (share := min(np.ceil(done * self._steps) / self._steps, 1)) != self._slipped:
                self.renderer = self._home.slipped(share * np.array(faults.slip_mm))
                self._slipped = share
        if self._late_frames:  # a frame that is stamped late shows an earlier moment
            ages = np.arange(len(self._poses))
            pose = Pose(*(np.interp(self._late_frames, ages, v) for v in np.transpose(self._poses)))
        return self.renderer.render(pose)

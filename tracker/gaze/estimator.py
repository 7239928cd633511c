"""One eye's pupils into degrees and millimetres, with a model that is made on the way."""

import functools
import math
from dataclasses import replace

import numpy as np

from calibration.lights import traced
from calibration.model import EyeModel
from calibration.modeller import Modeller, Sample
from calibration.observations import GLINTS, Intrinsics, Scale
from calibration.slippage import NO_SLIP, Ellipse, Slip
from tracker.core.arrays import Bytes
from tracker.core.frames import is_filmed
from tracker.core.gaze import Gaze
from tracker.core.pupil import Pupil
from tracker.gaze.handover import Handover
from tracker.gaze.limbus import Limbus
from tracker.gaze.slips import SlipFollower
from tracker.gaze.thumbnails import Thumbnail

LOOK_EVERY_S = 0.03  # at the skin, and to keep a sample for the model
LIMBUS_EVERY_S, FIRST_LIMBI = 0.2, 15  # after that many, which come at every look
SURE_SCALE, PATIENCE_S = 0.07, 0.4  # gaze starts with an iris so well measured, or after so long
NO_PUPIL = "no pupil has been seen yet"
LOST = "the calibration no longer fits this eye; put the headset back, or calibrate again"


class GazeEstimator:
    """Call `update` for each frame, send its result, and then call `improve`."""

    def __init__(self, intrinsics: Intrinsics) -> None:
        """Their picture size is replaced by that of the frames."""
        self.intrinsics, self.frozen = intrinsics, False
        self.model_id = -1  # changes whenever the model's output may jump
        self._clock_s = 0.0
        self.forget()

    def forget(self) -> None:
        self.model: EyeModel | None = None
        self.slip = NO_SLIP
        self._modeller: Modeller | None = None
        self._follower: SlipFollower | None = None
        self._before = NO_SLIP  # what a loaded calibration adds to the follower's slip
        self._thumbnail = Thumbnail((self.intrinsics.height, self.intrinsics.width))
        self._limbus, self._handover = Limbus(), Handover()
        self._pending: tuple[Bytes, Pupil] | None = None
        self._ellipse: Ellipse | None = None
        self._first_s, self._now_s, self._looked_s, self._measured_s = math.inf, *[-math.inf] * 3

    @property
    def problem(self) -> str | None:
        """Why there is no gaze."""
        if not (self.model and self._modeller):
            return NO_PUPIL
        return LOST if self._modeller.lost and self.model.calibrated else None

    @property
    def iris(self) -> Scale | None:
        return self._limbus.scale

    @property
    def placed(self) -> bool:
        """False while a calibration that was loaded has yet to be put in its place."""
        return bool(self._modeller and self._modeller.placed)

    @property
    def slip_mm(self) -> float | None:
        """How far the camera has moved since the model was made or given."""
        if not self.model:
            return None
        eye, given = self.model.eyeball, self._given
        moved = self.slip.moved(eye.centre_px) - given.slip.moved(
            given.eyeball.centre_px if given.calibrated else eye.centre_px
        )
        return abs(moved) / eye.px_per_mm

    def calibration(self) -> EyeModel | None:
        """The one in force, as the headset now sits."""
        return replace(self.model, slip=self.slip) if self.model and self.model.calibrated else None

    def adopt(self, model: EyeModel, placed: bool) -> None:
        """Use a calibration. It is `placed` if the headset has been worn ever since it was made."""
        width, height = model.eyeball.picture
        self._resize((height, width))
        if not placed:
            self._before = self._before.after(self.slip.inverse()).after(model.slip)
            self.slip = model.slip
        self._begin(Modeller(self.intrinsics, model, placed))

    def _begin(self, modeller: Modeller) -> None:
        self._modeller, self._handover = modeller, Handover()
        self.model = self._given = modeller.model
        self.model_id += 1

    def _resize(self, shape: tuple[int, ...]) -> None:
        if shape != (self.intrinsics.height, self.intrinsics.width):
            self.intrinsics = self.intrinsics._replace(width=shape[1], height=shape[0])
            self.forget()

    def update(self, frame: Bytes, pupil: Pupil, time_s: float, slip: Slip | None = None) -> Gaze:
        """A replay gives the `slip` that was recorded, and with no video an `unfilmed` frame."""
        self._resize(frame.shape)
        if time_s + self._clock_s <= self._now_s:  # a video has looped, or a clock was set back
            self._clock_s = self._now_s + LOOK_EVERY_S - time_s
        time_s += self._clock_s
        self._now_s, self._pending = time_s, (frame, pupil)
        if not pupil.valid:
            return Gaze(pupil)
        if not self.model or (
            self._follower and not slip and self._follower.suspects(pupil, time_s)
        ):
            self._look(frame, pupil)
        if self._follower:
            self.slip = self._follower.slip_at(time_s).after(self._before)
        self.slip = slip or self.slip
        self._ellipse = self.slip.steadied(pupil.ellipse)
        if not (self.model and not self.problem and (found := self.model.rotation(self._ellipse))):
            return Gaze(pupil)
        scale_error = math.hypot(self.model.scale_error, self._handover.size)
        return Gaze(pupil, True, *self._handover.output(found, time_s, self.frozen), scale_error)

    @property
    def has_work(self) -> bool:
        """Whether `improve` will take any time."""
        looks = self._pending and self._now_s - self._looked_s >= LOOK_EVERY_S
        return bool(looks or (self._modeller and self._modeller.fitting))

    def improve(self) -> None:
        """What need not delay the sample. It takes a fraction of a millisecond."""
        if self._pending and self._now_s - self._looked_s >= LOOK_EVERY_S:
            self._look(*self._pending)
        if not (self.model and (modeller := self._modeller)):
            return
        modeller.frozen = self.frozen
        modeller.work(self._now_s, self._limbus.scale)
        if modeller.lost and not (self.model.calibrated or self.frozen):
            self.forget()
        elif modeller.model is not self.model:
            old, self.model = self.model, modeller.model
            if old.calibrated and old.eyeball[:3] != self.model.eyeball[:3]:
                self.model_id += 1
            elif self._ellipse:
                self._handover.begin(old, self.model, self._ellipse)

    def sample_of(self, pupil: Pupil, time_s: float) -> Sample:
        """With the present slip undone."""
        glints = [self.slip.undone(complex(*glint)) for glint in pupil.glints[:GLINTS]]
        places = [(glint.real, glint.imag) for glint in glints]
        return Sample(time_s, self.slip.steadied(pupil.ellipse), pupil.confidence, places)

    def _look(self, frame: Bytes, pupil: Pupil) -> None:
        now_s, self._pending = self._now_s, None
        if due := now_s - self._looked_s >= LOOK_EVERY_S:
            self._looked_s = now_s
        # A face's picture is cut around the eye, and what is tracked there is the iris.
        if not self.intrinsics.face and is_filmed(frame) and (pupil.valid or self._follower):
            self._look_at_picture(frame, pupil)
        if not pupil.valid:
            return
        sample = self.sample_of(pupil, now_s)
        iris, self._first_s = self._limbus.scale, min(self._first_s, now_s)
        sure = self.intrinsics.face or (iris and iris.error < SURE_SCALE)
        if self._modeller and due:
            self._modeller.add(sample)
        elif not self._modeller and (sure or now_s - self._first_s >= PATIENCE_S):
            self._begin(Modeller.from_one(sample, self.intrinsics, iris))

    def _look_at_picture(self, frame: Bytes, pupil: Pupil) -> None:
        texture, limbus, now_s = self._thumbnail.take(frame), self._limbus, self._now_s
        if self.model and not self._follower:
            self._follower = SlipFollower(self._thumbnail, pupil, self.model.eyeball.px_per_mm)
        if self._follower:
            self._follower.look(texture, pupil, now_s)
        every_s = LIMBUS_EVERY_S * (limbus.frames >= FIRST_LIMBI)
        if pupil.valid and now_s - self._measured_s >= every_s:
            major_px, self._measured_s = pupil.major / abs(self.slip.zoom), now_s
            limbus.add(self._thumbnail.picture, self._thumbnail.ellipse(pupil), major_px)


@functools.cache
def warm_up() -> None:
    """Compile, or load, every kernel."""
    estimator = GazeEstimator(Intrinsics(0, 0))
    frame, pupil = (
        np.zeros((64, 64), np.uint8),
        Pupil(True, 32, 32, 9.0, 9.0, 0.0, 1.0, False, ((30.0, 30.0),)),
    )
    for time_s in PATIENCE_S * np.arange(4.0):
        estimator.update(frame, pupil, float(time_s))
        estimator.improve()
    if model := estimator.model:  # what only a longer run, or a calibration, comes to
        ellipses = np.array([pupil.ellipse], float)
        traced(model.eyeball, ellipses, np.zeros((1, GLINTS, 2)))
        model.degrees(ellipses)

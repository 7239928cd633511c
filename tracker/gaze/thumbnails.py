"""A small copy of each frame, so that the limbus and the skin cost the same on any camera."""

import math

import numpy as np

from tracker.core.arrays import Bytes, Floats
from tracker.core.pupil import Pupil
from tracker.detection.resample import resample
from tracker.gaze import skin

PIXELS = 12_000  # about four to a millimetre


class Thumbnail:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self.step = max(math.sqrt(shape[0] * shape[1] / PIXELS), 1.0)  # the frame's pixels to one
        self._first = (self.step - 1) / 2
        self.picture = np.empty([int(side / self.step) for side in shape], np.float32)

    def take(self, frame: Bytes) -> Bytes:
        """Fill `picture`, and return its texture."""
        resample(frame, self._first, self._first, self.step, self.picture)
        texture = np.empty(self.picture.shape, np.uint8)
        skin.texture_of(self.picture, texture)
        return texture

    def place(self, in_frame: complex) -> complex:
        return (in_frame - complex(self._first, self._first)) / self.step

    def ellipse(self, pupil: Pupil) -> Floats:
        centre, step = self.place(complex(pupil.x, pupil.y)), self.step
        return np.array(
            [centre.real, centre.imag, pupil.major / step, pupil.minor / step, pupil.angle_deg]
        )

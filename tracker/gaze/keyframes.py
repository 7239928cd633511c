"""The best estimate of the slip, from frames compared with earlier ones.

No cue is fixed to the head: a glint moves half as far as the pupil, and a cheek a quarter as far.
So a frame is only compared with a keyframe in which the eye looked nearly the same way.

Places are complex, in millimetres from where the first pupil was. The spreads below were fitted to
real clips, moved and unmoved.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tracker.core.arrays import Bytes, Floats
from tracker.gaze import skin, slip_filter
from tracker.gaze.slip_filter import FOLLOWS, GLINTS, KEYFRAMES, KEYS, SHIFT, SKIN, SLIP, STRETCH

IRIS_REACH_MM = 6.0
LEVER_MM = 10.0  # a zoom or roll counts as the movement that it makes this far from the middle
NEAR_MM, COMPARED_WITHIN_MM = (
    1.6,
    4.0,
)  # of the pupil from a keyframe's; beyond the first, it is new
STALE_S = 1.2  # a keyframe whose skin is not found for this long is replaced
GAP_S = 0.15
LEAP_MM = 0.5  # a slip so large may have come unseen, in a blink
LEAP_IN_ERRORS = 5.0
RIGID_LEAP, RIGID_ALONE = 0.3, 0.6  # of the skin must show it, with the glints' word and without
SAME_GLINT_MM = 1.0
BIAS_LASTS_S = {SKIN: 0.9, GLINTS: 2.3}
GLINT_NOISE_MM, GLINT_BIAS_MM = 0.04, 0.075
PER_MM_TURNED = 0.1  # of any cue's bias
PARALLAX = 0.1  # glints lie deeper than the pupil, so they slip less by up to about this share


class View(NamedTuple):
    """One frame, as far as slips go."""

    time_s: float
    pupil: complex
    glints: Sequence[complex]
    texture: Bytes


def glints_moved(
    before: Sequence[complex], after: Sequence[complex], guess: complex, reach: float
) -> complex | None:
    """The mean move of those that moved alike, and by `guess` to within `reach`."""
    misses = [min([new - old - guess for new in after], key=abs) for old in before if after]
    if len(misses := [miss for miss in misses if abs(miss) < reach]) > 1:
        middle = min(
            misses, key=lambda one: abs(one) + 2 * sum([abs(one - each) for each in misses])
        )
        misses = [miss for miss in misses if abs(miss - middle) < reach / 3]
    return guess + sum(misses) / len(misses) if misses else None


class Keyframes:
    def __init__(self, origin_px: complex, px_per_mm: float) -> None:
        """Both are of the views' textures."""
        self._origin_px, self._px_per_mm = origin_px, px_per_mm
        self._means, self._covariances = slip_filter.start()
        self._views: list[View] = []
        self._gazes, self._used_s = np.full(KEYFRAMES, np.inf, complex), np.full(KEYFRAMES, -np.inf)
        self._key, self._matched_s = -1, 0.0
        self._errors = dict.fromkeys((SKIN, GLINTS), 0.05 + 0.05j)  # each cue's usual, of late
        self._compared, self.error_mm = 0, 0.0  # the usual error of the better cue
        self.stretch_error_mm = 0.2

    @property
    def slip(self) -> Floats:
        """In the filter's channels."""
        return self._means[:, SLIP]

    def jolt(self, step: Floats, error_mm: float) -> None:
        self._means[:, SLIP] += step
        self._covariances[:, SLIP, SLIP] += error_mm**2

    def skin_follows(self, turned: complex) -> complex:
        across, down = self._means[:STRETCH, FOLLOWS + SKIN].clip(0, 0.5).tolist()
        return complex(across * turned.real, down * turned.imag)

    def skin_moved(
        self, old: View, new: View, shift: complex = 0j, stretch: complex = 0j
    ) -> skin.Motion:
        """In millimetres, given a guess."""
        scale = self._px_per_mm
        pupil_px, iris_px = self._origin_px + scale * old.pupil, IRIS_REACH_MM * scale
        shift, stretch, scatter, *rest = skin.motion(
            old.texture, new.texture, pupil_px, iris_px, shift * scale, stretch
        )
        return skin.Motion(shift / scale, stretch, scatter / scale, *rest)

    def add(self, view: View, elapsed_s: float) -> None:
        slip_filter.advance(self._means, self._covariances, elapsed_s)
        x, y, zoom, roll = self.slip.tolist()
        gaze = (view.pupil - complex(x, y)) / (1 + complex(zoom, roll) / LEVER_MM)
        away = abs(self._gazes - gaze)
        away[self._key] *= 0.7  # so that two do not take turns
        key = int(away.argmin())
        if away[key] < COMPARED_WITHIN_MM:
            self._compare(key, view, elapsed_s)
        if away[key] > NEAR_MM:
            self._remember(int(self._used_s.argmin()), view, gaze)
        elif view.time_s - self._matched_s > STALE_S:
            self._remember(key, view, gaze)

    def _remember(self, key: int, view: View, gaze: complex) -> None:
        self._views[key : key + 1], self._gazes[key] = [view], gaze
        self._key, self._used_s[key], self._matched_s = key, view.time_s, view.time_s
        slip_filter.remember(self._means, self._covariances, key)

    def _compare(self, key: int, view: View, elapsed_s: float) -> None:
        old, elapsed_s = (
            self._views[key],
            elapsed_s if key == self._key and elapsed_s < GAP_S else math.inf,
        )
        self._key, self._used_s[key] = key, view.time_s
        x, y, zoom, roll = (self.slip - self._means[:, KEYS + key]).tolist()
        slipped, stretch = complex(x, y), complex(zoom, roll) / LEVER_MM
        spread = stretch * complex(self._gazes[key])  # how far the stretch has moved that pupil
        moved = view.pupil - old.pupil - spread
        turned = moved - slipped
        expected = slipped + spread + self.skin_follows(turned)
        found, glints_expected = (
            self.skin_moved(old, view, expected, stretch),
            slipped + spread + turned / 2,
        )

        leap = found.shift - expected
        if found.rigid > RIGID_LEAP and abs(leap) > min(
            LEAP_MM + self.error_mm, 0.1 + LEAP_IN_ERRORS * self.error_mm
        ):
            told = glints_moved(
                old.glints, view.glints, glints_expected + leap / 2, 0.2 * abs(leap)
            )
            if told is not None or (found.rigid > RIGID_ALONE and not (old.glints and view.glints)):
                self.jolt(np.zeros(4), abs(leap))
                glints_expected, elapsed_s = glints_expected + leap / 2, math.inf

        def observe(first: int, cue: int, *sighting: complex) -> complex:
            kept = math.exp(-elapsed_s / BIAS_LASTS_S[cue])
            return slip_filter.observe(
                self._means, self._covariances, first, key, cue, np.array(sighting), kept
            )

        errors = {}
        if found.rigid:
            self._matched_s = view.time_s
            unsure = 0.005 + PER_MM_TURNED * abs(turned) + 0.04 * (1 / max(found.rigid, 0.05) - 1)
            bias = 0.8 * found.scatter + unsure * (1 + 1j) + self._errors[SKIN] / 4
            errors[SKIN] = observe(SHIFT, SKIN, found.shift - spread, moved, 0.6 * bias, bias)
            bias = 1.3 * LEVER_MM * found.stretch_error * (1 + 1j)
            observe(STRETCH, SKIN, LEVER_MM * found.stretch, 0j, 0.6 * bias, bias)
            self.stretch_error_mm += (LEVER_MM * found.stretch_error - self.stretch_error_mm) / 50
        if (
            shift := glints_moved(old.glints, view.glints, glints_expected, SAME_GLINT_MM)
        ) is not None:
            unsure = GLINT_BIAS_MM + PER_MM_TURNED * abs(turned) + PARALLAX * abs(slipped)
            bias = unsure * (1 + 1j) + self._errors[GLINTS] / 3
            errors[GLINTS] = observe(
                SHIFT, GLINTS, shift - spread, moved, GLINT_NOISE_MM * (1 + 1j), bias
            )
        self._note(errors)

    def _note(self, errors: dict[int, complex]) -> None:
        for cue, error in errors.items():
            self._errors[cue] += (
                complex(abs(error.real), abs(error.imag)) - self._errors[cue]
            ) / 50
        if errors:
            self._compared += 1
            self.error_mm += (min(map(abs, errors.values())) - self.error_mm) / min(
                self._compared, 200
            )

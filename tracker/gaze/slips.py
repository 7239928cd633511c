"""Following the headset's slips, and only those.

A jolt, in which the skin and the eye move as one between two frames, is undone in that frame. A
creep is followed once it is clearly more than the estimate's own wander, and until it stops.
"""

import math

import numpy as np

from calibration.observations import GLINTS
from calibration.slippage import NO_SLIP, Slip
from tracker.core.arrays import Bytes
from tracker.core.pupil import Pupil
from tracker.gaze.keyframes import LEVER_MM, Keyframes, View, glints_moved
from tracker.gaze.thumbnails import Thumbnail

LEAST_JOLT_MM, PLAIN_JOLT_MM, RIGID = 0.1, 0.5, 0.55  # a plain one is more than any lid makes
LID_MM, RIGID_IN_A_BLINK = 0.3, 0.7  # a blink moves much of the picture, by that much more
TURN_IN_A_JOLT = 1.5  # of its size; the glints' word is not good through a larger saccade
JOLT_ERROR = 0.02
LEAST_CREEP_MM, CREEP_IN_ERRORS, PLAIN_CREEP_MM = 0.05, 2.4, 0.8
STRETCH_IN_ERRORS = 2.5  # a creep that zooms or rolls the picture must exceed its error so often
JOLTS_STRETCH_IN_ERRORS = 2.0
GOING_ON, SETTLED_S = 0.4, 6.0  # a creep goes on while it makes that share of a start in that time
EASE_S, FASTEST_MM_S = 0.25, 1.0  # at which gaze is corrected, other than for a jolt
CLOSEST_LOOKS_S = 0.008  # so that a faster camera brings no more work


class _Channels:
    """Two of the filter's, as one complex number, and how much of it is put to use."""

    def __init__(self) -> None:
        self.applied = self.wanted = self._rest = 0j
        self._moved_s = -math.inf

    def jolt(self, step: complex) -> None:
        self.applied, self.wanted, self._rest = (
            self.applied + step,
            self.wanted + step,
            self._rest + step,
        )

    def follow(self, estimate: complex, least_mm: float, time_s: float) -> None:
        following = time_s - self._moved_s < SETTLED_S
        since, share = (self._rest, GOING_ON) if following else (self.wanted, 1.0)
        if abs(estimate - since) > share * least_mm:
            self._moved_s, self._rest, following = time_s, estimate, True
        if following:
            self.wanted = estimate

    def ease(self, elapsed_s: float) -> None:
        gap = self.wanted - self.applied
        self.applied += gap * elapsed_s / max(EASE_S, abs(gap) / FASTEST_MM_S)


class SlipFollower:
    def __init__(self, thumbnail: Thumbnail, first: Pupil, px_per_mm: float) -> None:
        self._origin_px, self._px_per_mm = complex(first.x, first.y), px_per_mm
        self._keyframes = Keyframes(thumbnail.place(self._origin_px), px_per_mm / thumbnail.step)
        self._shift, self._stretch = _Channels(), _Channels()
        self._last: View | None = None
        self._eased_s = self._seen_s = math.nan
        self._unrest = 0j

    def _places(self, pupil: Pupil) -> list[complex]:
        """The pupil's, and then its glints'."""
        points = ((pupil.x, pupil.y), *pupil.glints[:GLINTS])
        return [(complex(x, y) - self._origin_px) / self._px_per_mm for x, y in points]

    def suspects(self, pupil: Pupil, time_s: float) -> bool:
        """Whether there may have been a jolt since the last look. It takes microseconds."""
        if not (last := self._last) or time_s - last.time_s < CLOSEST_LOOKS_S:
            return False
        moved = (complex(pupil.x, pupil.y) - self._origin_px) / self._px_per_mm - last.pupil
        if abs(moved) < LEAST_JOLT_MM:
            return False
        return (
            glints_moved(last.glints, self._places(pupil)[1:], moved / 2, 0.15 * abs(moved) + 0.02)
            is None
        )

    def look(self, texture: Bytes, pupil: Pupil, time_s: float) -> None:
        """With no pupil, only a plain jolt can be told."""
        last, keyframes = self._last, self._keyframes
        place, *glints = self._places(pupil) if pupil.valid else [last.pupil if last else 0j]
        self._last = view = View(time_s, place, glints, texture)
        if last:
            self._undo_jolt(last, view, pupil.valid and last.time_s == self._seen_s)
        if not pupil.valid:
            return
        keyframes.add(view, max(0.0, time_s - self._seen_s))
        self._seen_s, (x, y, zoom, roll) = time_s, keyframes.slip.tolist()
        least_mm = LEAST_CREEP_MM + CREEP_IN_ERRORS * keyframes.error_mm
        self._shift.follow(complex(x, y), min(least_mm, PLAIN_CREEP_MM), time_s)
        self._stretch.follow(
            complex(zoom, roll),
            LEAST_CREEP_MM + STRETCH_IN_ERRORS * keyframes.stretch_error_mm,
            time_s,
        )

    def _undo_jolt(self, last: View, view: View, with_pupils: bool) -> None:
        found = self._keyframes.skin_moved(last, view)
        size, turned = abs(found.shift), (view.pupil - last.pupil - found.shift) * with_pupils
        stretch = found.stretch * (
            abs(found.stretch) > JOLTS_STRETCH_IN_ERRORS * found.stretch_error
        )
        shift = found.shift - self._keyframes.skin_follows(turned)
        unrest, self._unrest = self._unrest, shift * (found.rigid >= RIGID)
        rigid = found.rigid >= (RIGID if with_pupils else RIGID_IN_A_BLINK)
        if not rigid or size + LEVER_MM * abs(stretch) < LEAST_JOLT_MM:
            return
        agreed = with_pupils and abs(turned) < size / 4
        if last.glints and view.glints:
            told = glints_moved(last.glints, view.glints, found.shift + turned / 2, 0.03 + size / 5)
            agreed = told is not None and abs(turned) < TURN_IN_A_JOLT * size
        if agreed or size > PLAIN_JOLT_MM + abs(turned) / 2 + LID_MM * (not with_pupils):
            # The skin's own movement of the moment before is taken to have gone on.
            shift -= unrest * (size > PLAIN_JOLT_MM) + stretch * (last.pupil - self._shift.wanted)
            stretch, self._unrest = stretch * LEVER_MM, 0j
            step = np.array([shift.real, shift.imag, stretch.real, stretch.imag])
            self._keyframes.jolt(step, JOLT_ERROR * size)
            self._shift.jolt(shift)
            self._stretch.jolt(stretch)

    def slip_at(self, time_s: float) -> Slip:
        """Call it once for each pupil."""
        elapsed_s, self._eased_s = min(0.05, time_s - self._eased_s), time_s
        if not (self._shift.wanted or self._stretch.wanted):
            return NO_SLIP
        self._shift.ease(elapsed_s)
        self._stretch.ease(elapsed_s)
        stretch = self._stretch.applied / LEVER_MM
        return Slip(self._shift.applied * self._px_per_mm - stretch * self._origin_px, 1 + stretch)

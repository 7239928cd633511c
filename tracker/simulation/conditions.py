"""What can be wrong with a simulated subject's eyes."""

import math
from typing import NamedTuple

from tracker.core.errors import InputError
from tracker.core.eyes import EYES

PALSY, INO = "palsy", "ino"
NYSTAGMUS, GAZE_EVOKED = "nystagmus", "gaze-evoked"
AFFERENT, EFFERENT = "afferent", "efferent"  # of the light reflex: in a nerve, or in an iris
BEATS = {"left": (-1, 0), "right": (1, 0), "up": (0, 1), "down": (0, -1)}
USUAL_SLOW_PHASE_DEG_S = 8.0
# For each squint: the way that the eye turns (outwards, upwards), and whether it always shows.
SQUINTS = {
    "esotropia": ((-1, 0), True),
    "exotropia": ((1, 0), True),
    "hypertropia": ((0, 1), True),
    "esophoria": ((-1, 0), False),
    "exophoria": ((1, 0), False),
}
MODERATE, USUAL_SQUINT_PD = 0.3, 20.0
LAG_S = 0.035 / MODERATE  # for each unit of severity
USAGE = (
    f"use sim:CONDITION:SIDE:SEVERITY, with {PALSY}, {INO}, {AFFERENT} or {EFFERENT} and a "
    f"severity up to 1; {', '.join(SQUINTS)} and up to 60 prism dioptres; or {NYSTAGMUS} or "
    f"{GAZE_EVOKED} and up to 60°/s. SIDE is right, left or both; or the way a nystagmus beats"
)


class Condition(NamedTuple):
    kind: str = ""
    eyes: tuple[int, ...] = ()
    severity: float = 0.0  # the share of a muscle's pull that is lost, or a squint's dioptres
    fixating: int | None = None  # the eye that aims when both can see; by default a sound one
    beats: str = ""  # a nystagmus's way; its severity is its slow phases' speed

    @property
    def preferred_eye(self) -> int:
        return self.fixating if self.fixating is not None else int(self.eyes == (0,))

    def weakness(self, eye: int, kind: str) -> float:
        return self.severity if self.kind == kind and eye in self.eyes else 0.0

    def slow_phase_deg_s(self, x_deg: float) -> tuple[float, float]:
        """A gaze-evoked one drifts back to the middle, and has its speed at 20°."""
        x, y = BEATS.get(self.beats, (x_deg / 20 * (self.kind == GAZE_EVOKED), 0))
        return -x * self.severity, -y * self.severity

    def squint_deg(self, eye: int, covered: bool) -> tuple[float, float]:
        """How far an eye turns from its fellow's aim: to the subject's right, and upwards."""
        (out, up), manifest = SQUINTS.get(self.kind, ((0, 0), False))
        size = math.degrees(math.atan(self.severity / 100)) * (manifest or covered)
        return size * out * (1 - 2 * eye), size * up * (1 if eye in self.eyes[:1] else -1)


def condition_of(source: str) -> Condition:
    """From a source such as sim:palsy:left:0.3. Side and severity may be left out."""
    if not (parts := source.lower().partition("+")[0].split(":")[1:]):
        return Condition()
    kind, side, severity, *extra = parts + [""] * (3 - len(parts))
    sides: dict[str, tuple[int, ...]] = {
        "": (1,),
        "both": (0, 1),
        **{name: (eye,) for eye, name in enumerate(EYES)},
    }
    usual, most = (USUAL_SQUINT_PD, 60) if kind in SQUINTS else (MODERATE, 1)
    if kind in (NYSTAGMUS, GAZE_EVOKED):
        usual, most = USUAL_SLOW_PHASE_DEG_S, 60
        sides = dict.fromkeys(["", *(BEATS if kind == NYSTAGMUS else ["both"])], (0, 1))
    try:
        amount = float(severity or usual)
    except ValueError:
        amount = math.nan
    known = PALSY, INO, AFFERENT, EFFERENT, NYSTAGMUS, GAZE_EVOKED, *SQUINTS
    if extra or kind not in known or side not in sides or not 0 <= amount <= most:
        raise InputError(f"there is no simulated subject {source!r}; {USAGE}")
    return Condition(kind, sides[side], amount, beats=(side or "left") * (kind == NYSTAGMUS))

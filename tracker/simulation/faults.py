"""What can go wrong with a simulated subject's rig or behaviour."""

import math
from typing import NamedTuple

from tracker.core.errors import InputError

USUAL_AT_S = 20.0
SLIP_DIRECTION = (0.8, -0.6, 0.0)  # sideways and down, as a knocked headset goes
IGNORED = ("cover", "wink", "targets")
USAGE = (
    "add +slip=MM, +turn=DEG or +glance=DEG, each with @SECONDS after the first target if you "
    f"like; +late=MS; +drops=PERCENT; or +ignores={'|'.join(IGNORED)}"
)


class Faults(NamedTuple):
    """Those that happen once do so `at_s` after the first target is shown."""

    slip_mm: tuple[float, float, float] = (0.0, 0.0, 0.0)  # of both cameras
    turn_deg: float = 0.0  # of the head, to the right, for good
    glance_deg: float = 0.0  # to the right of one target, for as long as it shows
    at_s: float = USUAL_AT_S
    late_s: float = 0.0  # by which the left camera stamps its frames
    drops: float = 0.0  # the share of the left camera's frames
    ignores: tuple[str, ...] = ()
    slip_s: float = 0.1  # that the slip takes


def faults_of(source: str) -> Faults:
    """From a source such as sim:palsy+slip=2@15+late=30."""
    faults = Faults()
    for part in source.lower().split("+")[1:]:
        name, _, value = part.partition("=")
        size_text, _, at_text = value.partition("@")
        try:
            if name == "ignores" and value in IGNORED:
                faults = faults._replace(ignores=(*faults.ignores, value))
                continue
            size, at_s = float(size_text), float(at_text or faults.at_s)
            if not (abs(size) <= 100 and math.isfinite(at_s)):
                raise ValueError
            x, y, z = (size * way for way in SLIP_DIRECTION)
            faults = {
                "slip": faults._replace(slip_mm=(x, y, z)),
                "turn": faults._replace(turn_deg=size),
                "glance": faults._replace(glance_deg=size),
                "late": faults._replace(late_s=abs(size) / 1000),
                "drops": faults._replace(drops=abs(size) / 100),
            }[name]._replace(at_s=at_s)
        except (KeyError, ValueError):
            raise InputError(f"the simulator has no fault {part!r}; {USAGE}") from None
    return faults

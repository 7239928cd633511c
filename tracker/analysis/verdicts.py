"""The findings that the analysers can give, and their words."""

from collections.abc import Iterable
from typing import Any

Result = dict[str, Any]

PALSY, STRABISMUS = "palsy", "strabismus"
NONE, BOTH, OTHER, INCONCLUSIVE = "none", "both", "other", "inconclusive"
WORDS = {
    PALSY: {
        NONE: "No abduction deficit was found.",
        "right": "The right eye shows an abduction deficit.",
        "left": "The left eye shows an abduction deficit.",
        BOTH: "Both eyes show an abduction deficit.",
        OTHER: "There is an asymmetry, but not that of a sixth nerve palsy.",
        INCONCLUSIVE: "Inconclusive.",
    },
    STRABISMUS: {
        NONE: "No manifest deviation was found.",
        "esotropia": "The eyes are turned inwards (esotropia).",
        "exotropia": "The eyes are turned outwards (exotropia).",
        "vertical": "One eye is higher than the other.",
        INCONCLUSIVE: "Inconclusive.",
    },
}


def deviation(pd: Iterable[float], limits: tuple[float, float]) -> str:
    """From the inward and the vertical angle. If both are past their limits, the larger wins."""
    inwards, up = (each * (abs(each) >= limit) for each, limit in zip(pd, limits, strict=True))
    if abs(up) > abs(inwards):
        return "vertical"
    return NONE if not inwards else "esotropia" if inwards > 0 else "exotropia"

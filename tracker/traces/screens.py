"""From places on a screen to degrees."""

import numpy as np

from firmware_config.screen import SIZES_MM
from tracker.core.arrays import Floats
from tracker.core.errors import InputError
from tracker.traces.options import ORIGINS, Reading

ON_A_SCREEN = ("px", "mm", "share")


def degrees_on_screen(name: str, places: Floats, how: Reading) -> Floats:
    """Rows of x, or of x and y. The eyes face the screen's middle."""
    lacking = ["--screen WxH@D, in mm"] * (not how.screen)
    lacking += ["--resolution WxH"] * (how.units == "px" and not how.resolution)
    lacking += [f"--origin {'|'.join(ORIGINS)}"] * (how.origin not in ORIGINS)
    if lacking or not (how.screen and how.origin):
        raise InputError(
            f"{name} holds places on a screen; for degrees, give {' and '.join(lacking)}"
        )
    if len(how.screen) != 3 or not all(SIZES_MM[0] <= mm <= SIZES_MM[1] for mm in how.screen):
        raise InputError("a screen is its width, height and distance in mm, as in (530, 300, 600)")
    (*size_mm, distance_mm), (*zero, upwards) = how.screen, ORIGINS[how.origin]
    whole = {"px": how.resolution, "mm": size_mm}.get(how.units or "", (1.0, 1.0))
    axes = places.shape[1]
    shares = places / np.array(whole)[:axes] * (1, upwards)[:axes] + zero[:axes]
    right_mm, *up_mm = ((shares - 0.5) * size_mm[:axes]).T
    elevations = (np.arctan2(each, np.hypot(right_mm, distance_mm)) for each in up_mm)
    return np.degrees([np.arctan2(right_mm, distance_mm), *elevations]).T

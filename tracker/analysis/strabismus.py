"""The angle between the eyes, in prism dioptres. Positive is inwards, or the right eye higher."""

import math
from typing import Any

import numpy as np

from calibration.targets import fixation, settled
from tracker.analysis import ductions, movements, verdicts
from tracker.analysis.eye_traces import EyeTraces
from tracker.analysis.palsy import data_quality, unusable
from tracker.analysis.verdicts import INCONCLUSIVE, NONE, Result
from tracker.core.arrays import Floats
from tracker.core.targets import ALIGNMENT, PEN

LIMITS_PD = 8.0, 6.0  # horizontal and vertical; less is within what a tracker's offsets give
ASIDE_DEG = 8.0
BEARINGS = {"centre": (0, 0), "right": (1, 0), "left": (-1, 0), "top": (0, 1), "bottom": (0, -1)}
EXAMINE = "run `gazed strabismus` with the subject, which has each eye look alone"


def dioptres(right: Floats, left: Floats) -> dict[str, float]:
    """From where each eye points, relative to where it would if it were looking at the target."""
    horizontal, vertical = 100 * np.tan(np.radians((left - right) * (1, -1)))
    return {"horizontal_pd": float(horizontal), "vertical_pd": float(vertical)}


def _free_viewing(traces: EyeTraces) -> dict[str, Any]:
    right, left = traces.eyes[0], traces.eyes[1]
    labels = movements.labels_of(traces.times_s, [right, left])
    rests = ductions.places(traces.times_s, [right, left], labels)
    gaze = (rests[:, :2] + rests[:, 2:]) / 2
    bearings = np.sign(gaze) * (abs(gaze) > ASIDE_DEG)
    groups = {name: rests[(bearings == way).all(axis=1)] for name, way in BEARINGS.items()}
    groups["centre"] = groups["centre"] if len(groups["centre"]) else rests
    return {
        name: {
            "manifest": dioptres(np.zeros(2), np.median(rows[:, 2:] - rows[:, :2], axis=0)),
            "covered": None,
        }
        for name, rows in groups.items()
        if len(rows)
    }


def _cover_test(traces: EyeTraces) -> dict[str, Any]:
    """Each eye's zero, for each target, is where it points when it alone can see that target.

    Angle kappa and the convergence for the target's distance are both in that zero.
    """
    places: dict[tuple[str, int | None, int], Floats] = {}
    for (target, _, _), showing in zip(traces.shown, traces.references(), strict=True):
        for eye, degrees in traces.eyes.items():
            steady = len(rows := fixation(traces.times_s, degrees, showing))
            if target.covered == eye and not steady:  # nothing holds a covered eye still
                rows = settled(traces.times_s, showing)
                rows = rows[np.isfinite(degrees[rows, 0])]
            if target.purpose == ALIGNMENT and len(rows):
                places[target.name.removeprefix(PEN), target.covered, eye] = np.median(
                    degrees[rows], axis=0
                )

    def deviation(name: str, covered: int | None) -> dict[str, float] | None:
        needed = [(name, cover, eye) for eye in (0, 1) for cover in (covered, 1 - eye)]
        if not all(key in places for key in needed):
            return None
        right, right_zero, left, left_zero = (places[key] for key in needed)
        return dioptres(right - right_zero, left - left_zero)

    positions = {}
    for name in BEARINGS:
        under = [each for eye in (0, 1) if (each := deviation(name, eye))]
        mean = (
            {key: float(np.mean([each[key] for each in under])) for key in under[0]}
            if under
            else None
        )
        if manifest := deviation(name, None):
            positions[name] = {"manifest": manifest, "covered": mean}
    return positions


def analyse(traces: EyeTraces) -> Result:
    quality, positions, notes = data_quality(traces), dict[str, Any](), list(traces.notes)
    examined = any(each.target.purpose == ALIGNMENT for each in traces.shown)
    if len(traces.eyes) < 2:
        reason = "only one eye was recorded, and alignment needs both"
    elif not (examined or traces.aligned):
        reason = f"nothing shows where each eye points when it is on target; {EXAMINE}"
    elif not (reason := unusable(quality) or ""):
        positions = _cover_test(traces) if examined else _free_viewing(traces)
        reason = "the eyes did not rest straight ahead; repeat, with the head kept still"
    result: Result = {
        "finding": INCONCLUSIVE,
        "reason": reason,
        "horizontal_pd": None,
        "vertical_pd": None,
        "latent": None,
    }
    if ahead := positions.get("centre"):
        manifest, covered = ahead["manifest"], ahead["covered"]
        finding = verdicts.deviation(manifest.values(), LIMITS_PD)
        size = math.hypot(*manifest.values())
        result |= {
            "finding": finding,
            "reason": f"with both eyes open they are {size:.0f} PD apart",
            **manifest,
        }
        if covered:
            latent = {key: covered[key] - manifest[key] for key in covered}
            named = verdicts.deviation(latent.values(), LIMITS_PD)
            result["latent"] = {"finding": named.replace("tropia", "phoria"), **latent}
        else:
            notes.append("No covered eye was seen, so a latent deviation was not measured.")
        if traces.unconfirmed and finding != NONE:
            reason = f"the eyes are {size:.0f} PD apart, but nothing confirms {traces.unconfirmed}"
            reason += "; repeat, closing each eye when asked"
            result |= {"finding": INCONCLUSIVE, "reason": reason}
        if traces.unconfirmed:  # the signs would name a side
            result |= dict.fromkeys(("horizontal_pd", "vertical_pd", "latent"))
            positions = {}
    return {
        "input": traces.name,
        "subject": traces.subject,
        **result,
        "positions": positions,
        "quality": quality,
        "notes": notes,
    }

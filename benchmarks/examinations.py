"""Both examinations on rendered subjects: pixels, tracker, eye model, finding."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks import subjects
from benchmarks.palsy import HEADER, tally
from benchmarks.peers import Setup
from benchmarks.scoring import print_table
from calibration.stored import Calibration
from tracker.analysis import strabismus
from tracker.analysis.eye_traces import EyeTraces
from tracker.analysis.headset import Filmed, from_cameras
from tracker.analysis.verdicts import BOTH, NONE, OTHER
from tracker.core.eyes import EYES
from tracker.core.targets import Presentation, Target
from tracker.procedures import layouts
from tracker.simulation.conditions import INO, MODERATE, PALSY, SQUINTS, Condition

FIELD = layouts.Field(-20, 20, 14, 570)
EACH = 8  # subjects of each kind
REPEATS = 3  # of the five in a real examination, to save rendering


def examined(seed: int, condition: Condition, script: list[Target], width: int) -> EyeTraces:
    """Each camera has its own distance, angle and lights. Nothing is told of its lens."""
    acted, cameras = subjects.act(seed, script, condition), {}
    for eye in (0, 1):
        renderer = subjects.mounted(eye, seed, width)
        seen = subjects.film(renderer, (pair[eye] for pair in acted.poses))
        cameras[eye] = Filmed(seen, subjects.intrinsics_of(renderer, None))
    shown = [Presentation(target, *showing[-2:]) for target, showing in acted.shown]
    return from_cameras(cameras, shown, Calibration(), sides_checked=False)


def kinds(index: int) -> dict[str, tuple[Condition, str]]:
    eye, severity = index // 2 % 2, MODERATE + 0.05 * (index % 7)
    side, squint = EYES[eye], ("esotropia", "exotropia")[index // 4 % 2]
    return {
        "palsy, 30 to 60%": (Condition(PALSY, (eye,), severity), side),
        "complete palsy": (Condition(PALSY, (eye,), 1.0), side),
        "palsy of both eyes": (Condition(PALSY, (0, 1), severity), BOTH),
        "fixating with the weak eye": (Condition(PALSY, (eye,), severity, eye), side),
        "healthy": (Condition(), NONE),
        "constant squint": (Condition(squint, (eye,), 15.0 + 4 * (index % 7)), NONE),
        "internuclear ophthalmoplegia": (Condition(INO, (eye,), severity), OTHER),
    }


def one_camera(traces: EyeTraces, condition: Condition, truth: str) -> tuple[EyeTraces, str]:
    eye = (*condition.eyes, 0)[0]
    return replace(traces, eyes={eye: traces.eyes[eye]}), EYES[eye] if truth == BOTH else truth


def palsy_cases(
    kind: int, name: str, first_seed: int
) -> Iterator[tuple[EyeTraces, Condition, str]]:
    for index in range(EACH):
        (condition, truth), seed = kinds(index)[name], first_seed + kind * EACH + index
        script = layouts.palsy_script(FIELD, REPEATS)
        yield examined(seed, condition, script, (640, 320)[index % 2]), condition, truth


def rendered_palsy(setup: Setup) -> None:
    cases = {n: list(palsy_cases(k, n, subjects.FIRST_SEED)) for k, n in enumerate(kinds(0))}
    rows = (tally(name, [(t, truth) for t, _, truth in group]) for name, group in cases.items())
    print_table("Rendered subjects, two cameras, %", HEADER, rows)
    rows = (
        tally(name, [one_camera(*case) for case in group])[:-1] for name, group in cases.items()
    )
    print_table("The same, with only the affected eye's camera, %", HEADER[:-1], rows)


def _squint_row(kind: int, name: str) -> list[object]:
    ((out, up), manifest), errors, named = SQUINTS.get(name, ((0, 0), True)), [], 0
    script = [step for step in layouts.strabismus_script(FIELD) if isinstance(step, Target)]
    for index in range(EACH // 2):
        eye, size = index // 2 % 2, 12.0 + 6 * index  # more would take the eye past its reach
        seed, condition = subjects.FIRST_SEED + kind * EACH + index, Condition(name, (eye,), size)
        result = strabismus.analyse(examined(seed, condition, script, (640, 320)[index % 2]))
        truth = size * np.array([-out, up * (1 - 2 * eye)])
        for position in result["positions"].values():
            errors.append(np.array(list(position["manifest"].values())) - manifest * truth)
            errors.append(np.array(list(position["covered"].values())) - truth)
        found = result["finding"] if manifest else result["latent"]["finding"]
        named += found == {"hypertropia": "vertical"}.get(name, name)
    sizes = np.hypot(*np.transpose(errors))
    return [name, f"{named} of {EACH // 2}", f"{sizes.mean():.1f}", f"{sizes.max():.1f}"]


def rendered_strabismus(setup: Setup) -> None:
    rows = (_squint_row(kind, name) for kind, name in enumerate([NONE, *SQUINTS]))
    print_table("Squints of 12 to 30 PD", ["", "named", "mean error, PD", "worst, PD"], rows)

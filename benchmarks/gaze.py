"""Gaze on rendered eyes, from pixels to degrees, by the daemon's own path."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks import subjects
from benchmarks.peers import Setup
from benchmarks.scoring import print_table
from benchmarks.subjects import FPS, Tracked
from calibration import targets
from calibration.mapping import degrees_of, directions, frame_from_targets, separation_deg
from tracker.core.arrays import Floats
from tracker.core.targets import Target
from tracker.procedures import layouts
from tracker.simulation.anatomy import Pose
from tracker.simulation.conditions import Condition
from tracker.simulation.faults import Faults
from tracker.simulation.headset import WornCamera
from tracker.simulation.render import EyeRenderer

EYES = 20
FIELD = layouts.Field(-20, 20, 20, 570)
LOOK_AROUND_S, SLIP_MM, CREEP_S = 8.0, 1.4, 10.0
DECENTRING = 0.06  # mm for each mm of dilation; a large one


def _median_error(degrees: Floats, poses: list[Pose]) -> float:
    return float(np.nanmedian(separation_deg(degrees, np.array(poses)[:, :2])))


def _dilation_shift(tracked: Tracked, renderer: EyeRenderer, decentring: float) -> float:
    """From 3 to 7 mm; the last of three times."""
    anatomy, sizes = (
        renderer.anatomy,
        5 - 2 * np.sin(np.arange(1000) * np.pi / 200).clip(-0.9, 0.9) / 0.9,
    )
    for size in sizes.tolist():
        offset_mm = anatomy.pupil_offset_x_mm + decentring * (size - 4)
        renderer.anatomy = anatomy._replace(pupil_offset_x_mm=offset_mm)
        tracked.film(renderer, [Pose(pupil_mm=size, upper_lid_mm=5.5, lower_lid_mm=-5.5)])
    renderer.anatomy, degrees = anatomy, tracked.degrees[-400:]
    small, large = (np.nanmedian(degrees[abs(sizes[-400:] - mm) < 0.01], axis=0) for mm in (3, 7))
    return float(np.hypot(*(large - small)))


def figures(seed: int) -> dict[str, float]:
    eye, checks, found = seed % 2, layouts.validation_targets(FIELD), {}
    wide = [Target(x, 0, 570, 0.8, "", "wide") for x in (-25, 25)]
    script: list[Target | float] = [LOOK_AROUND_S, *layouts.calibration_targets(FIELD, 9), *checks]
    acted = subjects.act(seed, [*script, *wide, 2 * CREEP_S], Condition())
    poses, shown = [pair[eye] for pair in acted.poses], acted.references(eye)
    calibrated, checked = (round(shown[at].end_s * FPS) for at in (8, -1))
    renderer = subjects.mounted(eye, seed)
    tracked = Tracked().film(renderer, poses[:calibrated])

    first = round(LOOK_AROUND_S * FPS)
    valid = np.isfinite(tracked.degrees[first:, 0])
    axes, truth = (
        directions(tracked.degrees[first:][valid]),
        np.array(poses[first:calibrated])[valid],
    )
    turned = degrees_of(axes, frame_from_targets(axes, truth[:, :2]))
    found["model alone, after one best turn, °"] = float(
        np.median(separation_deg(turned, truth[:, :2]))
    )

    seen, intrinsics, _, scale = tracked.filmed
    model = targets.calibrate(seen.take(slice(first, None)), shown[:9], intrinsics, scale).model
    assert model
    tracked.estimator.adopt(replace(model, vergent=True), placed=True)
    tracked.film(renderer, poses[calibrated:checked])
    times_s = np.arange(checked) / FPS
    quality = targets.quality(
        [targets.check(times_s, tracked.degrees, each) for each in shown[9:15]]
    )
    found["calibrated: accuracy, °"] = quality["accuracy_deg"] or np.nan
    found["calibrated: RMS precision, °"] = quality["precision_deg"] or np.nan
    ratios = np.array([gaze.diameter_mm for gaze in tracked.gazes]) / np.array(poses)[:checked, 2]
    sizes = np.array([np.nanmedian(ratios[targets.settled(times_s, each)]) for each in shown[9:]])
    found["error of the pupil's size, %"] = 100 * abs(np.nanmean(sizes) - 1)
    found["its range over ±25°, %"] = 100 * (np.nanmax(sizes) - np.nanmin(sizes))

    way = np.random.default_rng(seed).normal(size=3)
    way *= SLIP_MM / np.linalg.norm(way)
    start = checked
    for name, slip_mm, slip_s in (("nudge", way, 0.1), ("creep", -way, CREEP_S)):
        camera = WornCamera(renderer, eye, FPS, Faults(tuple(slip_mm), at_s=0, slip_s=slip_s))
        part = poses[start : start + round((slip_s + 3) * FPS)]
        for index, pose in enumerate(part):
            if (image := camera.frame(pose, index / FPS)) is not None:
                tracked.add(image, (start + index) / FPS)
        found[f"after a {name} of {SLIP_MM} mm, °"] = _median_error(
            tracked.degrees[-200:], part[-200:]
        )
        renderer, start = camera.renderer, start + len(part)
    found["shift from 3 to 7 mm, °"] = _dilation_shift(tracked, renderer, 0.0)
    decentred = Tracked().film(renderer := subjects.mounted(eye, seed), poses[:first])
    found["with a pupil that decentres by 1.4°, °"] = _dilation_shift(
        decentred, renderer, DECENTRING
    )
    return found


def summary(results: list[dict[str, float]]) -> Iterator[list[str]]:
    for name in results[0]:
        values = np.array([result[name] for result in results])
        spread = (f"{f(values):.3f}" for f in (np.nanmean, np.nanmedian, np.nanmax))
        yield [name, *spread, f"{np.isfinite(values).sum()} of {len(values)}"]


def gaze(setup: Setup) -> None:
    seeds = range(subjects.FIRST_SEED, subjects.FIRST_SEED + EYES)
    rows = summary(list(map(figures, seeds)))
    print_table("Gaze on rendered eyes", ["", "mean", "median", "worst", "eyes"], rows)

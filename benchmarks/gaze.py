"""Gaze on rendered eyes, from pixels to degrees; and the eye model on real clips."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchmarks import clips, subjects
from benchmarks.peers import Setup
from benchmarks.scoring import print_table
from calibration import targets
from calibration.eyeball import DIAMETER, poses
from calibration.fitting import fit_eyeball
from calibration.mapping import separation_deg
from calibration.model import typical_axis, uncalibrated
from calibration.modeller import Modeller
from calibration.observations import Intrinsics, Observations
from calibration.targets import Reference
from tracker.core.arrays import Floats
from tracker.core.targets import Target
from tracker.gaze.stored_pupils import gaze_of
from tracker.procedures import layouts
from tracker.simulation.conditions import Condition
from tracker.simulation.render import EyeRenderer

EYES = 20
FIELD = layouts.Field(-20, 20, 20, 570)
LOOK_AROUND_S, SLIP_MM = 8.0, 2.0
REAL_CLIPS = (
    "teyed",
    "vedb-eye0",
    "vedb-eye1",
    "pupilcore-take2",
    "deepvog-demo",
    "meyedemo-human",
    "dieofao-test1",
    "mcmurrough-test",
)


class Session(NamedTuple):
    """Looking around, nine targets, the checks, and the checks again after the camera has moved."""

    renderer: EyeRenderer
    seen: Observations
    truth: Floats  # x_deg, y_deg and pupil_mm
    references: list[Reference]


def session(seed: int) -> Session:
    eye, checks = seed % 2, layouts.validation_targets(FIELD)
    wide = [Target(x, 0, 570, 0.8, "", "wide") for x in (-25, 25)]
    before: list[Target | float] = [LOOK_AROUND_S, *layouts.calibration_targets(FIELD, 9), *checks]
    acted = subjects.act(seed, [*before, *wide, *checks[::-1]], Condition())
    own, references = (
        [pair[eye] for pair in acted.poses],
        acted.references,
    )
    cut = round(references[-len(checks)].start_s * subjects.FPS)
    renderer, way = subjects.mounted(eye, seed), np.random.default_rng(seed).normal(size=3)
    moved = renderer.slipped(SLIP_MM * way / np.linalg.norm(way))
    seen = subjects.film(renderer, own[:cut]).joined(subjects.film(moved, own[cut:], cut))
    return Session(renderer, seen, np.array(own)[:, :3], references)


def _model_alone(run: Session, told: float | None) -> tuple[float, float]:
    """The mean error at the targets, and how much the pupil's size seems to change with gaze."""
    times_s, intrinsics = run.seen.times_s, subjects.intrinsics_of(run.renderer, told)
    fitted = run.seen.take(times_s < LOOK_AROUND_S).clear().spread_out()
    if not (fit := fit_eyeball(fitted, intrinsics)) or fit.problem:
        return math.nan, math.nan
    stays = [targets.settled(times_s, reference) for reference in run.references[:17]]
    forward = typical_axis(fit.eyeball, run.seen.ellipses[stays[0]])
    degrees = uncalibrated(fit, fitted, forward, 0.0).degrees(run.seen.ellipses)
    true = run.truth[:, :2] - np.median(run.truth[stays[0], :2], axis=0)
    errors = separation_deg(degrees, true)
    sizes = poses(fit.eyeball, run.seen.ellipses)[:, DIAMETER] / run.truth[:, 2]
    sizes = np.array([np.nanmedian(sizes[rows]) for rows in stays])
    error = np.nanmean([np.nanmedian(errors[rows]) for rows in stays[1:15]])
    return float(error), float(100 * (np.nanmax(sizes) - np.nanmin(sizes)) / np.nanmean(sizes))


def figures(run: Session, seed: int) -> dict[str, float]:
    told, times_s = (0.9, 1.1)[seed // 2 % 2], run.seen.times_s
    found = {}
    found["model alone, field of view 10% out, °"], size_change = _model_alone(run, told)
    found["model alone, no field of view, °"], _ = _model_alone(run, None)
    found["range of the pupil's size over ±25°, %"] = size_change
    intrinsics, shown = subjects.intrinsics_of(run.renderer, None), run.references
    during = (times_s >= shown[0].start_s) & (times_s < shown[8].end_s)
    model = targets.calibrate(run.seen.take(during), shown[:9], intrinsics).model
    after = run.seen.take(times_s >= shown[8].end_s)
    degrees = (
        gaze_of(after, intrinsics, model).degrees
        if model
        else np.full((len(after.times_s), 2), np.nan)
    )
    steady, slipped = (
        targets.quality([targets.check(after.times_s, degrees, each) for each in checks])
        for checks in (shown[9:15], shown[18:])
    )
    found["calibrated: accuracy, °"] = steady["accuracy_deg"] or math.nan
    found["calibrated: RMS precision, °"] = steady["precision_deg"] or math.nan
    found["accuracy after a 2 mm slip, °"] = slipped["accuracy_deg"] or math.nan
    return found


def summary(results: list[dict[str, float]]) -> Iterator[list[str]]:
    for name in results[0]:
        values = np.array([result[name] for result in results])
        spread = (f"{f(values):.3f}" for f in (np.nanmean, np.nanmedian, np.nanmax))
        yield [name, *spread, f"{np.isfinite(values).sum()} of {len(values)}"]


def gaze(setup: Setup) -> None:
    seeds = range(subjects.FIRST_SEED, subjects.FIRST_SEED + EYES)
    rows = summary([figures(session(seed), seed) for seed in seeds])
    print_table("Gaze on rendered eyes", ["", "mean", "median", "worst", "eyes"], rows)


def settling(seen: Observations, intrinsics: Intrinsics) -> list[str]:
    modeller, places, first_s = Modeller(intrinsics), [], None
    for rows in np.array_split(np.arange(len(seen.times_s)), int(seen.times_s[-1] * 4) + 1):
        modeller.add(seen.take(rows))
        if modeller.model and not modeller.problem:
            first_s, eye = first_s or seen.times_s[rows[-1]], modeller.model.eyeball
            places.append([*(eye.centre[:2] * eye.focal_px / eye.z), eye.focal_px / eye.z])
    if not (modeller.model and first_s):
        return [f"never: {modeller.problem}", "-", "-", "-"]
    x, y, scale = np.array(places).T
    wander = np.hypot(x - np.median(x), y - np.median(y)) / np.median(scale)
    diameter = np.nanmedian(poses(modeller.model.eyeball, seen.ellipses)[:, DIAMETER])
    scale_change = 100 * np.percentile(abs(scale / np.median(scale) - 1), 90)
    return [
        f"{first_s:.1f}",
        f"{np.percentile(wander, 90):.2f}",
        f"{scale_change:.1f}",
        f"{diameter:.1f}",
    ]


def real_models(setup: Setup) -> None:
    def rows() -> Iterator[list[str]]:
        for name in REAL_CLIPS:
            footage = clips.open_footage(clips.footage_path(setup.data / "eyes" / name))
            frames = clips.load(setup.data, name).frames
            seen = subjects.tracked(frames, footage.fps or subjects.FPS)
            yield [
                name,
                f"{seen.times_s[-1]:.0f}",
                *settling(seen, Intrinsics(*frames[0].shape[::-1])),
            ]

    header = ["", "length, s", "trusted after, s", "wander, mm", "scale, %", "pupil, mm"]
    print_table("The eye model on real clips", header, rows())

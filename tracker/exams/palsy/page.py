"""The palsy report's own parts."""

from collections.abc import Iterator

import numpy as np

from tracker.core.eyes import EYES
from tracker.exams.estimates import Interval
from tracker.exams.palsy.analysis import PalsyResult
from tracker.exams.report import with_its_interval
from tracker.reports import pages

MEASURES = {
    "lag_ms": "Lag behind adduction, ms (healthy: about 0)",
    "peak_velocity_ratio": "Peak velocity ÷ adduction's (about 1)",
    "range_ratio": "Range ÷ adduction's (about 1)",
    "misalignment_deg_per_10_deg": "Inward turn gained per 10° of gaze, ° (about 0)",
}
DYNAMICS = {
    "latency_ms": ("Saccade latency, ms", "172 at age 14, steady to 50, and 264 at 80 [1]"),
    "gain": ("Saccade gain", "about 1, and less for larger steps [1, 2]"),
    "peak_velocity_at_15_deg_s": ("Peak velocity at 15°, °/s", "352, with an SD of 50 [2]"),
    "pursuit_gain": ("Pursuit gain", "0.98 at 10°/s, falling to 0.75 at 60°/s [3]"),
}
SOURCES = (
    "[1] Irving et al. 2006, IOVS 47:2478; 195 people at 120 Hz. [2] Hopf et al. 2018, PMC6143243; "
    "100 people at 220 Hz. [3] Acta Otolaryngol 1980, 90:404; 20 people."
)
NORMAL_PEAKS = np.array([(5, 213, 29), (15, 352, 50), (30, 455, 67)])  # °, °/s and its SD, from [2]


def _abduction(result: PalsyResult) -> Iterator[str]:
    eyes = result.abduction
    rows: list[list[object]] = [
        [label, *(with_its_interval(getattr(eye, name)) for eye in eyes.values())]
        for name, label in MEASURES.items()
        if any(getattr(eye, name) for eye in eyes.values())
    ]
    if result.limits.keys() == eyes.keys():
        limits = [result.limits[side] for side in eyes]
        reaches = (
            pages.number(each.reached_deg, 0)
            + (f" of {each.asked_deg:.0f} asked" if each.asked_deg else "")
            for each in limits
        )
        rows.insert(0, ["Furthest abduction, °", *reaches])
        rows.insert(1, ["Grade, from 0 (full) to -4 (none)", *(each.grade for each in limits)])
    if eyes:
        yield pages.heading("Abduction, with 95% intervals")
        yield pages.table(["", *(f"{side} eye" for side in eyes)], rows)
    if offset := with_its_interval(result.left_camera_late_ms):
        yield pages.paragraph(f"The left camera is late by, in ms: {offset}.", "quiet")


def _main_sequence(result: PalsyResult, share: float) -> str:
    figure, (panel,) = pages.panels(1, 1, 2.6)
    sizes, usual, spread = NORMAL_PEAKS.T
    band = share * (usual - 2 * spread), share * (usual + 2 * spread)
    panel.fill_between(
        sizes, *band, color=pages.GREY, alpha=0.25, lw=0, label="normal, at this rate"
    )
    for side, ways in result.dynamics.items():
        for (way, each), marker in zip(ways.items(), "><", strict=True):
            points = np.reshape(each.main_sequence, (-1, 2)).T
            panel.plot(
                *points,
                marker,
                ms=4,
                color=pages.COLOURS[EYES.index(side)],
                label=f"{side} eye, {way}",
            )
    panel.set(xlabel="size, °", ylabel="peak velocity, °/s", xlim=(0, None), ylim=(0, None))
    figure.legend(frameon=False, loc="outside right upper", fontsize=8)
    return pages.picture(figure, "The main sequence")


def _dynamics(result: PalsyResult, share: float) -> Iterator[str]:
    columns = {
        f"{side} eye, {way}": d for side, own in result.dynamics.items() for way, d in own.items()
    }

    def cell(found: Interval | None) -> str | None:
        if not found:
            return None
        margin = (found.high - found.low) / 2
        return " ± ".join(pages.earned(each, margin) for each in (found.value, margin))

    rows = (
        [label, *(cell(getattr(each, name)) for each in columns.values()), normal]
        for name, (label, normal) in DYNAMICS.items()
    )
    yield pages.heading("Saccades and pursuit")
    yield pages.table(["", *columns, "Published means"], rows)
    yield pages.paragraph(
        f"At {result.quality.rate_hz:.0f} Hz, a large saccade's peak velocity reads about "
        f"{1 - share:.0%} low, and a latency is known to {1000 / result.quality.rate_hz:.0f} ms. "
        f"The screen's own delay is in the latency. {SOURCES}",
        "quiet",
    )
    yield _main_sequence(result, share)


def parts(result: PalsyResult) -> list[str]:
    found, rule = list(_abduction(result)), result.costa
    if result.share_of_peak_velocity:
        found += _dynamics(result, result.share_of_peak_velocity)
    if rule.difference_percent is not None:
        words = (
            "For comparison with Costa (2020): the right eye's mean speed is "
            f"{rule.right_speed:.0f}°/s and the left's {rule.left_speed:.0f}, a difference of "
            f"{rule.difference_percent:.0f}%. That averages both directions and counts noise as "
            f"movement, so most palsies stay under its limit of {rule.threshold_percent:.0f}%, and "
            "some healthy eyes pass it. It is no evidence for or against the finding."
        )
        found.append(pages.paragraph(words, "quiet"))
    return found

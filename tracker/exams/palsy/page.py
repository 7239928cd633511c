"""The palsy report's own parts."""

from tracker.exams.estimates import Interval
from tracker.exams.palsy.analysis import PalsyResult
from tracker.reports import pages

MEASURES = {
    "lag_ms": "Lag behind adduction, ms (healthy: about 0)",
    "peak_velocity_ratio": "Peak velocity ÷ adduction's (about 1)",
    "range_ratio": "Range ÷ adduction's (about 1)",
    "misalignment_deg_per_10_deg": "Inward turn gained per 10° of gaze, ° (about 0)",
}


def _interval(estimate: Interval | None) -> str | None:
    if not estimate:
        return None
    value, low, high = map(pages.cell, (estimate.value, estimate.low, estimate.high))
    return f"{value} ({low} to {high}), n = {estimate.n}"


def parts(result: PalsyResult) -> list[str]:
    found, eyes, rule = [], result.abduction, result.costa
    rows = [
        [label, *(_interval(getattr(eye, name)) for eye in eyes.values())]
        for name, label in MEASURES.items()
        if any(getattr(eye, name) for eye in eyes.values())
    ]
    if rows:
        found.append(pages.heading("Abduction, with 95% intervals"))
        found.append(pages.table(["", *(f"{side} eye" for side in eyes)], rows))
    if offset := _interval(result.left_camera_late_ms):
        found.append(pages.paragraph(f"The left camera is late by, in ms: {offset}.", "quiet"))
    if rule.difference_percent is not None:
        header = ["Right eye, °/s", "Left eye, °/s", "Difference, %", "Threshold, %", "Slower eye"]
        speeds = rule.right_speed, rule.left_speed, rule.difference_percent
        found.append(pages.heading("Costa's mean speeds, which do not decide the finding"))
        found.append(pages.table(header, [[*speeds, rule.threshold_percent, rule.finding]]))
    return found

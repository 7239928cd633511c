"""The palsy and strabismus reports."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tracker.analysis.verdicts import PALSY, STRABISMUS, WORDS, Result
from tracker.core.eyes import EYES
from tracker.reports import pages

if TYPE_CHECKING:
    from tracker.analysis.eye_traces import EyeTraces

MEASURES = {
    "lag_ms": "Lag behind adduction, ms (healthy: about 0)",
    "peak_velocity_ratio": "Peak velocity ÷ adduction's (about 1)",
    "range_ratio": "Range ÷ adduction's (about 1)",
    "misalignment_deg_per_10_deg": "Inward turn gained per 10° of gaze, ° (about 0)",
}
QUALITY = {"seen_percent": "Seen, %", "noise_deg": "Noise, °", "span_deg": "Horizontal span, °"}


def _traces(traces: "EyeTraces") -> str:
    both = len(traces.eyes) == 2
    figure, axes = pages.panels(2, 1, 3.7)
    if traces.target_x is not None:
        pages.draw_trace(axes[0], traces.times_s, traces.target_x, pages.GREY, "target")
    for eye, degrees in traces.eyes.items():
        for panel, values in zip(axes, degrees.T, strict=True):
            pages.draw_trace(panel, traces.times_s, values, pages.COLOURS[eye], f"{EYES[eye]} eye")
    axes[0].set(ylabel="to the right, °")
    axes[1].set(ylabel="upwards, °", xlabel="s")
    axes[1].sharex(axes[0])
    axes[0].legend(ncols=2 + both, frameon=False, loc="lower right", bbox_to_anchor=(1, 1))
    return pages.picture(figure, "Each eye's position over time")


def _interval(estimate: dict[str, float] | None) -> str | None:
    if not estimate:
        return None
    value, low, high = (pages.cell(estimate[key]) for key in ("value", "low", "high"))
    return f"{value} ({low} to {high}), n = {estimate['n']}"


def _opening(result: Result, words: dict[str, str]) -> Iterator[str]:
    yield pages.paragraph(words[result["finding"]], "finding")
    yield pages.paragraph(result["reason"][0].upper() + result["reason"][1:] + ".")
    yield from map(pages.paragraph, result["notes"])
    yield pages.paragraph(pages.NO_DIAGNOSIS, "caution")


def _subtitle(result: Result) -> str:
    return f"{result['input']} · subject {result['subject'] or 'unnamed'}"


def _closing(result: Result, traces: list["EyeTraces"]) -> Iterator[str]:
    quality = result["quality"]
    yield pages.heading("Traces")
    yield from map(_traces, traces)
    yield pages.heading("Data quality")
    yield pages.paragraph(
        f"From {quality['from_s']:.1f} to {quality['to_s']:.1f} s, at {quality['rate_hz']:.0f} Hz."
    )
    rows = (
        [f"{side} eye", *(eye[name] for name in QUALITY)] for side, eye in quality["eyes"].items()
    )
    yield pages.table(["", *QUALITY.values()], rows)


def palsy_page(result: Result, traces: list["EyeTraces"]) -> str:
    parts, eyes, rule = list(_opening(result, WORDS[PALSY])), result["abduction"], result["costa"]
    if eyes:
        rows = (
            [label, *(_interval(eye[name]) for eye in eyes.values())]
            for name, label in MEASURES.items()
            if all(name in eye for eye in eyes.values())
        )
        parts.append(pages.heading("Abduction, with 95% intervals"))
        parts.append(pages.table(["", *(f"{side} eye" for side in eyes)], rows))
    if rule["difference_percent"] is not None:
        header = ["Right eye, °/s", "Left eye, °/s", "Difference, %", "Threshold, %", "Slower eye"]
        names = "right_speed", "left_speed", "difference_percent", "threshold_percent", "finding"
        parts.append(pages.heading("Costa's mean speeds, which do not decide the finding"))
        parts.append(pages.table(header, [[rule[name] for name in names]]))
    return pages.page(
        "Sixth nerve examination", _subtitle(result), *parts, *_closing(result, traces)
    )


def strabismus_page(result: Result, traces: list["EyeTraces"]) -> str:
    parts = list(_opening(result, WORDS[STRABISMUS]))
    if latent := result["latent"]:
        sizes = (
            f"{latent['horizontal_pd']:+.1f} PD horizontal, {latent['vertical_pd']:+.1f} vertical"
        )
        parts.insert(2, pages.paragraph(f"Latent deviation: {latent['finding']} ({sizes})."))
    if result["positions"]:
        header = ["Gaze", "Open: horizontal", "vertical", "Under cover: horizontal", "vertical"]
        rows = (
            [
                name,
                *(
                    part and part[key]
                    for part in each.values()
                    for key in ("horizontal_pd", "vertical_pd")
                ),
            ]
            for name, each in result["positions"].items()
        )
        parts.append(pages.heading("Deviation in prism dioptres"))
        parts.append(pages.table(header, rows))
        parts.append(pages.paragraph("Positive is inwards, or the right eye higher.", "quiet"))
    return pages.page("Eye alignment", _subtitle(result), *parts, *_closing(result, traces))


def photo_page(result: Result, jpeg: bytes) -> str:
    lit = result if result["method"] == "reflections" else {}
    methods = {
        "Corneal reflections (Hirschberg)": lit,
        "Irises against corners": result["by_corners"],
    }
    rows = (
        [name, *map(each.get, ("horizontal_pd", "vertical_pd"))] for name, each in methods.items()
    )
    offsets = [[f"{side} eye", eye["simoes_pd"]] for side, eye in result["eyes"].items()]
    return pages.page(
        "Eye alignment",
        _subtitle(result),
        *_opening(result, WORDS[STRABISMUS]),
        pages.image(jpeg, "jpeg", "Both eyes, with the measured points"),
        pages.paragraph(
            f"Green: the irises, {result['quality']['iris_px']:.0f} px wide. Blue: the corners. "
            f"Red: a reflection. The subject's {next(iter(result['eyes']))} eye is on the left.",
            "quiet",
        ),
        pages.heading("Deviation from the usual, in prism dioptres"),
        pages.table(["", "Horizontal", "Vertical"], rows),
        pages.paragraph("Positive is inwards, or the right eye higher.", "quiet"),
        pages.heading("Simões's offsets, which do not decide the finding"),
        pages.table(
            ["", "Iris inwards of the middle of its corners, PD (usually about -9)"], offsets
        ),
    )

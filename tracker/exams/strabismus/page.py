"""The strabismus report's own parts."""

from typing import TYPE_CHECKING

from tracker.exams.strabismus.results import Deviation
from tracker.reports import pages

if TYPE_CHECKING:
    from tracker.exams.strabismus.analysis import StrabismusResult
    from tracker.exams.strabismus.hirschberg import PhotoResult

SIGNS = "Positive is inwards, or the right eye higher."


def _cells(deviation: Deviation | None) -> list[float | None]:
    return [deviation.horizontal_pd, deviation.vertical_pd] if deviation else [None, None]


def parts(result: "StrabismusResult") -> list[str]:
    if hasattr(result, "by_corners"):
        return _of_a_photo(result)  # type: ignore[arg-type]
    found = []
    if latent := result.latent:
        sizes = f"{latent.horizontal_pd:+.1f} PD horizontal, {latent.vertical_pd:+.1f} vertical"
        found.append(pages.paragraph(f"Latent deviation: {latent.finding} ({sizes})."))
    if result.positions:
        header = ["Gaze", "Open: horizontal", "vertical", "Under cover: horizontal", "vertical"]
        rows = (
            [name, *_cells(each.manifest), *_cells(each.covered)]
            for name, each in result.positions.items()
        )
        found += [pages.heading("Deviation in prism dioptres"), pages.table(header, rows)]
        found.append(pages.paragraph(SIGNS, "quiet"))
    return found


def _of_a_photo(result: "PhotoResult") -> list[str]:
    lit = Deviation(result.horizontal_pd, result.vertical_pd)
    rows = [
        [
            "Corneal reflections (Hirschberg)",
            *_cells(lit if result.method == "reflections" else None),
        ],
        ["Irises against corners", *_cells(result.by_corners)],
    ]
    offsets = [[f"{side} eye", eye.simoes_pd] for side, eye in result.eyes.items()]
    return [
        pages.paragraph(
            f"Green: the irises, {result.quality.iris_px:.0f} px wide. Blue: the corners. "
            f"Red: a reflection. The subject's {next(iter(result.eyes))} eye is on the left.",
            "quiet",
        ),
        pages.heading("Deviation from the usual, in prism dioptres"),
        pages.table(["", "Horizontal", "Vertical"], rows),
        pages.paragraph(SIGNS, "quiet"),
        pages.heading("Simões's offsets, which do not decide the finding"),
        pages.table(
            ["", "Iris inwards of the middle of its corners, PD (usually about -9)"], offsets
        ),
    ]

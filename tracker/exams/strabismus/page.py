"""The strabismus report's own parts."""

from typing import TYPE_CHECKING

from tracker.exams.strabismus import hess
from tracker.exams.strabismus.results import Deviation
from tracker.reports import pages

if TYPE_CHECKING:
    from tracker.exams.strabismus.analysis import StrabismusResult
    from tracker.exams.strabismus.hirschberg import PhotoResult

SIGNS = "Positive is inwards, or the right eye higher."
SECONDARY = "A palsy's deviation is larger with the weak eye fixing; a childhood squint's is not."


def _cells(deviation: Deviation | None) -> list[str]:
    sizes = [deviation.horizontal_pd, deviation.vertical_pd] if deviation else [None, None]
    return [pages.number(each, 0) for each in sizes]


def parts(result: "StrabismusResult") -> list[str]:
    if hasattr(result, "by_corners"):
        return _of_a_photo(result)  # type: ignore[arg-type]
    if not result.positions:
        return []
    header = ["Gaze", "Both eyes open", "Right eye fixing", "Left eye fixing"]
    rows = (
        [name, *(d and " / ".join(_cells(d)) for d in (p.manifest, p.right_fixing, p.left_fixing))]
        for name, p in result.positions.items()
    )
    found = [
        pages.heading("Deviation in prism dioptres: horizontal / vertical"),
        pages.table(header, rows),
        pages.paragraph(f"{SIGNS} {SECONDARY}", "quiet"),
    ]
    return found + (
        hess.chart(result.positions, result.deviating_eye) if len(result.positions) > 2 else []
    )


def _of_a_photo(result: "PhotoResult") -> list[str]:
    lit = Deviation(result.horizontal_pd, result.vertical_pd)
    rows = [
        [
            "Corneal reflections (Hirschberg)",
            *_cells(lit if result.method == "reflections" else None),
        ],
        ["Irises against corners", *_cells(result.by_corners)],
    ]
    offsets = [[f"{side} eye", pages.number(eye.simoes_pd, 0)] for side, eye in result.eyes.items()]
    return [
        pages.paragraph(
            f"Green: the irises, {result.quality.iris_px:.0f} px wide. Blue: the corners. "
            "Red: a reflection. If the eyes' names are the wrong way round, the picture is "
            "mirrored; examine it again as such.",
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

"""Markers and a checkerboard to print, at their true size."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from firmware_config.scene import LOOKED_AT_ID
from tracker.core.arrays import Bytes
from tracker.scene.markers import CELLS, bits

PAGE_MM, USABLE_MM = (210.0, 297.0), (190.0, 255.0)  # A4; and what fits on US Letter too
BOARD_SQUARES, SQUARE_MM = (10, 7), 24.0


def _page(title: str) -> Figure:
    figure = Figure(np.divide(PAGE_MM, 25.4).tolist())
    figure.text(0.5, 0.94, f"{title} Print at 100%.", ha="center", size=9)
    return figure


def _draw(
    figure: Figure, cells: Bytes, left_mm: float, top_mm: float, cell_mm: float, label: str
) -> None:
    height, width = np.multiply(cells.shape, cell_mm)
    box = np.divide([(left_mm, PAGE_MM[1] - top_mm - height), (width, height)], PAGE_MM)
    axes = figure.add_axes(tuple(box.ravel()))
    axes.imshow(cells, "gray", interpolation="none")
    axes.set_axis_off()
    axes.text(
        0.5, -1.3 / len(cells), label, transform=axes.transAxes, ha="center", va="top", size=7
    )


def _pages(ids: range, side_mm: float) -> Iterator[Figure]:
    pitch_mm, cell_mm = 1.35 * side_mm + 3, side_mm / CELLS
    columns, rows = (max(int(room // pitch_mm), 1) for room in USABLE_MM)
    for start in range(0, len(ids), columns * rows):
        page = _page(f"Markers, {side_mm:g} mm wide. Leave a white border around each.")
        for place, id_ in enumerate(ids[start : start + columns * rows]):
            row, column = divmod(place, columns)
            left_mm = (PAGE_MM[0] - columns * pitch_mm + pitch_mm - side_mm) / 2 + column * pitch_mm
            _draw(page, bits(id_), left_mm, 32 + row * pitch_mm, cell_mm, str(id_))
        yield page
    page = _page(f"To look at, for: gazed calibrate --marker {side_mm:g}.")
    _draw(page, bits(LOOKED_AT_ID), (PAGE_MM[0] - side_mm) / 2, 70, cell_mm, "")
    page.axes[0].plot(*[(CELLS - 1) / 2] * 2, "o", color="red", markersize=cell_mm)
    yield page
    page = _page("Stick this to something flat, for: gazed scene lens.")
    board = (255 * (np.indices(BOARD_SQUARES).sum(axis=0) % 2)).astype(np.uint8)
    _draw(page, board, (PAGE_MM[0] - SQUARE_MM * BOARD_SQUARES[1]) / 2, 30, SQUARE_MM, "")
    yield page


def write_sheets(path: Path, ids: range, side_mm: float) -> None:
    with PdfPages(path) as pdf:
        for page in _pages(ids, side_mm):
            pdf.savefig(page)

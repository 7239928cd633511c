"""The ellipses of `gazed track` or of `pupil_positions.csv`, as material for our eye model."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from firmware_config.rig import Camera, Rig
from tracker.core.arrays import Floats
from tracker.core.clock import SECOND
from tracker.core.errors import InputError
from tracker.core.frames import Frame, unfilmed
from tracker.core.pupil import LEAST_CONFIDENCE, NO_PUPIL, Pupil
from tracker.processing.material import Material, Tracked
from tracker.processing.pupil_files import ROLLS_DEG
from tracker.processing.videos import START_NS
from tracker.stream.schemas import quarter_turned
from tracker.traces.tables import Header, Table

OURS = ("time_s", "x", "y", "major", "minor", "angle_deg", "confidence")
PUPILS = (
    *("pupil_timestamp", "ellipse_center_x", "ellipse_center_y"),
    *("ellipse_axis_b", "ellipse_axis_a", "ellipse_angle", "confidence"),
)
TIME, X, Y, MAJOR, MINOR, ANGLE, CONFIDENCE = range(7)


def _rows(path: Path, header: Header) -> tuple[Floats, Floats, Floats, bool]:
    """Their ellipses, eyes and pictures' sizes; and whether Pupil's headset made them."""
    more = ("eye", "eye_id", "method", "norm_pos_x", "norm_pos_y")
    (table := Table(path, header, (*OURS, *PUPILS, *more))).refuse_short()
    if PUPILS[0] not in table:
        rows = table.stacked(*OURS)
        left = (table.text("eye") == "left").to_numpy() if "eye" in table else np.zeros(len(table))
        return rows, left.astype(float), np.nan * rows[:, :2], False
    rows, eyes = table.stacked(*PUPILS), table.numbers("eye_id")
    rows[:, ANGLE] = quarter_turned(rows[:, ANGLE])
    if ours := OURS[TIME] in table:
        rows[:, TIME] = table.numbers(OURS[TIME])
    if "method" in table and (flat := table.text("method").str.starts_with("2d").to_numpy()).any():
        eyes[~flat] = np.nan
    with np.errstate(all="ignore"):
        sizes = rows[:, [X, Y]] / (table.stacked(*more[-2:]) * (1, -1) + (0, 1))
    return rows, eyes, sizes, not ours


def material_of_table(path: Path, header: Header) -> Material:
    rows, eyes, sizes, by_pupil = _rows(path, header)
    valid = (
        (rows[:, CONFIDENCE] >= LEAST_CONFIDENCE)
        & (rows[:, MINOR] > 0)
        & np.isfinite(rows).all(axis=1)
    )
    if not valid.any():
        raise InputError(
            f"{path} holds no pupil with a time; track it with --fps, or check the video"
        )
    pictures = {}
    for eye in {0, 1} & set(eyes[valid].tolist()):
        own = valid & (eyes == eye)
        size = np.median(sizes[own], axis=0)
        # With no word of the picture, the eye is taken to be in its middle.
        size = size if np.isfinite(size).all() else 2 * np.median(rows[own][:, [X, Y]], axis=0)
        pictures[int(eye)] = unfilmed(*size.clip(32, 10**4).round().astype(int))

    def each() -> Iterator[Tracked]:
        counts, lasts_s, zero_s = [0, 0], [-np.inf] * 2, np.nanmin(rows[:, TIME])
        for row in np.argsort(rows[:, TIME], kind="stable"):
            time_s, *shape = rows[row].tolist()
            if eyes[row] in pictures and time_s > lasts_s[eye := int(eyes[row])]:
                pupil = Pupil(True, *shape) if valid[row] else NO_PUPIL
                capture_ns = START_NS + round((time_s - zero_s) * SECOND)
                yield Tracked(
                    eye, Frame(pictures[eye], counts[eye], capture_ns, pupil=pupil), time_s
                )
                counts[eye], lasts_s[eye] = counts[eye] + 1, time_s

    cameras = (
        Camera(eye, str(path), roll_deg=ROLLS_DEG[eye] * by_pupil) for eye in sorted(pictures)
    )
    return Material(Rig(tuple(cameras)), each(), len(rows))

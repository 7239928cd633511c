"""The files in a Pupil Core recording's folder."""

import contextlib
import csv
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgpack
import numpy as np

from calibration.lens import Lens
from tracker.core.pupil import LEAST_CONFIDENCE, NO_PUPIL, Pupil
from tracker.stream.messages import Message
from tracker.stream.schemas import LONGEST_SUBJECT, quarter_turned

log = logging.getLogger(__name__)

ROLLS_DEG = (180.0, 0.0)  # its headset films the right eye upside down
LARGEST_MESSAGE_BYTES = 2**28  # a calibration holds all of its pupils
MALFORMED = (
    KeyError,
    TypeError,
    ValueError,
    AttributeError,
    IndexError,
    ArithmeticError,
    msgpack.UnpackException,
)


def messages(path: Path, prefix: str = "") -> Iterator[Message]:
    """Those of a .pldata file, if there is one, as far as it is whole."""
    if not path.is_file():
        return
    with path.open("rb") as file:
        try:
            for topic, payload in msgpack.Unpacker(file, max_buffer_size=LARGEST_MESSAGE_BYTES):
                if topic.startswith(prefix):
                    yield {**msgpack.unpackb(payload, strict_map_key=False), "topic": topic}
        except MALFORMED:
            log.warning("%s is damaged; only its start is read", path)


class StoredPupil(NamedTuple):
    eye: int
    timestamp: float
    pupil: Pupil
    size: tuple[int, int] | None  # of the picture


def stored_pupil(datum: Message) -> StoredPupil | None:
    """None for pye3d's, which only repeats the 2D detector's."""
    with contextlib.suppress(*MALFORMED):
        if datum.get("topic", "").endswith(".3d") or datum["id"] not in (0, 1):
            return None
        eye, timestamp, ellipse = int(datum["id"]), float(datum["timestamp"]), datum["ellipse"]
        (x, y), (minor, major), (across, up) = ellipse["center"], ellipse["axes"], datum["norm_pos"]
        if not (datum["confidence"] >= LEAST_CONFIDENCE and 0 < minor <= major and x > 0 < y):
            return StoredPupil(eye, timestamp, NO_PUPIL, None)
        angle_deg, confidence = quarter_turned(ellipse["angle"]), float(datum["confidence"])
        pupil = Pupil(True, x, y, major, minor, angle_deg, confidence)
        return StoredPupil(eye, timestamp, pupil, (round(x / across), round(y / (1 - up))))
    return None


def lenses(path: Path) -> dict[tuple[int, int], Lens]:
    """Those of an .intrinsics file, by the picture's size."""
    found = {}
    with contextlib.suppress(OSError, *MALFORMED):
        for name, told in msgpack.unpackb(path.read_bytes()).items():
            if size := re.fullmatch(r"\((\d+), (\d+)\)", name):
                matrix = np.array(told["camera_matrix"], float).reshape(3, 3)
                distortion, key = (
                    np.ravel(told["dist_coefs"]).astype(float),
                    (int(size[1]), int(size[2])),
                )
                found[key] = Lens(key, matrix, distortion, told["cam_type"] == "fisheye")
    return found


def subject(folder: Path) -> str:
    """The name that was typed into Pupil Capture's recorder, if any."""
    with (
        contextlib.suppress(OSError, csv.Error),
        (folder / "user_info.csv").open(errors="replace") as file,
    ):
        for key, *values in filter(None, csv.reader(file)):
            if key == "name" and values:
                return values[0].strip()[:LONGEST_SUBJECT]
    return ""

"""Pictures of what was measured."""

import cv2
import numpy as np

from tracker.core.arrays import Bytes, Floats
from tracker.faces.eyes import Face
from tracker.faces.limbus import ASPECT
from tracker.faces.patches import Patch

GREEN, BLUE, RED = (90, 230, 90), (80, 190, 255), (255, 70, 70)
CAPTION_PX = 56
STRIP_PX, FINE = 1400, 4  # OpenCV draws between pixels in fixed point, with this many bits


def _dot(picture: Bytes, at: Floats, radius: float, colour: tuple[int, ...], pen: int) -> None:
    centre = np.rint(at * 2**FINE).astype(int).tolist()
    cv2.circle(picture, centre, round(radius * 2**FINE), colour, pen, cv2.LINE_AA, FINE)


def _mark(picture: Bytes, centre: Floats, radius: float, corners: Floats) -> None:
    pen = max(round(radius / 30), 1)
    cv2.ellipse(
        picture, (centre.tolist(), (2 * radius, 2 * radius * ASPECT), 0), GREEN, pen, cv2.LINE_AA
    )
    _dot(picture, centre, pen, GREEN, -1)
    for corner in corners:
        _dot(picture, corner, 2 * pen, BLUE, -1)


def overlaid(image: Bytes, face: Face | None) -> Bytes:
    """A whole frame, in OpenCV's order of colours."""
    picture = image.copy()
    for eye, corners in zip(*face, strict=True) if face else ():
        if eye.visible:
            _mark(picture, eye.limbus.centre, eye.limbus.radius, corners)
    return cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)


def eyes_strip(image: Bytes, face: Face, spots: Floats | None) -> Bytes:
    """Only the strip with the eyes, so that a report shows no more of a person than it must."""
    patch = Patch(face.corners.mean(axis=(0, 1)), 1.8 * face.between)
    picture = patch.cut(image, STRIP_PX)
    for eye, corners in zip(*face, strict=True):
        radius = eye.limbus.radius * STRIP_PX / patch.side
        _mark(
            picture,
            patch.located(eye.limbus.centre, STRIP_PX),
            radius,
            patch.located(corners, STRIP_PX),
        )
    for spot in () if spots is None else spots:
        _dot(picture, patch.located(spot, STRIP_PX), 13, RED, 2)
    return picture[round(0.38 * STRIP_PX) : round(0.61 * STRIP_PX)].copy()


def named_eyes_jpeg(strip: Bytes, sides: list[str], found_in: str | None) -> bytes:
    """Each eye's name under it, from the picture's left, and a box round the one that is named."""
    picture = cv2.copyMakeBorder(strip, 0, CAPTION_PX, 0, 0, cv2.BORDER_CONSTANT, value=(255,) * 3)
    for half, side in enumerate(sides):
        named = found_in in (side, "both")
        left, colour = half * STRIP_PX // 2, RED if named else (30, 30, 30)
        words = f"the subject's {side.upper()} eye" + ": the one named" * named
        cv2.putText(
            picture,
            words,
            (left + 20, len(picture) - 18),
            cv2.FONT_HERSHEY_SIMPLEX,
            0.9,
            colour,
            2,
            cv2.LINE_AA,
        )
        if named:
            cv2.rectangle(
                picture, (left + 3, 3), (left + STRIP_PX // 2 - 3, len(picture) - 3), RED, 6
            )
    return cv2.imencode(".jpg", picture[..., ::-1])[1].tobytes()

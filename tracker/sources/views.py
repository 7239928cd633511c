"""One eye's part of a picture, the right way up."""

import cv2
import numpy as np

from firmware_config.rig import View
from tracker.core.arrays import Bytes
from tracker.core.errors import InputError

TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


def apply_view(image: Bytes, view: View, name: str) -> Bytes:
    """Halve, crop, rotate and mirror, in that order. With nothing to do, it is `image` itself."""
    if view.half:
        middle = image.shape[1] // 2
        image = image[:, :middle] if view.half == "left" else image[:, middle:]
    if view.crop:
        left, top, width, height = view.crop
        if left + width > image.shape[1] or top + height > image.shape[0]:
            raise InputError(
                f"{name}: the crop {list(view.crop)} does not fit in its "
                f"{image.shape[1]}x{image.shape[0]} picture; give left, top, width and height"
            )
        image = image[top : top + height, left : left + width]
    if view.rotate:
        image = cv2.rotate(image, TURNS[view.rotate])
    return cv2.flip(image, 1) if view.mirror else np.ascontiguousarray(image)

"""Pictures of what the detector found."""

import cv2

from tracker.core.arrays import Bytes
from tracker.core.pupil import Pupil

GREEN, ORANGE, RED = (90, 230, 90), (0, 170, 255), (90, 90, 255)


def annotated(image: Bytes, pupil: Pupil, caption: str) -> Bytes:
    picture = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
    if pupil.valid:
        box = ((pupil.x, pupil.y), (pupil.major, pupil.minor), pupil.angle_deg)
        cv2.ellipse(picture, box, GREEN, 1, cv2.LINE_AA)
        cv2.drawMarker(picture, (round(pupil.x), round(pupil.y)), GREEN, cv2.MARKER_CROSS, 5)
        for x, y in pupil.glints:
            cv2.circle(picture, (round(x), round(y)), 4, ORANGE, 1, cv2.LINE_AA)
    verdict, colour = (f"{pupil.confidence:.2f}", GREEN) if pupil.valid else ("no pupil", RED)
    text = f"{caption}  {verdict}"
    cv2.putText(picture, text, (4, 14), cv2.FONT_HERSHEY_SIMPLEX, 0.45, colour, 1, cv2.LINE_AA)
    return picture

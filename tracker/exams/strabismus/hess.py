"""A Hess chart: where each eye points while the other holds the nine targets."""

import numpy as np

from tracker.core.arrays import Floats
from tracker.core.eyes import EYES, LEFT, RIGHT
from tracker.exams.strabismus import RING
from tracker.exams.strabismus.results import Deviation, Position
from tracker.reports import pages

LINES = [(*RING, RING[0]), ("left", "centre", "right"), ("top", "centre", "bottom")]


def _place(position: Position | None, angle: Deviation | None, eye: int) -> Floats:
    if not (position and position.gaze_deg and angle):
        return np.full(2, np.nan)
    apart = np.array([angle.horizontal_pd, -(angle.vertical_pd or 0)], float)  # left less right
    return position.gaze_deg + np.degrees(np.arctan(apart / 100)) * (1 if eye == LEFT else -1)


def chart(positions: dict[str, Position], deviating_eye: str | None) -> list[str]:
    """With no covered eye in view, there is only the deviating one's field with both open."""
    covered = any(each.covered for each in positions.values())
    figure, panels = pages.panels(1, 2, 3.3)
    for panel, eye in zip(panels, (LEFT, RIGHT), strict=True):
        how = f"{EYES[1 - eye]} eye fixing" if covered else "both eyes open"
        shown = covered or deviating_eye != EYES[1 - eye]
        field = ("left_fixing", "right_fixing")[eye] if covered else "manifest"
        for names in LINES:
            own = [positions.get(name) for name in names]
            targets = [_place(each, Deviation(0, 0), eye) for each in own]
            places = (
                [_place(each, getattr(each, field, None), eye) for each in own]
                if shown
                else targets
            )
            panel.plot(*np.transpose(targets), "o--", color=pages.GREY, ms=3, lw=0.8)
            panel.plot(*np.transpose(places), "o-", color=pages.COLOURS[eye], ms=4)
        panel.set(
            title=f"{EYES[eye].capitalize()} eye, {how}",
            xlabel="to the subject's right, °",
            aspect=1,
        )
    extents = np.array([(*panel.get_xlim(), *panel.get_ylim()) for panel in panels])
    across, up = abs(extents[:, :2]).max(), abs(extents[:, 2:]).max()
    for panel in panels:
        panel.set(xlim=(-across, across), ylim=(-up, up))
    words = "Grey: the targets. The smaller field is the weaker eye's; equal fields are comitant."
    if not covered:
        words = "Grey: the targets. No covered eye was seen, so this is the manifest deviation."
    return [
        pages.heading("Hess chart"),
        pages.picture(figure, "Hess chart"),
        pages.paragraph(words, "quiet"),
    ]

"""Where targets appear: in an experiment's own window, or as cues to speak."""

import logging
import sys
import time
from collections.abc import Callable

from tracker.core.eyes import EYES
from tracker.core.targets import PEN, Target
from tracker.procedures.layouts import GRID
from tracker.procedures.session import Session

log = logging.getLogger(__name__)

READING_S = 1.0


def closing_words(target: Target | None) -> str:
    if not target or not target.closed or target.covered is None:
        return ""
    return f"Close only your {EYES[target.covered].upper()} eye."


def cue_for(target: Target) -> str:
    """What to tell whoever stands in for a screen. A name alone may say nothing of its place."""
    name = target.name.removeprefix(PEN)
    if name in GRID or target.to_x_deg is not None or not (target.x_deg or target.y_deg):
        return closing_words(target) or name
    across, up = ("left", "right")[target.x_deg > 0], ("down", "up")[target.y_deg > 0]
    return f"{name}: {abs(target.x_deg):.0f}° {across}, {abs(target.y_deg):.0f}° {up}"


class Spoken:
    """Cues on the terminal, for an examiner who moves a pen or points at marks on a wall."""

    pen = False  # whether it is surely a pen, even where a screen is known

    def show(self, target: Target | None) -> None:
        if target:
            log.info("%s", closing_words(target) or f"look: {cue_for(target)}")

    def ask(self, instruction: str) -> None:
        if sys.stdin.isatty():
            log.info("%s Then press Enter.", instruction)
            sys.stdin.readline()
        else:
            log.info("%s", instruction)
            time.sleep(READING_S)


Draw = Callable[[tuple[float, float] | None, str], object]


class Drawn:
    def __init__(self, session: Session, draw: Draw) -> None:
        self._screen, self._draw = session.needs_screen(), draw

    def show(self, target: Target | None) -> None:
        self._draw(target and self._screen.place(target.x_deg, target.y_deg), "")

    def ask(self, instruction: str) -> None:
        self._draw(None, instruction)

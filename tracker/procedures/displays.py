"""Where targets appear: in an experiment's own window, or as cues to speak."""

import logging
import sys
import time
from collections.abc import Callable

from tracker.core.eyes import EYES
from tracker.core.targets import Target
from tracker.procedures.session import Session

log = logging.getLogger(__name__)

READING_S = 1.0


def closing_words(target: Target | None) -> str:
    if not target or not target.closed or target.covered is None:
        return ""
    return f"Close only your {EYES[target.covered].upper()} eye."


class Spoken:
    """Cues on the terminal, for an examiner who moves a pen or points at marks on a wall."""

    def show(self, target: Target | None) -> None:
        if target:
            log.info("%s", closing_words(target) or f"look: {target.name}")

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

"""A target page in any browser, as a procedure's display."""

import contextlib
import logging
import math
import queue
import secrets
import time
from collections.abc import Iterator

import numpy as np

from tracker.core.errors import GazedError
from tracker.core.targets import Target
from tracker.procedures.displays import READING_S, closing_words
from tracker.procedures.session import CancelledError, Display, Session
from tracker.stream.messages import Message, notification

log = logging.getLogger(__name__)

OPEN_PAGE_S, NEW_PAGE_S, FULL_SCREEN_S, DRAWING_S = 0.4, 8.0, 120.0, 3.0
LOOK_S = 0.2
STRIPE_PERIOD_DEG = 10.0
TARGET_DEG, GLIDE_POINTS = 0.8, 21


class Page:
    """A target page in any browser, reached through the stream."""

    def __init__(self, session: Session, page: str) -> None:
        self._session, self._page, self._screen = session, page, session.needs_screen()

    def show(self, target: Target | None) -> float | None:
        if not target:
            return self._cue(DRAWING_S, text="")
        steps = np.linspace(0, target.seconds, 1 if target.to_x_deg is None else GLIDE_POINTS)
        path = [self._screen.place(target.x_after(at), target.y_deg) for at in steps.tolist()]
        size = self._screen.place(TARGET_DEG, 0)[0] - 0.5
        stripes = target.stripes_deg_s and {
            "period": self._screen.place(STRIPE_PERIOD_DEG, 0)[0] - 0.5,
            "hz": target.stripes_deg_s / STRIPE_PERIOD_DEG,
        }
        drawn = {"path": path, "size": size, "brightness": target.brightness, "stripes": stripes}
        return self._cue(DRAWING_S, seconds=target.seconds, text=closing_words(target), **drawn)

    def ask(self, instruction: str) -> None:
        with self._session.waiting(instruction):
            self._cue(math.inf, text=instruction, wait=True)

    def clear(self) -> None:
        with contextlib.suppress(GazedError):
            self._session.client.publish(notification("display.show", page=self._page, text=""))

    def _cue(self, patience_s: float, **fields: object) -> float | None:
        cue, session = secrets.token_hex(4), self._session
        about = {"page": self._page, "cue": cue, "framed": session.framed}
        session.client.publish(notification("display.show", **about, **fields))
        for note in _notes(session, patience_s):
            if session.go_on and session.go_on.is_set():
                return None
            if note.get("page") == self._page and note.get("ready") is False:
                raise CancelledError("the target page was closed, or left full screen")
            if (
                note.get("cue") == cue
                and "timestamp" in note
                and note["subject"] == "display.shown"
            ):
                return note["timestamp"]
        raise GazedError("the target page has stopped answering; keep it in front")


def _notes(session: Session, seconds: float) -> Iterator[Message]:
    """What the pages say. An empty note comes whenever they are quiet."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        session.pause(0)
        try:
            yield session.notes.get(timeout=LOOK_S)
        except queue.Empty:
            yield {}


def _find_page(session: Session, seconds: float, ready: bool) -> str | None:
    wanted = notification("display.wanted")
    session.client.publish(wanted)
    for note in _notes(session, seconds):
        if not note:
            session.client.publish(wanted)
        elif note.get("ready") or (not ready and "ready" in note and not note.get("closed")):
            return str(note.get("page"))
    return None


@contextlib.contextmanager
def target_page(session: Session, may_open: bool = True) -> Iterator[Display]:
    """A page that is open already, such as the console's, or else a new one."""
    session.needs_screen()
    with contextlib.ExitStack() as stack:
        if not _find_page(session, OPEN_PAGE_S, ready=False):
            if may_open:
                from starlette.applications import Starlette

                from tracker.web.display import bridge, web

                app = Starlette(routes=bridge.routes(session.connect))
                address = stack.enter_context(web.serving(app)) + bridge.PATH
                log.info("opening %s", address)
                web.open_in_browser(address)
            if not _find_page(session, NEW_PAGE_S, ready=False):
                raise GazedError(
                    "no display took the targets; run this on a desktop with a browser, open the "
                    "target window of `gazed console` first, or use --display terminal"
                )
        session.waiting_for = (
            "Move the target window to the subject's screen, and press Space in it."
        )
        page, session.waiting_for = _find_page(session, FULL_SCREEN_S, ready=True), None
        if not page:
            raise GazedError("the target page was never made full screen; press Space in it")
        session.pause(READING_S)
        while not session.notes.empty():  # from before it was ready
            session.notes.get()
        stack.callback((shown := Page(session, page)).clear)
        yield shown

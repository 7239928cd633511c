"""The palsy and strabismus examinations, live."""

from collections.abc import Sequence

from tracker.analysis.examinations import PURPOSES
from tracker.analysis.eye_traces import EyeTraces
from tracker.analysis.headset import from_recording
from tracker.analysis.verdicts import STRABISMUS
from tracker.procedures import layouts
from tracker.procedures.session import Display, Session, Step


def examine(kind: str, session: Session, display: Display, repeats: int = 5) -> EyeTraces:
    """On the screen if there is one, and otherwise with a pen."""
    field = layouts.field_of(session.screen) if session.screen else layouts.ARMS_LENGTH
    script: Sequence[Step] = layouts.palsy_script(field, repeats)
    if kind == STRABISMUS:
        # A pen cannot be held in the same place three times over, except straight ahead.
        script = layouts.strabismus_script(field, layouts.POSITIONS if session.screen else ())
    recording = session.perform(display, script if session.screen else layouts.with_a_pen(script))
    return from_recording(recording, PURPOSES[kind])

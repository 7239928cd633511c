"""An examination with the subject there. It is recorded, and then analysed as that file."""

from pathlib import Path

from firmware_config.rig import is_simulator
from tracker.core.outputs import file_stem, refuse_unwritable, unused_name
from tracker.exams.registry import Examination
from tracker.procedures import layouts
from tracker.procedures.displays import Spoken
from tracker.procedures.session import Display, Session
from tracker.recording.layout import SUFFIX
from tracker.recording.recorder import recording_to


def recording_path(exam: Examination, session: Session, folder: Path) -> Path:
    """Call it first, so that a bad folder is found before the subject's time is spent."""
    refuse_unwritable(folder)
    stem = f"{exam.name}-{file_stem(session.status['subject']) or 'unnamed'}"
    return unused_name(folder, stem, SUFFIX, ".html", ".json")


def perform(
    exam: Examination, session: Session, display: Display, repeats: int, path: Path
) -> None:
    """On the screen if there is one, and otherwise with a pen."""
    # A simulated subject sees a flash that is only spoken of. A real one needs a torch.
    real = not all(is_simulator(eye["source"]) for eye in session.status["eyes"])
    by_hand = isinstance(display, Spoken) and (real if exam.draws else display.pen)
    screen = None if by_hand else session.screen
    field = layouts.field_of(screen) if screen else layouts.ARMS_LENGTH
    script = exam.script(field, repeats)
    with recording_to(session.connect, path):
        session.show(display, layouts.with_a_pen(script) if field.by_hand else script)

"""One recording to one format, overwriting nothing."""

import collections
import contextlib
from collections.abc import Iterable
from pathlib import Path

from tracker.core.errors import InputError
from tracker.core.outputs import atomic_write, refuse_existing
from tracker.exports.bids import BidsExport
from tracker.exports.pupil_csv import CsvExport
from tracker.recording.tables import Recording
from tracker.stream.messages import Message


def export(pieces: Iterable[Recording], form: str, folder: Path, name: str) -> Message:
    """Write into `folder`, and return a summary. `name` becomes the BIDS task."""
    samples, annotations, missed = 0, 0, collections.Counter[str]()
    with contextlib.ExitStack() as drafts:

        def draft_of(file: str) -> Path:
            refuse_existing(folder / file)
            return drafts.enter_context(atomic_write(folder / file))

        writer = (
            CsvExport(draft_of) if form == "csv" else BidsExport(draft_of, folder, name, drafts)
        )
        for piece in pieces:
            samples, annotations = samples + len(piece.pupils), annotations + len(piece.annotations)
            if not (samples or annotations):
                raise InputError(f"{piece.path} is empty or damaged: it holds no samples")
            missed.update(piece.missed)
            writer.add(piece)
            last = piece.path, piece.finished, piece.damaged_chunks
            del piece  # before the next is read
        writer.finish()
    return {
        "input": str(last[0]),
        "out": str(folder),
        "samples": samples,
        "annotations": annotations,
        "missed": dict(missed),
        "finished": last[1],
        "damaged_chunks": last[2],
    }

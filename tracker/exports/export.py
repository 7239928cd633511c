"""One recording to one format, overwriting nothing."""

import contextlib
import functools
from pathlib import Path

from tracker.core.errors import InputError
from tracker.core.outputs import atomic_write, refuse_existing
from tracker.exports import bids, pupil_csv
from tracker.recording.tables import Recording
from tracker.stream.messages import Message


def export(recording: Recording, form: str, folder: Path, name: str) -> Message:
    """Write into `folder`, and return a summary. `name` becomes the BIDS task."""
    path = recording.path
    if not len(recording.pupils) and not recording.annotations:
        raise InputError(f"{path} is empty or damaged: it holds no samples")
    planned: dict[str, bids.Write]
    if form == "csv":
        planned = {file: functools.partial(w, recording) for file, w in pupil_csv.FILES.items()}
    else:
        planned = bids.files(recording, name, folder)
        if not (folder / "dataset_description.json").exists():
            planned["dataset_description.json"] = bids.json_file(bids.DESCRIPTION)
    for file in planned:
        refuse_existing(folder / file)
    with contextlib.ExitStack() as drafts:
        for file, write in planned.items():
            write(drafts.enter_context(atomic_write(folder / file)))
    return {
        "input": str(path),
        "out": str(folder),
        "samples": len(recording.pupils),
        "annotations": len(recording.annotations),
        "missed": recording.missed,
        "finished": recording.finished,
        "damaged_chunks": recording.damaged_chunks,
    }

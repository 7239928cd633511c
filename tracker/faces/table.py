"""The table that `gazed faces` writes."""

import csv
import logging
from pathlib import Path

from tracker.core.outputs import as_text, atomic_write, refuse_foreign
from tracker.faces.files import face_frames, opened
from tracker.sources.images import Images

log = logging.getLogger(__name__)

COLUMNS = ("file", "frame", "time_s", "left_x", "left_y", "right_x", "right_y")


def write_table(
    path: Path, out: Path, stills: bool, mirrored: bool, overlay: Path | None
) -> dict[str, object]:
    refuse_foreign(out, ",".join(COLUMNS))
    footage, frames, found = opened(path), 0, 0
    names = [file.name for file in footage.files] if isinstance(footage, Images) else []
    stills = stills or bool(names)
    with (
        atomic_write(out) as draft,
        draft.open("w", newline="", encoding="utf-8", errors="replace") as file,
    ):
        table = csv.writer(file, lineterminator="\n")
        table.writerow(COLUMNS)
        for _, time_s, face, problem in face_frames(footage, stills, overlay):
            name, cells = names[frames] if names else path.name, [""] * 4
            if face:
                eyes = face.eyes if mirrored else face.eyes[::-1]
                # In a photo a shut eye still has a place, but in a trace it must be a gap.
                cells = [
                    f"{at:.2f}" if stills or eye.visible else ""
                    for eye in eyes
                    for at in eye.centre
                ]
            elif len(names) > 1:
                log.warning("%s: %s", name, problem)
            table.writerow(
                [as_text(name), frames, "" if time_s is None else f"{time_s:.6f}", *cells]
            )
            frames, found = frames + 1, found + all(cells)
    return {"input": str(path), "out": str(out), "frames": frames, "both_eyes": found}

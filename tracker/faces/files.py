"""The face in each frame of a video, or in each photo, with progress shown."""

import collections
import contextlib
from collections.abc import Iterator
from pathlib import Path

import cv2

from tracker.core.errors import InputError
from tracker.core.video_output import OVERLAY_FPS, refuse_as_video, video_writer
from tracker.faces import drawing, following
from tracker.faces.finder import SEVERAL
from tracker.faces.following import FaceFrame
from tracker.sources.files import open_footage
from tracker.sources.footage import Footage

CROWDED_SHARE = 0.1  # of a video's frames; someone may walk past in fewer


def opened(path: Path) -> Footage:
    return open_footage(path, colour=True)


def _each(footage: Footage, stills: bool) -> Iterator[FaceFrame]:
    if footage.claimed_frames == 1:
        return (following.in_still(image, time_s) for image, time_s, _ in footage)
    return (following.in_stills if stills else following.in_video)(footage)


def face_frames(
    footage: Footage, stills: bool = False, overlay: Path | None = None
) -> Iterator[FaceFrame]:
    """Raises at the end if there was no face, or if a video has several."""
    cv2.setNumThreads(1)
    problems, each = collections.Counter[str](), _each(footage, stills)
    with contextlib.ExitStack() as stack:
        if overlay:
            refuse_as_video(overlay)
            show = stack.enter_context(video_writer(overlay, footage.fps or OVERLAY_FPS))
        if footage.claimed_frames != 1:
            from tqdm import tqdm

            each = iter(
                stack.enter_context(
                    tqdm(
                        each,
                        total=footage.claimed_frames,
                        unit=" frames",
                        leave=False,
                        disable=None,
                    )
                )
            )
        for frame in each:
            problems[frame.problem] += 1
            if overlay and frame.image is not None:
                show(drawing.overlaid(frame.image, frame.face))
            yield frame
        if not stills and problems[SEVERAL] > CROWDED_SHARE * problems.total():
            raise InputError(f"{footage.path}: {SEVERAL}")
        if not problems[""]:
            raise InputError(f"{footage.path}: {problems.most_common(1)[0][0]}")

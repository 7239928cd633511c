"""From a rig's description to its running sources."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

from firmware_config.rig import SIMULATOR, Rig
from tracker.arrays import Bytes
from tracker.errors import InputError
from tracker.sources import simulator
from tracker.sources.files import Footage, open_footage
from tracker.sources.frames import Source
from tracker.sources.paced import PacedSource, Timeline

DEFAULT_FPS = 100.0  # for footage with no rate of its own


@contextlib.contextmanager
def open_sources(rig: Rig, meanwhile: Callable[[], None]) -> Iterator[dict[int, Source]]:
    """Each eye's source, with frames ready. Their time starts at the first read.

    `meanwhile` is called once the sources are known to be good, while they fill up.
    """
    footage = {
        camera.eye: open_footage(Path(camera.source))
        for camera in rig.cameras
        if camera.source != SIMULATOR
    }
    simulated = [camera.eye for camera in rig.cameras if camera.source == SIMULATOR]
    timeline, sources = Timeline(), {}
    with contextlib.ExitStack() as closing_sources, contextlib.ExitStack() as closing_children:
        if simulated:
            fps = rig.fps or simulator.FPS
            rendered = closing_children.enter_context(simulator.simulated_eyes(simulated, fps))
            for eye, frames in zip(simulated, rendered, strict=True):
                sources[eye] = PacedSource(SIMULATOR, frames, fps, timeline)
        for eye, clip in footage.items():
            fps = rig.fps or clip.fps or DEFAULT_FPS
            sources[eye] = PacedSource(str(clip.path), _images(clip, rig.loop), fps, timeline)
        for source in sources.values():
            closing_sources.callback(source.close)
        meanwhile()
        for source in sources.values():
            source.wait_until_ready()
        yield dict(sorted(sources.items()))


def _images(footage: Footage, loop: bool) -> Iterator[Bytes | None]:
    while True:
        decoded = False
        for picture in footage:
            decoded = decoded or picture.image is not None
            yield picture.image
        if not decoded:
            raise InputError(f"{footage.path} can no longer be read; was it moved or changed?")
        if not loop:
            return

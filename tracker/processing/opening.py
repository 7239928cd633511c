"""From a rig whose sources are files to its material."""

from dataclasses import replace
from pathlib import Path

from firmware_config.rig import Camera, Rig, scheme_of
from tracker.core.errors import InputError
from tracker.detection.warmup import warm_up
from tracker.gaze import estimator
from tracker.processing.material import Material
from tracker.processing.pupil_core import from_pupil_core
from tracker.processing.recordings import from_recording
from tracker.processing.videos import from_videos
from tracker.recording.layout import is_pupil_core, is_recording


def material_of(rig: Rig, only_eye: int | None = None) -> Material:
    """A recording, ours or Pupil's, brings its own cameras; `only_eye` chooses one of them."""
    first, eyes = rig.cameras[0], {0, 1} if only_eye is None else {only_eye}
    for source in (each.source for each in (*rig.cameras, rig.scene) if each):
        if scheme_of(source):
            raise InputError(f"{source} is live; use `gazed run` and `gazed record`")
    whole = [
        c.source for c in rig.cameras if is_recording(c.source) or is_pupil_core(Path(c.source))
    ]
    if whole and (rig.scene or any(c != Camera(c.eye, first.source) for c in rig.cameras)):
        raise InputError(
            f"{whole[0]} is a whole recording; give it alone, with no --fps, view or --scene"
        )
    warm_up()
    estimator.warm_up()
    if not whole:
        return from_videos(rig)
    read = from_recording if is_recording(first.source) else from_pupil_core
    material = read(Path(first.source), eyes)
    return material._replace(rig=replace(material.rig, screen=rig.screen or material.rig.screen))

"""The guided check that finds each camera's eye, rotation and mirroring."""

from collections.abc import Callable
from dataclasses import replace

from firmware_config.rig import Rig
from tracker.core.errors import InputError
from tracker.sources.cameras.usb import lasting_source
from tracker.tools.checkup.orientation import PROMPTS, orient
from tracker.tools.checkup.watching import watching

STEP_S = 1.5


def checked(given: Rig, ask: Callable[[str], None]) -> Rig:
    """`ask` returns once the wearer is doing as it says."""
    cameras = [
        replace(
            camera,
            source=lasting_source(camera.source),
            view=replace(camera.view, rotate=0, mirror=False),
        )
        for camera in sorted(given.cameras, key=lambda camera: camera.eye)
    ]
    steps = []
    with watching(replace(given, cameras=tuple(cameras))) as watch:
        for prompt in PROMPTS:
            ask(prompt)
            steps.append([[frame.pupil for frame in each.frames] for each in watch(STEP_S)])
    found = [
        orient(camera.source, pupils).applied_to(camera)
        for camera, pupils in zip(cameras, zip(*steps, strict=True), strict=True)
    ]
    if len({camera.eye for camera in found}) < len(found):
        raise InputError(
            "both eyes closed, or neither did; cover the right one with a card, and try again"
        )
    return replace(given, cameras=tuple(found))

"""What is wrong with this machine or rig, and what to do about it."""

import importlib.metadata
import platform
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from firmware_config.rig import Rig, RigError, rig_of_sources
from tracker.core.clock import MILLISECOND, SECOND
from tracker.core.errors import GazedError
from tracker.core.eyes import EYES
from tracker.core.pupil import NO_PUPIL
from tracker.detection.backends import choose_backend
from tracker.sources.cameras import usb
from tracker.sources.cameras.optitrack import missing_bridge
from tracker.tools.checkup import picture
from tracker.tools.checkup.watching import Watched, watching
from tracker.tools.latency.report import LEAST_RATE

OK, NOTE, PROBLEM = "ok", "note", "problem"
PACKAGES = ("gazed", "numpy", "numba", "opencv-python-headless", "pyzmq")
MOST_JITTER = 0.25  # frame periods
LEAST_PUPILS = 0.5


class Diagnosis(NamedTuple):
    level: str
    subject: str
    text: str


def examine(rig: Rig | None, seconds: float) -> Iterator[Diagnosis]:
    """The machine, and then `rig`, or without one each camera that is plugged in."""
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in PACKAGES)
    yield Diagnosis(OK, "system", f"{platform.platform()}, Python {platform.python_version()}")
    yield Diagnosis(OK, "packages", versions)
    try:
        yield Diagnosis(OK, "GPU", choose_backend("cuda").note)
    except GazedError as error:
        yield Diagnosis(NOTE, "GPU", f"optional, and not in use: {error}")
    cause = missing_bridge()
    yield Diagnosis(NOTE if cause else OK, "OptiTrack", cause or "the bridge is built")
    cameras = usb.plugged_in()
    for camera in cameras:
        level = NOTE if rig else PROBLEM
        about = f"{camera.name} on {camera.port}, {len(camera.modes)} modes"
        yield Diagnosis(level if camera.problem else OK, camera.node, camera.problem or about)
    if not rig and not cameras:
        yield Diagnosis(NOTE, "cameras", "no USB camera is plugged in; name another with --source")
    for each in [rig] if rig else [rig_of_sources([c.node]) for c in cameras if not c.problem]:
        yield from _examine_rig(each, seconds)


def _examine_rig(rig: Rig, seconds: float) -> Iterator[Diagnosis]:
    try:
        with watching(rig) as watch:
            watched = watch(seconds)
    except (GazedError, RigError) as error:
        yield Diagnosis(PROBLEM, "rig", str(error))
        return
    for eye, each in zip(sorted(camera.eye for camera in rig.cameras), watched, strict=True):
        for problem, measured, remedy in _measures(each):
            text = f"{measured}; {remedy}" if problem else measured
            yield Diagnosis(PROBLEM if problem else OK, f"{EYES[eye]} eye", text)


def _measures(watched: Watched) -> Iterator[tuple[bool, str, str]]:
    """Whether each measure is a problem, what it came to, and its remedy."""
    source, frames, image = watched.source, watched.frames, watched.image
    details = ", ".join(f"{name} {value}" for name, value in source.details().items())
    yield (
        len(frames) < 3,
        f"{source.name} {details}".strip(),
        source.problem or "it sends no frames; check its cable",
    )
    if len(frames) < 3 or image is None:
        return
    gaps = np.diff([each.capture_ns for each in frames])
    fps, dropped = SECOND / gaps.mean(), frames[-1].frame_id - frames[0].frame_id - len(gaps)
    yield (
        bool(fps < LEAST_RATE * (source.fps or 0)),
        f"{fps:.1f} fps, {dropped} dropped",
        f"{source.fps} was asked for; shorten the exposure, or give it a USB controller of its own",
    )
    yield (
        bool(gaps.std() > MOST_JITTER * gaps.mean()),
        f"jitter {gaps.std() / MILLISECOND:.2f} ms",
        "close busy programs, and avoid USB hubs and Wi-Fi",
    )
    yield from picture.measures(image, watched.pupil or NO_PUPIL)
    share = sum(each.pupil.valid for each in frames) / len(frames)
    yield share < LEAST_PUPILS, f"a pupil in {share:.0%} of frames", "aim the camera at an open eye"

"""The kinds of camera, by the word that starts a source. Other packages can add more."""

from pathlib import Path

from firmware_config.rig import SIMULATOR, Settings, scheme_of
from tracker.core.errors import InputError
from tracker.core.registry import Registry
from tracker.sources.cameras.device import Scheme
from tracker.sources.cameras.live import LiveCamera

SCHEMES = Registry[type[Scheme]](
    "gazed.cameras",
    {
        "port": "tracker.sources.cameras.usb:Binding",
        "serial": "tracker.sources.cameras.usb:Binding",
        "http": "tracker.sources.cameras.mjpeg:Mjpeg",
        "uvc": "tracker.sources.cameras.libuvc:Libuvc",
        "picamera2": "tracker.sources.cameras.raspberry_pi:PiCamera",
        "etvr": "tracker.sources.cameras.eyetrackvr:EyeTrackVr",
        "optitrack": "tracker.sources.cameras.optitrack:OptiTrack",
    },
)


def is_camera(source: str) -> bool:
    """False for the simulator and for files. An unknown kind of camera is refused."""
    if (scheme := scheme_of(source)) in (None, SIMULATOR):
        return False
    if scheme not in SCHEMES and not Path(source).exists():
        raise InputError(
            f"{source} is no file, and gazed knows no camera of the kind {scheme}; install its "
            f"package, or use {', '.join(f'{name}:' for name in SCHEMES.names())} or {SIMULATOR}"
        )
    return scheme in SCHEMES


def open_camera(source: str, settings: Settings, patient: bool) -> LiveCamera:
    return LiveCamera(source, SCHEMES[scheme_of(source) or ""](source).open, settings, patient)

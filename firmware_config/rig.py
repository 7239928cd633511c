"""A rig: which source films which eye, and how."""

import enum
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from firmware_config.scene import Scene
from firmware_config.screen import Screen

SLOWEST_FPS, FASTEST_FPS = 0.1, 100_000.0
LIMITS = {"exposure_ms": (0.01, 1000.0), "gain": (0.0, 65_535.0)}
SIMULATOR, OPTITRACK = "sim", "optitrack"
IRRADIANCE_LIMIT_MW_CM2 = 10.0  # on the cornea, for over 1000 s (IEC 62471)
BY_SERIAL, BY_PORT = "serial:", "port:"
EYES = ("right", "left")  # the subject's, in the order of their ids
HALVES = ("left", "right")  # the picture's: facing the subject, each holds the eye of that id
ROTATIONS = (0, 90, 180, 270)


class Role(enum.StrEnum):
    """What a camera films."""

    EYE = "eye"  # in infrared, from close by
    FACE = "face"  # both eyes by ordinary light, as a webcam does
    SCENE = "scene"  # what the wearer sees

    @property
    def in_colour(self) -> bool:
        return self is Role.SCENE


class RigError(ValueError):
    """The message names the cause and what is allowed."""


@dataclass(frozen=True)
class View:
    """How to get an upright, unmirrored picture of one eye."""

    half: str | None = None
    crop: tuple[int, int, int, int] | None = None  # left, top, width, height
    rotate: int = 0  # degrees clockwise
    mirror: bool = False


@dataclass(frozen=True)
class Settings:
    """What is asked of a source. None leaves the choice to gazed."""

    fps: float | None = None
    size: tuple[int, int] | None = None
    exposure_ms: float | None = None
    gain: float | None = None
    ring: int = 0  # an OptiTrack camera's own LEDs
    role: Role = Role.EYE
    gamma: int | None = None  # in the camera's own units, where 100 is often linear


@dataclass(frozen=True)
class Camera:
    eye: int
    source: str
    view: View = View()
    settings: Settings = Settings()
    roll_deg: float = 0.0  # how far the picture still leans clockwise, after `view`
    field_of_view_deg: float | None = None  # across the eye's picture, after `view`

    def __post_init__(self) -> None:
        # Sources are shown in `status`, which every subscriber can read.
        if re.match(r"\w+://[^/]*@", self.source):
            raise RigError("a camera's address cannot hold a user or a password; leave them out")
        if self.settings.role is Role.FACE and scheme_of(self.source) in (SIMULATOR, OPTITRACK):
            raise RigError(f"{self.source} shows no face; give a webcam or a video")


@dataclass(frozen=True)
class Led:
    """Some like infrared LEDs that shine on one eye."""

    count: int
    intensity_mw_sr: float  # the data sheet's greatest, at the current they get when fully on
    distance_mm: float  # the least, to the cornea

    @property
    def irradiance_mw_cm2(self) -> float:
        return self.count * self.intensity_mw_sr / (self.distance_mm / 10) ** 2


@dataclass(frozen=True)
class Lighting:
    """The illuminator's serial port, and the levels of its banks."""

    port: str
    dark: int = 50
    bright: int = 0


@dataclass(frozen=True)
class Rig:
    cameras: tuple[Camera, ...]
    loop: bool = False
    lighting: Lighting | None = None
    leds: tuple[Led, ...] = ()
    screen: Screen | None = None
    scene: Scene | None = None
    speed: float = 1.0  # of a replay of files, whose own time is kept
    path: Path | None = field(default=None, compare=False)  # of the file that it was read from

    def __post_init__(self) -> None:
        if self.scene:
            Camera(0, self.scene.source)  # refuses a password
            if self.speed != 1:
                raise RigError("a scene camera's files play only at their own speed")
        if self.speed != 1 and any(scheme_of(camera.source) for camera in self.cameras):
            raise RigError("--speed is for videos and recordings; a camera or sim takes --fps")
        if not self.leds and (self.lighting or any(c.settings.ring for c in self.cameras)):
            raise RigError(
                "gazed lights no LED that is not stated; add a [[led]] table for each kind"
            )
        # Fully on, as they would be if the firmware stuck.
        if (total := sum(led.irradiance_mw_cm2 for led in self.leds)) > IRRADIANCE_LIMIT_MW_CM2:
            raise RigError(
                f"the [[led]] tables add up to {total:.1f} mW/cm² at the eye, over the limit of "
                f"{IRRADIANCE_LIMIT_MW_CM2:g}; use fewer LEDs, less current or more distance"
            )
        if len({camera.eye for camera in self.cameras}) < len(self.cameras):
            raise RigError("two cameras have the same `eye`; one must be right and one left")
        first, *others = self.cameras
        for other in others:
            if other.source == first.source and other.settings != first.settings:
                raise RigError(
                    f"both eyes are filmed by {first.source}; give them the same settings"
                )
            shares_a_face = other.source == first.source and other.settings.role is Role.FACE
            if shares_a_face and other.view != first.view:
                raise RigError(f"{first.source} films the whole face; give both eyes the same view")

    def at(self, fps: float) -> "Rig":
        cameras = (replace(c, settings=replace(c.settings, fps=fps)) for c in self.cameras)
        return replace(self, cameras=tuple(cameras))


def scheme_of(source: str) -> str | None:
    """The kind of camera that a source names, or None for a path. One letter is a Windows drive."""
    if is_index(source) or source.startswith("/dev/v4l/"):
        return BY_PORT.rstrip(":")
    named = re.match(rf"([A-Za-z][\w-]+):|({SIMULATOR}|{OPTITRACK})(?:$|\+\w+=)", source)
    return (named[1] or named[2]).lower() if named else None


def is_simulator(source: str) -> bool:
    return scheme_of(source) == SIMULATOR


def is_index(source: str) -> bool:
    """A camera's number, which may be another camera's after a restart."""
    return bool(re.fullmatch(r"[0-9]{1,2}|/dev/video[0-9]+", source))


def rig_of_sources(
    sources: list[str], eye: int | None = None, side_by_side: bool = False, face: bool = False
) -> Rig:
    """Eye 0, then eye 1, unless `eye` names a lone source's. The simulator alone is both."""
    if len(sources) > len(EYES):
        raise RigError(f"{len(sources)} sources were given; give one for each eye")
    if (eye is not None or side_by_side or face) and len(sources) > 1:
        raise RigError("--eye, --side-by-side and --face are for a single --source")
    if side_by_side or face or (len(sources) == 1 and is_simulator(sources[0])):
        views = [View(half if side_by_side else None) for half in HALVES]
        ids = [0, 1] if eye is None else [eye]
        return Rig(
            tuple(
                Camera(
                    index, sources[0], views[index], Settings(role=Role.FACE if face else Role.EYE)
                )
                for index in ids
            )
        )
    first = eye or 0
    return Rig(tuple(Camera(first + index, source) for index, source in enumerate(sources)))

"""Rig files: which source films which eye."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FORMAT_VERSION = 1
LARGEST_FILE_BYTES = 64 * 1024
SLOWEST_FPS, FASTEST_FPS = 0.1, 100_000.0
SIMULATOR = "sim"
EYES = ("right", "left")  # the subject's, in the order of their ids


class RigError(ValueError):
    """The message names the file, the key and what is allowed."""


@dataclass(frozen=True)
class Camera:
    eye: int
    source: str


@dataclass(frozen=True)
class Rig:
    cameras: tuple[Camera, ...]
    fps: float | None = None  # None leaves each source its own rate
    loop: bool = False


def rig_of_sources(sources: list[str]) -> Rig:
    """Eye 0, then eye 1. The simulator alone stands for both."""
    if len(sources) > len(EYES):
        raise RigError(f"{len(sources)} sources were given; give one for each eye")
    if sources == [SIMULATOR]:
        sources = sources * len(EYES)
    return Rig(tuple(Camera(eye, source) for eye, source in enumerate(sources)))


def load_rig(path: Path) -> Rig:
    try:
        if path.stat().st_size > LARGEST_FILE_BYTES:
            raise RigError(f"a rig file is at most {LARGEST_FILE_BYTES} bytes")
        return _rig(tomllib.loads(path.read_text(encoding="utf-8-sig")), path.parent)
    except OSError as error:
        raise RigError(f"cannot open {path}: {error.strerror}; check the path") from None
    except UnicodeDecodeError:
        raise RigError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise RigError(f"{path} is nested too deeply to be a rig file") from None
    except ValueError as error:
        raise RigError(f"{path}: {error}") from None


def _rig(table: dict[str, Any], folder: Path) -> Rig:
    _only(table, ("version", "fps", "loop", "camera"))
    version, fps, loop = table.get("version"), table.get("fps"), table.get("loop", False)
    _require(version == FORMAT_VERSION, "version", version, str(FORMAT_VERSION))
    plausible = fps is None or (type(fps) in (int, float) and SLOWEST_FPS <= fps <= FASTEST_FPS)
    _require(plausible, "fps", fps, f"a number from {SLOWEST_FPS:g} to {FASTEST_FPS:g}")
    _require(isinstance(loop, bool), "loop", loop, "true or false")
    entries = table.get("camera")
    if not (isinstance(entries, list) and entries and all(isinstance(e, dict) for e in entries)):
        raise RigError("there must be a [[camera]] table for each eye")
    cameras = tuple(_camera(entry, folder) for entry in entries)
    if len({camera.eye for camera in cameras}) < len(cameras):
        raise RigError("two cameras have the same `eye`; one must be right and one left")
    return Rig(cameras, fps, loop)


def _camera(entry: dict[str, Any], folder: Path) -> Camera:
    _only(entry, ("eye", "source"))
    eye, source = entry.get("eye"), entry.get("source", "")
    _require(str(eye).lower() in EYES, "eye", eye, '"right" or "left"')
    named = isinstance(source, str) and source.isprintable() and source != ""
    _require(named, "source", entry.get("source"), '"sim", a video or a folder of images')
    where = source if source == SIMULATOR else str(folder / Path(source).expanduser())
    return Camera(EYES.index(str(eye).lower()), where)


def _only(table: dict[str, Any], keys: tuple[str, ...]) -> None:
    for key in table:
        if key not in keys:
            raise RigError(f"unknown key `{key}`; the keys here are {', '.join(keys)}")


def _require(holds: bool, key: str, value: Any, allowed: str) -> None:
    if not holds:
        raise RigError(
            f"`{key}` is {'missing' if value is None else repr(value)}; set it to {allowed}"
        )

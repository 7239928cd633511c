"""Reading a rig from TOML."""

import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from firmware_config import rig
from firmware_config.rig import Camera, Rig, RigError, Settings, View

FORMAT_VERSION = 1
LARGEST_FILE_BYTES = 64 * 1024


class Rule(NamedTuple):
    allowed: str
    holds: Callable[[Any], bool]
    required: bool = False


def _number(low: float, high: float) -> Rule:
    return Rule(
        f"a number from {low:g} to {high:g}", lambda v: type(v) in (int, float) and low <= v <= high
    )


def _choice(*choices: object, required: bool = False) -> Rule:
    allowed = " or ".join(f'"{c}"' if isinstance(c, str) else str(c).lower() for c in choices)
    return Rule(allowed, lambda v: type(v) is type(choices[0]) and _folded(v) in choices, required)


def _pixels(*names: str) -> Rule:
    def holds(value: Any) -> bool:
        whole = isinstance(value, list) and all(type(v) is int and v >= 0 for v in value)
        return whole and len(value) == len(names) and min(value[-2:]) > 0

    return Rule(f"[{', '.join(names)}] in pixels", holds)


def _folded(value: Any) -> Any:
    return (
        value.lower()
        if isinstance(value, str)
        else tuple(value)
        if isinstance(value, list)
        else value
    )


RIG_KEYS = {
    "version": _choice(FORMAT_VERSION, required=True),
    "fps": _number(rig.SLOWEST_FPS, rig.FASTEST_FPS),
    "loop": _choice(True, False),
    "camera": Rule(
        "a [[camera]] table for each eye",
        lambda v: isinstance(v, list) and bool(v) and all(isinstance(each, dict) for each in v),
        required=True,
    ),
}
VIEW_KEYS = {
    "half": _choice(*rig.HALVES),
    "crop": _pixels("left", "top", "width", "height"),
    "rotate": _choice(*rig.ROTATIONS),
    "mirror": _choice(True, False),
}
SETTINGS_KEYS = {
    "size": _pixels("width", "height"),
    **{name: _number(*limits) for name, limits in rig.LIMITS.items()},
}
CAMERA_KEYS = {
    "eye": _choice(*rig.EYES, required=True),
    "source": Rule(
        '"serial:…" or "port:…" from `gazed cameras` (numbers can swap), a URL, a file or "sim"',
        lambda v: isinstance(v, str) and v.isprintable() and bool(v) and not rig.is_index(v),
        required=True,
    ),
    **VIEW_KEYS,
    **SETTINGS_KEYS,
}


def load_rig(path: Path) -> Rig:
    try:
        if path.stat().st_size > LARGEST_FILE_BYTES:
            raise RigError(f"a rig file is at most {LARGEST_FILE_BYTES} bytes")
        table = _checked(tomllib.loads(path.read_text(encoding="utf-8-sig")), RIG_KEYS)
        cameras = (_camera(entry, table.get("fps"), path.parent) for entry in table["camera"])
        return Rig(tuple(cameras), table.get("loop", False))
    except OSError as error:
        raise RigError(f"cannot open {path}: {error.strerror}; check the path") from None
    except UnicodeDecodeError:
        raise RigError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise RigError(f"{path} is nested too deeply to be a rig file") from None
    except ValueError as error:
        raise RigError(f"{path}: {error}") from None


def _checked(table: dict[str, Any], rules: dict[str, Rule]) -> dict[str, Any]:
    for key, rule in rules.items():
        if not rule.holds(table[key]) if key in table else rule.required:
            given = repr(table[key]) if key in table else "missing"
            raise RigError(f"`{key}` is {given}; set it to {rule.allowed}")
    for key in table.keys() - rules.keys():
        raise RigError(f"unknown key `{key}`; the keys here are {', '.join(rules)}")
    return table


def _camera(entry: dict[str, Any], fps: float | None, folder: Path) -> Camera:
    source = _checked(entry, CAMERA_KEYS)["source"]
    if source != rig.SIMULATOR and not rig.is_live(source) and "://" not in source:
        source = str(folder.absolute() / source)
    view, settings = (
        {key: _folded(entry[key]) for key in keys if key in entry}
        for keys in (VIEW_KEYS, SETTINGS_KEYS)
    )
    return Camera(
        rig.EYES.index(_folded(entry["eye"])), source, View(**view), Settings(fps, **settings)
    )

"""A rig as TOML."""

import tomllib
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from firmware_config import rig
from firmware_config.rig import Camera, Led, Lighting, Rig, RigError, Settings, View
from firmware_config.screen import SIZES_MM, Screen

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


def _whole(low: int, high: int) -> Rule:
    return Rule(
        f"a whole number from {low} to {high}", lambda v: type(v) is int and low <= v <= high
    )


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and value.isprintable() and bool(value)


def _are_tables(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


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
    "camera": Rule("a [[camera]] table for each eye", _are_tables, required=True),
    "illuminator": Rule("an [illuminator] table", lambda v: isinstance(v, dict)),
    "led": Rule("a [[led]] table for each kind of LED", _are_tables),
    "screen": Rule("a [screen] table", lambda v: isinstance(v, dict)),
}
LIGHTING_KEYS = {
    "port": Rule('a serial port, or "serial:…"', _is_text, required=True),
    "dark": _whole(0, 100),
    "bright": _whole(0, 100),
}
LED_KEYS = {
    "count": _whole(1, 1000)._replace(required=True),
    "intensity_mw_sr": _number(0.001, 10_000)._replace(required=True),
    "distance_mm": _number(1, 10_000)._replace(required=True),
}
SCREEN_KEYS = dict.fromkeys(
    ("width_mm", "height_mm", "distance_mm"), _number(*SIZES_MM)._replace(required=True)
)
MOUNTING_KEYS = {"roll_deg": _number(-45, 45), "field_of_view_deg": _number(1, 179)}
VIEW_KEYS = {
    "half": _choice(*rig.HALVES),
    "crop": _pixels("left", "top", "width", "height"),
    "rotate": _choice(*rig.ROTATIONS),
    "mirror": _choice(True, False),
}
SETTINGS_KEYS = {
    "size": _pixels("width", "height"),
    "ring": _whole(0, 15),
    "face": _choice(True, False),
    **{name: _number(*limits) for name, limits in rig.LIMITS.items()},
}
CAMERA_KEYS = {
    "eye": _choice(*rig.EYES, required=True),
    "source": Rule(
        '"serial:…" or "port:…" from `gazed cameras` (numbers can swap), a URL, a file or "sim"',
        lambda v: _is_text(v) and not rig.is_index(v),
        required=True,
    ),
    **VIEW_KEYS,
    **SETTINGS_KEYS,
    **MOUNTING_KEYS,
}


def load_rig(path: Path) -> Rig:
    try:
        if path.stat().st_size > LARGEST_FILE_BYTES:
            raise RigError(f"a rig file is at most {LARGEST_FILE_BYTES} bytes")
        table = _checked(tomllib.loads(path.read_text(encoding="utf-8-sig")), RIG_KEYS)
        cameras = (_camera(entry, table.get("fps"), path.parent) for entry in table["camera"])
        lighting = table.get("illuminator")
        return Rig(
            tuple(cameras),
            table.get("loop", False),
            None if lighting is None else Lighting(**_checked(lighting, LIGHTING_KEYS)),
            tuple(Led(**_checked(led, LED_KEYS)) for led in table.get("led", ())),
            screen_of(table["screen"]) if "screen" in table else None,
        )
    except OSError as error:
        raise RigError(f"cannot open {path}: {error.strerror}; check the path") from None
    except UnicodeDecodeError:
        raise RigError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise RigError(f"{path} is nested too deeply to be a rig file") from None
    except ValueError as error:
        raise RigError(f"{path}: {error}") from None


def screen_of(table: dict[str, Any]) -> Screen:
    return Screen(**_checked(table, SCREEN_KEYS))


def _checked(table: dict[str, Any], rules: dict[str, Rule]) -> dict[str, Any]:
    for key, rule in rules.items():
        if not rule.holds(table[key]) if key in table else rule.required:
            given = repr(table[key]) if key in table else "missing"
            raise RigError(f"`{key}` is {given}; set it to {rule.allowed}")
    for key in table.keys() - rules.keys():
        raise RigError(f"unknown key `{key}`; the keys here are {', '.join(rules)}")
    return table


def _located(source: str, folder: Path) -> str:
    is_file = not rig.is_simulator(source) and not rig.is_live(source) and "://" not in source
    return str(folder.absolute() / source) if is_file else source


def _camera(entry: dict[str, Any], fps: float | None, folder: Path) -> Camera:
    source = _located(_checked(entry, CAMERA_KEYS)["source"], folder)
    view, settings, mounting = (
        {key: _folded(entry[key]) for key in keys if key in entry}
        for keys in (VIEW_KEYS, SETTINGS_KEYS, MOUNTING_KEYS)
    )
    eye = rig.EYES.index(_folded(entry["eye"]))
    return Camera(eye, source, View(**view), Settings(fps, **settings), **mounting)


def rig_text(whole: Rig) -> str:
    def stated(table: dict[str, Any], keys: dict[str, Rule]) -> dict[str, Any]:
        return {key: table[key] for key in keys if table[key] not in (None, [])}

    def camera_table(camera: Camera) -> dict[str, Any]:
        names = {"eye": rig.EYES[camera.eye], "source": _located(camera.source, Path())}
        return stated(
            asdict(camera) | asdict(camera.view) | asdict(camera.settings) | names, CAMERA_KEYS
        )

    table = {
        "version": FORMAT_VERSION,
        "fps": whole.cameras[0].settings.fps,
        "loop": whole.loop,
        "camera": [camera_table(camera) for camera in whole.cameras],
        "illuminator": whole.lighting and asdict(whole.lighting),
        "led": [asdict(led) for led in whole.leds],
        "screen": whole.screen and whole.screen._asdict(),
    }
    return tomli_w.dumps(stated(table, RIG_KEYS))

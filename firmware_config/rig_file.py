"""A rig as TOML."""

import tomllib
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args

import msgspec
import tomlkit
from msgspec import Meta, Struct

from firmware_config import rig
from firmware_config.rig import Camera, Led, Lighting, Rig, RigError, Role, Settings, View
from firmware_config.scene import Scene
from firmware_config.screen import SIZES_MM, Screen

FORMAT_VERSION = 1
LARGEST_FILE_BYTES = 64 * 1024
PROFILES = {file.stem: file for file in Path(__file__).parent.glob("profiles/*")}


def _allowed(words: str, **limits: Any) -> Meta:
    return Meta(description=words, **limits)


def _from(low: float, high: float, kind: str = "a number") -> Meta:
    return _allowed(f"{kind} from {low:g} to {high:g}", ge=low, le=high)


_WHOLE, _PRINTABLE = "a whole number", r"\A[^\x00-\x1f]+\Z"
_SOURCES = '"serial:…" or "port:…" from `gazed cameras` (numbers can swap), a URL, a file or "sim"'
_Place = Annotated[int, Meta(ge=0)]
_Length = Annotated[int, Meta(gt=0)]
_Flag = Annotated[bool, _allowed("true or false")]
_Level = Annotated[int, _from(0, 100, _WHOLE)]
_Size = Annotated[float, _from(*SIZES_MM)]
_Table = dict[str, Any]


class _RigTable(Struct):
    version: Annotated[Literal[1], _allowed(str(FORMAT_VERSION))]
    camera: Annotated[list[_Table], _allowed("a [[camera]] table for each eye", min_length=1)]
    fps: Annotated[float, _from(rig.SLOWEST_FPS, rig.FASTEST_FPS)] | None = None
    loop: _Flag = False
    illuminator: Annotated[_Table, _allowed("an [illuminator] table")] | None = None
    led: Annotated[list[_Table], _allowed("a [[led]] table for each kind of LED")] | None = None
    screen: Annotated[_Table, _allowed("a [screen] table")] | None = None
    scene: Annotated[_Table, _allowed("a [scene] table")] | None = None


class _CameraTable(Struct):
    eye: Annotated[str, _allowed('"right" or "left"', pattern=r"(?i)\A(right|left)\Z")]
    source: Annotated[str, _allowed(_SOURCES, pattern=_PRINTABLE)]
    half: Annotated[str, _allowed('"left" or "right"', pattern=r"(?i)\A(right|left)\Z")] | None = (
        None
    )
    crop: (
        Annotated[
            tuple[_Place, _Place, _Length, _Length],
            _allowed("[left, top, width, height] in pixels"),
        ]
        | None
    ) = None
    rotate: Annotated[Literal[0, 90, 180, 270], _allowed("0 or 90 or 180 or 270")] = 0
    mirror: _Flag = False
    size: Annotated[tuple[_Length, _Length], _allowed("[width, height] in pixels")] | None = None
    ring: Annotated[int, _from(0, 15, _WHOLE)] = 0
    face: _Flag = False
    exposure_ms: Annotated[float, _from(*rig.LIMITS["exposure_ms"])] | None = None
    gain: Annotated[float, _from(*rig.LIMITS["gain"])] | None = None
    gamma: Annotated[int, _from(1, 1000, _WHOLE)] | None = None
    roll_deg: Annotated[float, _from(-45, 45)] = 0.0
    field_of_view_deg: Annotated[float, _from(1, 179)] | None = None


class _LightingTable(Struct):
    port: Annotated[str, _allowed('a serial port, or "serial:…"', pattern=_PRINTABLE)]
    dark: _Level = Lighting.dark
    bright: _Level = Lighting.bright


class _LedTable(Struct):
    count: Annotated[int, _from(1, 1000, _WHOLE)]
    intensity_mw_sr: Annotated[float, _from(0.001, 10_000)]
    distance_mm: Annotated[float, _from(1, 10_000)]


class _ScreenTable(Struct):
    width_mm: _Size
    height_mm: _Size
    distance_mm: _Size


Schema = TypeVar("Schema", bound=Struct)


def _checked(table: _Table, schema: type[Schema]) -> Schema:
    """Key by key, so that a refusal can say what is allowed."""
    fields = {field.name: field for field in msgspec.structs.fields(schema)}
    for key, field in fields.items():
        try:
            msgspec.convert(
                table.get(key) if field.required else table.get(key, field.default), field.type
            )
        except msgspec.ValidationError:
            kind = get_args(field.type)[0] if field.default is None else field.type
            given = repr(table[key]) if key in table else "missing"
            raise RigError(
                f"`{key}` is {given}; set it to {get_args(kind)[-1].description}"
            ) from None
    for key in table.keys() - fields.keys():
        raise RigError(f"unknown key `{key}`; the keys here are {', '.join(fields)}")
    return msgspec.convert(table, schema)


def _values(table: _Table, schema: type[Struct]) -> tuple[Any, ...]:
    return msgspec.structs.astuple(_checked(table, schema))


def load_rig(path: Path) -> Rig:
    """Raises RigError, which names the file, the key and what is allowed."""
    try:
        if path.stat().st_size > LARGEST_FILE_BYTES:
            raise RigError(f"a rig file is at most {LARGEST_FILE_BYTES} bytes")
        table = _checked(tomllib.loads(path.read_text(encoding="utf-8-sig")), _RigTable)
        lighting = table.illuminator
        return Rig(
            tuple(_camera(entry, table.fps, path.parent) for entry in table.camera),
            table.loop,
            None if lighting is None else Lighting(*_values(lighting, _LightingTable)),
            tuple(Led(*_values(led, _LedTable)) for led in table.led or ()),
            None if table.screen is None else screen_of(table.screen),
            None if table.scene is None else _scene(table.scene, path.parent),
            path=path,
        )
    except OSError as error:
        raise RigError(f"cannot open {path}: {error.strerror}; check the path") from None
    except UnicodeDecodeError:
        raise RigError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise RigError(f"{path} is nested too deeply to be a rig file") from None
    except ValueError as error:
        raise RigError(f"{path}: {error}") from None


def screen_of(table: _Table) -> Screen:
    return Screen(*_values(table, _ScreenTable))


def _located(source: str, folder: Path) -> str:
    """A file's name may look like a scheme, as `take:1.mp4` does."""
    is_file = not rig.scheme_of(source) or (":" in source and (folder / source).exists())
    return str(folder.absolute() / source) if is_file else source


def _camera(entry: _Table, fps: float | None, folder: Path) -> Camera:
    told = _checked(entry, _CameraTable)
    if rig.is_index(told.source):
        raise RigError(f"`source` is {told.source!r}; set it to {_SOURCES}")
    role = Role.FACE if told.face else Role.EYE
    return Camera(
        rig.EYES.index(told.eye.lower()),
        _located(told.source, folder),
        View(told.half and told.half.lower(), told.crop, told.rotate, told.mirror),
        Settings(fps, told.size, told.exposure_ms, told.gain, told.ring, role, told.gamma),
        told.roll_deg,
        told.field_of_view_deg,
    )


def _scene(table: _Table, folder: Path) -> Scene:
    try:
        scene = msgspec.convert(table, Scene)
    except msgspec.ValidationError as error:
        raise RigError(f"in [scene]: {error}") from None
    if rig.is_index(scene.source):
        raise RigError(f"`source` is {scene.source!r}; set it to {_SOURCES}")
    return msgspec.structs.replace(scene, source=_located(scene.source, folder))


def rig_text(whole: Rig) -> str:
    """A file that `load_rig` reads back as the same rig."""

    def stated(table: _Table, schema: type[Struct]) -> _Table:
        return {key: table[key] for key in schema.__struct_fields__ if table[key] not in (None, [])}

    def camera_table(camera: Camera) -> _Table:
        table = asdict(camera) | asdict(camera.view) | asdict(camera.settings)
        table |= {"eye": rig.EYES[camera.eye], "source": _located(camera.source, Path())}
        return stated(table | {"face": camera.settings.role is Role.FACE}, _CameraTable)

    table = {
        "version": FORMAT_VERSION,
        "fps": whole.cameras[0].settings.fps,
        "loop": whole.loop,
        "camera": [camera_table(camera) for camera in whole.cameras],
        "illuminator": whole.lighting and asdict(whole.lighting),
        "led": [asdict(led) for led in whole.leds],
        "screen": whole.screen and whole.screen._asdict(),
        "scene": whole.scene
        and msgspec.to_builtins(whole.scene) | {"source": _located(whole.scene.source, Path())},
    }
    return tomlkit.dumps(stated(table, _RigTable))


def with_scene_fields(path: Path, scene: Scene, *keys: str) -> str:
    """The file's text with those fields of `scene` put in. Its comments and the rest are kept."""
    load_rig(path)
    document = tomlkit.parse(path.read_text(encoding="utf-8-sig"))
    fields = msgspec.to_builtins(scene) | {"source": _located(scene.source, Path())}
    table = document.setdefault("scene", {"source": fields["source"]})
    for key in keys:
        table.pop(key, None)
        if key in fields:
            table[key] = fields[key]
    if len((text := tomlkit.dumps(document)).encode()) > LARGEST_FILE_BYTES:
        raise RigError(f"{path} would be over {LARGEST_FILE_BYTES} bytes; remove a surface first")
    return text

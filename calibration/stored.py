"""A subject's calibration as plain values, for files and for the wire."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

from calibration.eyeball import Eyeball
from calibration.lights import MOST_LIGHTS, Lights
from calibration.model import EyeModel
from calibration.slippage import NO_SLIP, Slip

FORMAT_VERSION = 2  # what version 1 lacks has a default below

_Number = Annotated[float, Meta(gt=-1e7, lt=1e7)]
_Positive = Annotated[float, Meta(gt=0, lt=1e7)]
_Row = tuple[_Number, _Number, _Number]
_Terms = Annotated[list[tuple[_Number, _Number]], Meta(min_length=6, max_length=6)]
Figures = dict[str, _Number | None]  # of a validation
Checks = Annotated[
    list[tuple[_Number, _Number, _Number, _Number]], Meta(max_length=100)
]  # target, gaze


class CalibrationError(ValueError):
    """The message names the cause."""


class _Eyeball(Struct):
    x: _Number
    y: _Number
    z: _Positive
    focal_px: _Positive
    middle_x: _Number
    middle_y: _Number
    plus: _Number
    cross: _Number
    iris_arm: _Number
    size: _Positive = 1.0
    shift_x: _Number = 0.0
    shift_y: _Number = 0.0
    unshifted_mm: _Number = 0.0


class _Eye(Struct, rename={"residual": "misfit", "scale_error": "doubt"}):
    id: Literal[0, 1]
    eyeball: _Eyeball
    residual: _Positive
    scale_error: _Number
    lights: Annotated[list[_Terms], Meta(max_length=MOST_LIGHTS)] | None
    light_scatter: _Positive | None
    frame: tuple[_Row, _Row, _Row]
    correction: _Terms
    quality: Figures
    alone: bool = True  # where a file does not say, the safe guess: it only costs a cover
    slip: tuple[_Number, _Number, _Positive, _Number] = NO_SLIP.numbers()
    vergent: bool = False
    centre_mm: _Row | None = None
    scene_delay_s: Annotated[float, Meta(ge=-1, le=1)] = 0.0
    checks: Checks = msgspec.field(default_factory=list)


class _File(Struct):
    format_version: int
    subject: str
    eyes: list[_Eye]


@dataclass(frozen=True)
class Calibration:
    subject: str = ""
    eyes: dict[int, EyeModel] = field(default_factory=dict)
    quality: dict[int, Figures] = field(default_factory=dict)
    checks: dict[int, Checks] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        eyes = [
            _Eye(
                1 if eye else 0,
                _Eyeball(*model.eyeball),
                model.residual,
                model.scale_error,
                model.lights and model.lights.places.tolist(),
                model.lights and model.lights.scatter,
                model.frame.tolist(),
                model.correction.tolist(),
                self.quality.get(eye, {}),
                model.alone,
                model.slip.numbers(),
                model.vergent,
                model.centre_mm,
                model.scene_delay_s,
                self.checks.get(eye, []),
            )
            for eye, model in sorted(self.eyes.items())
        ]
        return msgspec.to_builtins(_File(FORMAT_VERSION, self.subject, eyes), enc_hook=float)

    @staticmethod
    def from_dict(stored: Any) -> "Calibration":
        version = stored.get("format_version") if isinstance(stored, dict) else None
        if version not in (*range(1, FORMAT_VERSION + 1), None):
            raise CalibrationError(
                f"it has format version {version}, but this gazed reads up to version "
                f"{FORMAT_VERSION}; upgrade gazed"
            )
        try:
            file = msgspec.convert(stored, _File)
        except msgspec.ValidationError as error:
            raise CalibrationError(
                f"it is not a calibration from `gazed calibrate` ({error})"
            ) from None
        models: dict[int, EyeModel] = {eye.id: _model(eye) for eye in file.eyes}
        quality: dict[int, Figures] = {eye.id: eye.quality for eye in file.eyes}
        return Calibration(file.subject, models, quality, {eye.id: eye.checks for eye in file.eyes})


def _model(eye: _Eye) -> EyeModel:
    lights = Lights(np.array(eye.lights), eye.light_scatter or 1.0) if eye.lights else None
    return EyeModel(
        Eyeball(*msgspec.structs.astuple(eye.eyeball)),
        eye.residual,
        eye.scale_error,
        np.array(eye.frame),
        np.array(eye.correction),
        calibrated=True,
        alone=eye.alone,
        lights=lights,
        slip=Slip.of(*eye.slip),
        vergent=eye.vergent,
        centre_mm=eye.centre_mm,
        scene_delay_s=eye.scene_delay_s,
    )

"""A subject's calibration as plain values, for files and for the wire."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from calibration.arrays import Floats
from calibration.eyeball import Eyeball
from calibration.model import EyeModel
from calibration.slippage import MOST_LIGHTS, Lights

FORMAT_VERSION = 1


class CalibrationError(ValueError):
    """The message names the cause."""


@dataclass(frozen=True)
class Calibration:
    subject: str = ""
    eyes: dict[int, EyeModel] = field(default_factory=dict)
    quality: dict[int, dict[str, float | None]] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        eyes = [
            {
                "id": eye,
                "eyeball": model.eyeball._asdict(),
                "misfit": model.residual,
                "doubt": model.scale_error,
                "lights": model.lights and model.lights.places.tolist(),
                "light_scatter": model.lights and model.lights.scatter,
                "frame": model.frame.tolist(),
                "correction": model.correction.tolist(),
                "quality": self.quality.get(eye, {}),
            }
            for eye, model in sorted(self.eyes.items())
        ]
        return {"format_version": FORMAT_VERSION, "subject": self.subject, "eyes": eyes}

    @staticmethod
    def from_dict(stored: Any) -> "Calibration":
        try:
            if (version := stored["format_version"]) != FORMAT_VERSION:
                raise CalibrationError(
                    f"it has format version {version}, but this gazed reads version "
                    f"{FORMAT_VERSION}; upgrade gazed"
                )
            eyes = {(0, 1).index(each["id"]): each for each in stored["eyes"]}
            return Calibration(
                str(stored["subject"]),
                {eye: _model(each) for eye, each in eyes.items()},
                {eye: _figures(each["quality"]) for eye, each in eyes.items()},
            )
        except CalibrationError:
            raise
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
            raise CalibrationError("it is not a calibration from `gazed calibrate`") from None


def _numbers(values: Any, *shape: int) -> Floats:
    array = np.array(values, float).reshape(shape)
    if not (abs(array) < 1e7).all():
        raise ValueError
    return array


def _figures(stored: Any) -> dict[str, float | None]:
    return {str(k): None if v is None else float(_numbers(v)) for k, v in stored.items()}


def _model(stored: dict[str, Any]) -> EyeModel:
    eyeball = Eyeball(*_numbers([stored["eyeball"][name] for name in Eyeball._fields], -1).tolist())
    sizes = [stored["misfit"], stored["doubt"], stored["light_scatter"] or 1]
    residual, scale_error, scatter = _numbers(sizes, 3).tolist()
    if min(residual, scatter, eyeball.z, eyeball.focal_px) <= 0:
        raise ValueError
    places = stored["lights"]
    lights = Lights(_numbers(places, -1, 6, 2)[:MOST_LIGHTS], scatter) if places else None
    frame, correction = _numbers(stored["frame"], 3, 3), _numbers(stored["correction"], 6, 2)
    return EyeModel(eyeball, residual, scale_error, lights, frame, correction, calibrated=True)

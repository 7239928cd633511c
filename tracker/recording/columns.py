"""The columns of a recording's tables."""


def axes(*names: str) -> list[str]:
    return [f"{name}_{axis}" for name in names for axis in "xyz"]


def _columns(kind: str, *names: str) -> list[tuple[str, str]]:
    return [(name, kind) for name in names]


_SAMPLE = [
    ("eye", "i1"),
    ("valid", "?"),
    *_columns("i8", "seq", "frame_id", "capture_ns"),
    *_columns("f8", "timestamp", "confidence"),
]
PUPIL_COLUMNS = [
    *_SAMPLE,
    *_columns("f8", "x", "y", "minor", "major", "angle_deg", "norm_x", "norm_y"),
]
PUPIL_3D_COLUMNS = [
    *(("eye", "i1"), ("capture_ns", "i8"), ("timestamp", "f8"), ("model_id", "i4")),
    *_columns("f4", "diameter_mm", "model_confidence", *axes("sphere", "normal")),
    *_columns("f4", "sphere_radius", "projected_x", "projected_y", "projected_size"),
]
GAZE_COLUMNS = [
    *_SAMPLE,
    ("calibrated", "?"),
    *_columns("f8", "x_deg", "y_deg"),
    *_columns("f4", "norm_x", "norm_y", *axes("point")),
]

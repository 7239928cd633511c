"""What every examination's result has."""

from typing import NamedTuple

from msgspec import Struct

from tracker.core.version import VERSION

NONE, INCONCLUSIVE = "none", "inconclusive"


class Verdict(NamedTuple):
    finding: str
    reason: str  # for `inconclusive`, the cause and what to do


class EyeQuality(Struct):
    seen_percent: float
    noise_deg: float | None
    span_deg: float | None  # horizontal


class Quality(Struct):
    from_s: float
    to_s: float
    rate_hz: float
    eyes: dict[str, EyeQuality]


class Mark(NamedTuple):
    start_s: float
    end_s: float
    axis: int  # of the degrees


class Result(Struct, kw_only=True):
    """Each examination adds its own measures. `--json` prints these fields."""

    input: str
    subject: str
    finding: str
    reason: str
    notes: list[str]
    recording: str | None = None  # that a live examination was saved in
    report: str | None = None
    examination: str = ""
    recorded_at: str | None = None  # in ISO 8601, if the input says
    viewing_distance_mm: float | None = None
    rig: str | None = None
    version: str = VERSION

    def figures(self) -> list[str]:
        """Sentences that belong wherever the finding is stated."""
        return []

    def marks(self) -> list[Mark]:
        """Stretches of its traces to pick out in the report."""
        return []

"""What every examination's result has."""

from typing import NamedTuple

from msgspec import Struct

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


class Result(Struct, kw_only=True):
    """Each examination adds its own measures. `--json` prints these fields."""

    input: str
    subject: str
    finding: str
    reason: str
    notes: list[str]
    recording: str | None = None  # that a live examination was saved in
    report: str | None = None

    def figures(self) -> list[str]:
        """Sentences that belong wherever the finding is stated."""
        return []

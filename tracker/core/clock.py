"""The one clock. It is shared by all processes of a machine."""

import math
import time

SECOND = 1_000_000_000
MILLISECOND = 1_000_000

now_ns = time.perf_counter_ns


def sleep_until(deadline_ns: int) -> None:
    remaining = deadline_ns - now_ns()
    if remaining > 0:
        time.sleep(remaining / SECOND)


def percentiles_ms(durations_ns: list[int]) -> dict[str, float] | None:
    """p50, p99 and max by nearest rank, so each is a duration that really occurred."""
    if not durations_ns:
        return None
    ordered = sorted(durations_ns)
    ranks = {"p50": 50, "p99": 99, "max": 100}
    return {
        name: ordered[math.ceil(len(ordered) * rank / 100) - 1] / MILLISECOND
        for name, rank in ranks.items()
    }

"""Light-to-application latency: step the illuminator, and wait for the stream to show it."""

import itertools
import random
import statistics
from collections.abc import Iterator

from tracker.core.clock import MILLISECOND, SECOND, now_ns, percentiles_ms, sleep_until
from tracker.core.errors import GazedError, InputError
from tracker.stream.client import Client
from tracker.stream.messages import Message
from tracker.tools.latency.report import BUDGET_MS

DIMMED = 0.5  # of the rig's own levels, which are never exceeded
SETTLE_NS = 250 * MILLISECOND
PATIENCE_NS = SECOND
LEAST_STEP = 4.0  # grey levels
INCLUDES = "the serial command, the wait for the next frame, exposure, readout and tracking"


def measure_flashes(client: Client, seconds: float) -> Message:
    status = client.status()
    light = status["illuminator"]
    if not light or not (light["dark"] or light["bright"]):
        raise InputError("--flash needs a lit illuminator; add an [illuminator] to the rig file")
    full = {bank: light[bank] for bank in ("dark", "bright")}
    dimmed = {bank: int(DIMMED * level) for bank, level in full.items()}
    eyes = [eye["id"] for eye in status["eyes"]]
    stream = client.messages(*client.pupil_topics(), silence_s=5)
    try:
        high, low = (_brightness(client, stream, levels) for levels in (full, dimmed))
        for eye in eyes:
            if not high.get(eye, 0) - low.get(eye, 255) >= LEAST_STEP:
                raise GazedError(
                    f"eye {eye} does not see the illuminator change; aim it at a surface"
                )
        halfway = {eye: (high[eye] + low[eye]) / 2 for eye in eyes}
        delays_ns: list[int] = []
        end_ns = now_ns() + seconds * SECOND
        for levels in itertools.cycle((full, dimmed)):
            # Steps must fall anywhere in a frame, as a stimulus would.
            sleep_until(now_ns() + random.randrange(30, 70) * MILLISECOND)
            delays_ns += _step(client, stream, levels, halfway, rising=levels is full)
            if now_ns() > end_ns:
                break
    finally:
        client.request("illuminator.set", **full)
    figures = percentiles_ms(delays_ns)
    return {"steps": len(delays_ns), "latency_ms": figures, "includes": INCLUDES}


def _brightness(client: Client, stream: Iterator[Message], levels: Message) -> dict[int, float]:
    sent_ns, seen = client.request("illuminator.set", **levels)["sent_ns"], dict[int, list[float]]()
    for message in itertools.takewhile(lambda m: m["capture_ns"] < sent_ns + 2 * SETTLE_NS, stream):
        if message["capture_ns"] > sent_ns + SETTLE_NS:
            seen.setdefault(message["id"], []).append(message["brightness"])
    return {eye: statistics.median(values) for eye, values in seen.items()}


def _step(
    client: Client,
    stream: Iterator[Message],
    levels: Message,
    halfway: dict[int, float],
    rising: bool,
) -> list[int]:
    sent_ns, delays_ns = client.request("illuminator.set", **levels)["sent_ns"], dict[int, int]()
    while len(delays_ns) < len(halfway):
        message, delay_ns = next(stream), now_ns() - sent_ns
        changed = (message["brightness"] > halfway[message["id"]]) == rising
        if changed and message["publish_ns"] > sent_ns:
            delays_ns.setdefault(message["id"], delay_ns)
        elif delay_ns > PATIENCE_NS:
            raise GazedError(
                "a step of the light never showed; keep the scene and the room's light still"
            )
    return list(delays_ns.values())


def with_flashes(report: Message, flashes: Message) -> Message:
    p99 = flashes["latency_ms"]["p99"]
    late = [f"light to subscriber p99 is {p99:.2f} ms, over {BUDGET_MS:g} ms"] * (p99 > BUDGET_MS)
    failures = report["failures"] + late
    return {**report, "flash": flashes, "failures": failures, "passed": not failures}

"""Subscribing for a while, and keeping the times."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tracker.core.clock import SECOND, now_ns
from tracker.stream.client import Client
from tracker.stream.messages import Message
from tracker.stream.samples import GazeSample, PupilSample
from tracker.tools.latency.hop import bare_hops

SILENCE_S = 15.0
SETTLE_NS = SECOND // 4  # while the subscription is new, and the hop's process has just started


@dataclass
class EyeTally:
    """Counts over one eye's samples."""

    first: PupilSample
    last: PupilSample
    received: int = 0
    valid: int = 0


@dataclass
class Measurement:
    status: Message
    seconds: float
    eyes: dict[int, EyeTally] = field(default_factory=dict)
    # Plain integers, which the garbage collector never has to stop and look through.
    arrival_ns: list[int] = field(default_factory=list)
    total_ns: list[int] = field(default_factory=list)
    wait_ns: list[int] = field(default_factory=list)
    detect_ns: list[int] = field(default_factory=list)
    deliver_ns: list[int] = field(default_factory=list)
    gaze_ns: list[int] = field(default_factory=list)
    hop_ns: list[int] = field(default_factory=list)

    def add(self, sample: PupilSample) -> None:
        tally = self.eyes.setdefault(sample.eye, EyeTally(sample, sample))
        tally.last = sample
        tally.received += 1
        tally.valid += sample.valid
        self.arrival_ns.append(sample.arrival_ns)
        self.total_ns.append(sample.arrival_ns - sample.capture_ns)
        self.wait_ns.append(sample.detect_start_ns - sample.capture_ns)
        self.detect_ns.append(sample.publish_ns - sample.detect_start_ns)
        self.deliver_ns.append(sample.arrival_ns - sample.publish_ns)


def measure(
    client: Client, seconds: float, on_sample: Callable[[PupilSample], None] | None = None
) -> Measurement:
    client.status()  # so that a missing daemon is reported before anything is started
    with bare_hops() as hops:
        measurement, start_ns = Measurement(client.status(), seconds), now_ns() + SETTLE_NS
        for sample in client.samples(silence_s=SILENCE_S):
            if sample.arrival_ns < start_ns:
                hops.clear()
                continue
            if isinstance(sample, GazeSample):
                measurement.gaze_ns.append(sample.arrival_ns - sample.capture_ns)
                continue
            measurement.add(sample)
            if on_sample:
                on_sample(sample)
            if sample.arrival_ns > start_ns + seconds * SECOND:
                break
        measurement.hop_ns = list(hops)
    return measurement

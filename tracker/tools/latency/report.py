"""A measurement's figures and verdict, as plain values and as text."""

import contextlib
import os
import platform
import re
import time
from pathlib import Path

from tracker.core.clock import MILLISECOND, SECOND, percentiles_ms
from tracker.stream.messages import Message
from tracker.tools.latency.measure import EyeTally, Measurement

BUDGET_MS = 20.0
MOST_DROPPED = 0.001
LEAST_RATE = 0.95  # of the rate asked for
LEAVES_OUT = "exposure, sensor readout and USB transfer; for a file, its decoding, done ahead"
STAGES = {
    "wait": "frame due to detector start",
    "detect": "detector start to publish",
    "deliver": "publish to subscriber",
}


def machine() -> str:
    """With no name of its own, since a report may be published."""
    processor = platform.processor() or platform.machine()
    with contextlib.suppress(OSError):
        named = re.search(
            r"^(?:model name|Model)\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.M
        )
        processor = named[1] if named else processor
    system = f"{platform.system()} {platform.release()}"
    return f"{processor}, {os.cpu_count()} cores, {system}, Python {platform.python_version()}"


def _eye(status: Message, tally: EyeTally | None, end_ns: int) -> Message:
    described = ("id", "source", "width", "height", "timestamp_kind", "backend", "fps_asked")
    eye = {name: status[name] for name in described}
    if "mode" in status and (fps := status["fps_asked"] or status["fps"]):  # a live camera
        # From the middle of the exposure, and a whole frame's time to read the sensor out.
        eye["estimated_camera_ms"] = (status["exposure_ms"] or 1000 / fps) / 2 + 1000 / fps
    if tally is None:
        return {**eye, "fps": 0.0, "samples": 0, "dropped": 0, "valid": 0}
    first, last = tally.first, tally.last
    # An eye that fell silent is timed to the end of the run, not to its own last frame.
    span_ns = max(last.capture_ns, end_ns - SECOND // 4) - first.capture_ns
    return {
        **eye,
        "fps": (tally.received - 1) * SECOND / span_ns if span_ns else 0.0,
        "samples": tally.received,
        "dropped": last.frame_id - first.frame_id + 1 - tally.received,
        "valid": tally.valid,
    }


def _failures(eye: Message) -> list[str]:
    failures, frames = [], eye["samples"] + eye["dropped"]
    if eye["dropped"] > MOST_DROPPED * frames:
        failures.append(f"dropped {eye['dropped']} of {frames} frames, over {MOST_DROPPED:.1%}")
    if eye["fps"] < LEAST_RATE * (eye["fps_asked"] or 0):
        failures.append(
            f"ran at {eye['fps']:.1f} fps, under {LEAST_RATE:.0%} of {eye['fps_asked']:g}"
        )
    if not eye["valid"]:
        failures.append("had no valid pupil")
    return [f"eye {eye['id']} {failure}" for failure in failures]


def summarise(measured: Measurement) -> Message:
    end_ns = max(tally.last.capture_ns for tally in measured.eyes.values())
    eyes = [_eye(eye, measured.eyes.get(eye["id"]), end_ns) for eye in measured.status["eyes"]]
    latency = percentiles_ms(measured.total_ns)
    failures = [failure for eye in eyes for failure in _failures(eye)]
    gaze = percentiles_ms(measured.gaze_ns)
    if (p99 := max(each["p99"] if each else 0 for each in (latency, gaze))) > BUDGET_MS:
        failures.insert(0, f"p99 is {p99:.2f} ms, over {BUDGET_MS:g} ms")
    return {
        "date": time.strftime("%Y-%m-%d %H:%M %z"),
        "version": measured.status.get("version"),
        "machine": machine(),
        "rig": measured.status.get("rig"),
        "passed": not failures,
        "failures": failures,
        "seconds": measured.seconds,
        "latency_ms": latency,
        "gaze_latency_ms": gaze,
        "over_budget": sum(total > BUDGET_MS * MILLISECOND for total in measured.total_ns),
        "stages_ms": {name: percentiles_ms(getattr(measured, f"{name}_ns")) for name in STAGES},
        "bare_hop_ms": percentiles_ms(measured.hop_ns),
        "eyes": eyes,
        "leaves_out": LEAVES_OUT,
    }


def as_text(report: Message) -> str:
    def row(label: str, figures: dict[str, float] | None) -> str:
        return f"{label:<32}" + "".join(f"{value:8.2f}" for value in (figures or {}).values())

    lines = [
        f"eye {eye['id']}: {eye['source']}, {eye['width']}x{eye['height']}, {eye['backend']}, "
        f"{eye['fps']:.1f} fps of {eye['fps_asked'] or 'any'}; {eye['samples']} samples, "
        f"{eye['valid']} valid, {eye['dropped']} dropped"
        for eye in report["eyes"]
    ]
    kinds = dict.fromkeys(eye["timestamp_kind"] for eye in report["eyes"])
    flash, gaze, notes = report.get("flash"), report["gaze_latency_ms"], []
    if flash:
        notes.append(f"The {flash['steps']} light steps include {flash['includes']}.")
    elif camera_ms := max(eye.get("estimated_camera_ms", 0) for eye in report["eyes"]):
        total_ms = camera_ms + report["latency_ms"]["p99"]
        notes.append(
            f"Estimate, not measured: exposure and readout add up to {camera_ms:.1f} ms, "
            f"for a p99 of {total_ms:.1f} ms. --flash measures it."
        )
    verdict = f"PASS: p99 is within {BUDGET_MS:g} ms"
    return "\n".join(
        [
            f"gazed {report['version']}, {report['date']}, on {report['machine']}",
            *lines,
            "",
            f"{'latency, ms':<32}{'p50':>8}{'p99':>8}{'max':>8}",
            row("frame to subscriber", report["latency_ms"]),
            *(row(f"  {label}", report["stages_ms"][name]) for name, label in STAGES.items()),
            *([row("frame to subscriber, gaze", gaze)] if gaze else []),
            row("bare ZeroMQ hop", report["bare_hop_ms"]),
            *([row("light to subscriber", flash["latency_ms"])] if flash else []),
            "",
            f"Timed from {' and '.join(kinds)}.",
            f"Leaves out {report['leaves_out']}.",
            *notes,
            verdict if report["passed"] else "FAIL: " + "; ".join(report["failures"]),
        ]
    )

"""How good a recording is, and its page."""

from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from tracker.core.arrays import Floats, Records
from tracker.core.clock import SECOND
from tracker.core.errors import InputError
from tracker.core.eyes import EYES
from tracker.events import classifier
from tracker.events.saccades import BLINK, FIXATION
from tracker.recording.tables import Recording
from tracker.reports import pages
from tracker.stream.messages import Message
from tracker.stream.topics import pupil_topic

LONGEST_JITTER = 3  # frame periods
ABSENT_AFTER_S = 0.5  # at a file's start or end, which the first and last frames never quite reach
FIGURES = {
    "rate_hz": "True rate, Hz",
    "samples": "Samples",
    "dropped": "Frames dropped before tracking",
    "missed": "Samples that never reached the file",
    "absent_s": "Camera or daemon away, s",
    "data_loss_percent": "Data loss, % of frames",
    "blink_percent": "of which in blinks, % of frames",
    "gaze_percent": "Samples with gaze, %",
    "calibrated": "Calibrated",
    "accuracy_deg": "Accuracy at validation, °",
    "precision_deg": "Precision in fixations, ° RMS between samples",
    "saccades": "Saccades",
}


class EyeFigures(NamedTuple):
    figures: Message
    gaze: Records
    saccades: Floats  # rows of amplitude and peak velocity


def _seconds(recording: Recording) -> float:
    captures_ns, (first_ns, last_ns) = recording.pupils["capture_ns"], recording.span_ns
    early_ns, late_ns = captures_ns.min() - first_ns, last_ns - captures_ns.max()
    edges_ns = sum(edge for edge in (early_ns, late_ns) if edge > ABSENT_AFTER_S * SECOND)
    return float(np.ptp(captures_ns) + edges_ns) / SECOND


def _absent_s(recording: Recording, pupils: Records, period_s: float) -> float:
    """The time that no frame stands for. A camera that is away counts no frames as dropped."""
    times_s = pupils["capture_ns"] / SECOND
    restarted = np.diff(pupils["seq"]) <= 0
    counted = np.where(restarted, pupils["seq"][1:] + 1, np.diff(pupils["frame_id"]))
    unexplained_s = np.diff(times_s) - period_s * counted
    edges_s = _seconds(recording) - np.ptp(times_s)
    pauses_s = unexplained_s[unexplained_s > LONGEST_JITTER * period_s]
    return float(pauses_s.sum() + edges_s * (edges_s > ABSENT_AFTER_S))


def eye_quality(recording: Recording, eye: int) -> EyeFigures:
    pupils = recording.pupils[recording.pupils["eye"] == eye]
    gaze = recording.gaze[recording.gaze["eye"] == eye]
    if len(pupils) < 2:
        nothing = dict.fromkeys(FIGURES, None) | {"samples": len(pupils), "calibrated": False}
        lost = {"absent_s": _seconds(recording), "data_loss_percent": 100.0}
        return EyeFigures(nothing | lost, gaze, np.empty((0, 2)))
    times_s, degrees = gaze["capture_ns"] / SECOND, np.column_stack([gaze["x_deg"], gaze["y_deg"]])
    labels = classifier.classify(times_s, degrees)
    saccades = [e for e in classifier.describe(times_s, degrees, labels) if e.label == "saccade"]
    sequence = np.array([(e.amplitude_deg, e.peak_velocity_deg_s) for e in saccades], float)
    steps = np.diff(degrees, axis=0)[(labels[1:] == FIXATION) & (labels[:-1] == FIXATION)]
    frame_steps, sample_steps = np.diff(pupils["frame_id"]), np.diff(pupils["seq"])
    dropped = int(np.maximum(frame_steps - sample_steps, 0)[sample_steps > 0].sum())
    missed = recording.missed.get(pupil_topic(eye), 0)
    seen = recording.observations(eye)
    period_s = float(np.median(np.diff(seen.times_s) / np.maximum(np.diff(pupils["frame_id"]), 1)))
    absent_s = _absent_s(recording, pupils, period_s)
    frames = len(pupils) + dropped + missed + round(absent_s / period_s)
    blinks = classifier.gap_labels(seen.times_s, pupils["valid"], seen.occluded()) == BLINK
    validated = recording.calibration().quality.get(eye, {})
    figures = {
        "rate_hz": (len(pupils) - 1) / float(np.ptp(seen.times_s)),
        "samples": len(pupils),
        "dropped": dropped,
        "missed": missed,
        "absent_s": absent_s,
        "data_loss_percent": 100 * (1 - int(pupils["valid"].sum()) / frames),
        "blink_percent": 100 * int(blinks.sum()) / frames,
        "gaze_percent": 100 * len(gaze) / len(pupils),
        "calibrated": bool(gaze["calibrated"].any()),
        "accuracy_deg": validated.get("accuracy_deg"),
        "precision_deg": float(np.sqrt((steps**2).sum(axis=1).mean())) if len(steps) else None,
        "saccades": len(saccades),
    }
    return EyeFigures(figures, gaze, sequence.reshape(-1, 2))


def _traces(recording: Recording, eyes: dict[int, EyeFigures]) -> Figure:
    start_ns, has_gaze = recording.pupils["capture_ns"].min(), len(recording.gaze) > 0
    rows = {"x_deg": "right, °", "y_deg": "up, °"} if has_gaze else {"x": "x, px", "y": "y, px"}
    figure, axes = pages.panels(3, 1, 5)
    for panel, (name, label) in zip(axes, {**rows, "major": "pupil, px"}.items(), strict=True):
        source = recording.gaze if name.endswith("_deg") else recording.pupils
        for eye in eyes:
            own = source[source["eye"] == eye]
            times_s = (own["capture_ns"] - start_ns) / SECOND
            pages.draw_trace(panel, times_s, own[name], pages.COLOURS[eye], f"{EYES[eye]} eye")
        panel.set_ylabel(label)
        panel.sharex(axes[0])
    axes[-1].set_xlabel("s")
    axes[0].legend(ncols=2, frameon=False, loc="lower right", bbox_to_anchor=(1, 1))
    return figure


def _main_sequence(eyes: dict[int, EyeFigures]) -> Figure:
    figure, (axes,) = pages.panels(1, 1, 2.8)
    for eye, quality in eyes.items():
        axes.plot(*quality.saccades.T, ".", color=pages.COLOURS[eye], markersize=4, alpha=0.6)
    axes.set(xlabel="size, °", ylabel="peak velocity, °/s", xlim=(0, None), ylim=(0, None))
    return figure


def report(recording: Recording) -> tuple[Message, str]:
    """The figures, and the page."""
    if not recording.eyes:
        raise InputError(f"{recording.path} is empty or damaged: it holds no samples")
    if len(recording.pupils) < 2 * len(recording.eyes):
        raise InputError(f"{recording.path} holds too few samples to judge; record for longer")
    filmed = sorted({*recording.eyes, *(eye.id for eye in recording.rig.eyes)})
    eyes, seconds = {eye: eye_quality(recording, eye) for eye in filmed}, _seconds(recording)
    notes = ["The recording is unfinished."] * (not recording.finished)
    notes += ["Parts of the file are damaged, and are left out."] * bool(recording.damaged_chunks)
    notes += ["It holds no gaze: the eye model was never trusted."] * (not len(recording.gaze))
    rows = (
        [label, *(eye.figures[name] for eye in eyes.values())] for name, label in FIGURES.items()
    )
    parts = [
        *(pages.paragraph(note, "caution") for note in notes),
        pages.table(["", *(f"{EYES[eye]} eye" for eye in eyes)], rows),
        pages.heading("Traces"),
        pages.picture(_traces(recording, eyes), "Position and pupil size over time"),
    ]
    if any(len(eye.saccades) for eye in eyes.values()):
        parts += [pages.heading("Main sequence"), pages.picture(_main_sequence(eyes), "Saccades")]
    about = f"{recording.path.name} · subject {recording.subject or 'unnamed'} · {seconds:.1f} s"
    summary = {
        "input": str(recording.path),
        "subject": recording.subject,
        "seconds": seconds,
        "finished": recording.finished,
        "eyes": [{"id": eye, **quality.figures} for eye, quality in eyes.items()],
    }
    return summary, pages.page("Recording quality", about, *parts)

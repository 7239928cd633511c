"""The page that says how good a recording is."""

from collections.abc import Iterable

import numpy as np
from matplotlib.figure import Figure

from tracker.core.clock import SECOND
from tracker.core.errors import InputError
from tracker.core.eyes import EYES
from tracker.recording.tables import Recording
from tracker.reports import pages
from tracker.reports.tally import ABSENT_AFTER_S, FIGURES, EyeTally
from tracker.stream.messages import Message

NAMES = (*(f"{side} eye" for side in EYES), "both eyes")
PANELS = (  # each shows the first of its columns that there is
    {"x_deg": "right, °", "x": "x, px"},
    {"y_deg": "up, °", "y": "y, px"},
    {"diameter_mm": "pupil, mm", "major": "pupil, px"},
)


def _traces(eyes: list[EyeTally]) -> Figure:
    known = (
        [each for each in panel.items() if any(e.lines[each[0]] for e in eyes)] for panel in PANELS
    )
    shown = [columns[0] for columns in known if columns] or [("x", "no pupil")]
    figure, axes = pages.panels(len(shown), 1, 0.5 + 1.5 * len(shown))
    for panel, (name, label) in zip(axes, shown, strict=True):
        for eye in eyes:
            for index, line in enumerate(eye.lines[name] or [(np.empty(0), np.empty(0))]):
                panel.plot(
                    *line,
                    color=pages.COLOURS[eye.eye],
                    linewidth=0.8,
                    label=None if index else NAMES[eye.eye],
                )
        panel.set_ylabel(label)
        panel.sharex(axes[0])
    axes[-1].set_xlabel("s")
    axes[0].legend(ncols=2, frameon=False, loc="lower right", bbox_to_anchor=(1, 1))
    return figure


def _main_sequence(eyes: list[EyeTally]) -> Figure:
    figure, (axes,) = pages.panels(1, 1, 2.8)
    for eye in eyes:
        points = np.array(eye.saccades, float).reshape(-1, 2).T
        axes.plot(*points, ".", color=pages.COLOURS[eye.eye], markersize=4, alpha=0.6)
    axes.set(xlabel="size, °", ylabel="peak velocity, °/s", xlim=(0, None), ylim=(0, None))
    return figure


def _seconds(captures_ns: list[int], spans_ns: list[int]) -> float:
    edges_ns = min(captures_ns) - spans_ns[0], spans_ns[-1] - max(captures_ns)
    absent_ns = sum(edge for edge in edges_ns if edge > ABSENT_AFTER_S * SECOND)
    return (max(captures_ns) - min(captures_ns) + absent_ns) / SECOND


def report(pieces: Iterable[Recording]) -> tuple[Message, str]:
    """The figures, and the page."""
    tallies, subjects = dict[int, EyeTally](), dict[str, None]()
    captures_ns, spans_ns = list[int](), list[int]()
    for piece in pieces:
        for eye in sorted({*tallies, *piece.eyes, *(eye.id for eye in piece.rig.eyes)}):
            tallies.setdefault(eye, EyeTally(eye)).add(piece)
        if len(own_ns := piece.pupils["capture_ns"]):
            captures_ns += [int(own_ns.min()), int(own_ns.max())]
        spans_ns += piece.span_ns
        subjects |= dict.fromkeys(piece.subjects)
        path, finished, damaged = piece.path, piece.finished, piece.damaged_chunks
        del piece, own_ns  # before the next is read
    if not captures_ns:
        raise InputError(f"{path} is empty or damaged: it holds no samples")
    eyes, seconds = [tallies[eye] for eye in sorted(tallies)], _seconds(captures_ns, spans_ns)
    figures, subject = [eye.figures(seconds) for eye in eyes], ", ".join(subjects)
    if all(each["samples"] < 2 for each in figures):
        raise InputError(f"{path} holds too few samples to judge; record for longer")
    notes = ["The recording is unfinished."] * (not finished)
    notes += ["Parts of the file are damaged, and are left out."] * bool(damaged)
    notes += ["It holds no gaze."] * (not any(each["gaze_percent"] for each in figures))
    rows = ([label, *(each[name] for each in figures)] for name, label in FIGURES.items())
    parts = [
        *(pages.paragraph(note, "caution") for note in notes),
        pages.table(["", *(NAMES[eye.eye] for eye in eyes)], rows),
        pages.heading("Traces"),
        pages.picture(_traces(eyes), "Position and pupil size over time"),
    ]
    if any(eye.saccades for eye in eyes):
        parts += [pages.heading("Main sequence"), pages.picture(_main_sequence(eyes), "Saccades")]
    summary = {
        "input": str(path),
        "subject": subject,
        "seconds": seconds,
        "finished": finished,
        "eyes": [{"id": eye.eye, **each} for eye, each in zip(eyes, figures, strict=True)],
    }
    about = f"{path.name} · subject {subject or 'unnamed'} · {seconds:.1f} s"
    return summary, pages.page("Recording quality", about, *parts)

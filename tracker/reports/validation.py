"""The plot of a calibration's validation."""

from pathlib import Path

from tracker.core.eyes import EYES
from tracker.core.outputs import atomic_write
from tracker.reports import pages
from tracker.stream.messages import Message


def save_validation_plot(summary: Message, path: Path) -> None:
    """From a calibration's summary."""
    figure, axes = pages.panels(1, len(summary["eyes"]), 3.6)
    for panel, eye in zip(axes, summary["eyes"][::-1], strict=True):
        for check in eye["checks"]:
            panel.plot(*check["target"], "o", color=pages.GREY, fillstyle="none", markersize=12)
            line = zip(check["target"], check["gaze"], strict=True)
            panel.plot(*line, "o-", color=pages.COLOURS[eye["id"]], markevery=[1], markersize=4)
        verdict = f"{eye['accuracy_deg']:.2f}°" if eye["passed"] else "failed"
        panel.set(title=f"{EYES[eye['id']]} eye: {verdict}", xlabel="right, °", ylabel="up, °")
        panel.set_aspect("equal", "datalim")
    with atomic_write(path) as draft:
        figure.savefig(draft, dpi=130)

"""The nystagmus report's own parts."""

from tracker.exams.nystagmus.analysis import NystagmusResult
from tracker.reports import pages

HEADER = ["Shown", "Beats", "Slow phase, °/s", "Peak", "Frequency, Hz", "Amplitude, °", "Gain"]


def _velocities(result: NystagmusResult) -> str:
    figure, (panel,) = pages.panels(1, 1, 2.2)
    for axis, label, marker in (("x", "to the right", "o"), ("y", "upwards", "^")):
        if own := [each for each in result.slow_phases if each.axis == axis]:
            times_s = [(each.start_s + each.end_s) / 2 for each in own]
            panel.plot(times_s, [each.velocity_deg_s for each in own], marker, ms=3, label=label)
    panel.axhline(0, color=pages.GREY, lw=0.8)
    panel.set(xlim=(result.quality.from_s, result.quality.to_s), xlabel="s", ylabel="°/s")
    figure.legend(ncols=2, frameon=False, loc="outside upper right", fontsize=8)
    return pages.picture(figure, "The velocity of each slow phase")


def parts(result: NystagmusResult) -> list[str]:
    rows = [
        [
            name,
            each.finding,
            pages.number(each.slow_phase_deg_s if each.beats else None, 1),
            pages.number(each.peak_slow_phase_deg_s, 1),
            pages.number(each.frequency_hz, 1),
            pages.number(each.amplitude_deg, 1),
            pages.number(each.gain, 2),
        ]
        for name, each in result.conditions.items()
    ]
    found = [pages.heading("In each condition"), pages.table(HEADER, rows)] if rows else []
    if result.slow_phases:
        found += [pages.heading("Slow-phase velocity over time"), _velocities(result)]
    return found

"""gazed rig, gazed build and gazed doctor"""

import sys
from pathlib import Path
from typing import Any

import click

from firmware_config.rig_file import PROFILES
from tracker.cli import options
from tracker.core.eyes import EYES
from tracker.core.outputs import SHARED_FILE, atomic_write, refuse_existing


@click.group()
def rig() -> None:
    """Make and check rig files."""


@rig.command()
@click.argument("name", type=click.Choice(sorted(PROFILES)))
def profile(name: str) -> None:
    """Print a rig file to start from, or the udev rules."""
    click.echo(PROFILES[name].read_text(), nl=False)


@rig.command()
@options.rig_choice
@click.option("--out", required=True, type=options.PATH, help="The new rig file.")
def check(out: Path, **choice: Any) -> None:
    """Find each camera's eye, rotation and mirroring, with someone wearing the headset."""
    from firmware_config.rig_file import rig_text
    from tracker.tools.checkup.rig_check import checked

    def ask(prompt: str) -> None:
        click.prompt(f"{prompt}. Press Enter and hold it", "", show_default=False)

    refuse_existing(out)
    found = checked(options.chosen_rig(**choice), ask)
    with atomic_write(out, SHARED_FILE) as draft:
        draft.write_text(rig_text(found), "utf-8")
    for camera in found.cameras:
        mirrored = "mirrored" if camera.view.mirror else "not mirrored"
        click.echo(
            f"{camera.source}: {EYES[camera.eye]} eye, rotate {camera.view.rotate}, {mirrored}"
        )
    click.echo(f"wrote {out}")


@click.group()
def build() -> None:
    """Compile the parts that are not Python."""


@build.command()
@click.option("--sdk", required=True, type=options.PATH, help="The Camera SDK's folder.")
def optitrack(sdk: Path) -> None:
    """Build the OptiTrack bridge against your own Camera SDK."""
    from firmware_config.building import build_bridge

    click.echo(f"built {build_bridge(sdk)}")


@build.command()
@click.option("--out", type=options.PATH, default="illuminator.hex")
def firmware(out: Path) -> None:
    """Build the illuminator's firmware for an Arduino Uno or Nano."""
    from firmware_config.building import build_firmware

    refuse_existing(out)
    with atomic_write(out, SHARED_FILE) as draft:
        build_firmware(draft)
    click.echo(f"wrote {out}; upload it with: avrdude -c arduino -p m328p -P PORT -U flash:w:{out}")


@click.command()
@options.rig_choice
@click.option("--seconds", type=options.Number(0.5, 600), default=3.0, help="To watch each rig.")
@click.option("--report", type=options.PATH, help="Also write the findings to a new text file.")
@options.as_json
def doctor(seconds: float, report: Path | None, as_json: bool, **choice: Any) -> None:
    """Check this machine and its cameras, and say how to mend what is wrong.

    Stop the daemon first. The report holds no pictures.
    """
    from tracker.tools.checkup.doctor import PROBLEM, examine

    if report:
        refuse_existing(report)
    chosen = options.chosen_rig(**choice) if choice["sources"] or choice["rig"] else None
    lines, healthy = [], True
    for finding in examine(chosen, seconds):
        lines.append(f"{finding.level:<8} {finding.subject}: {finding.text}\n")
        healthy &= finding.level != PROBLEM
        if as_json:
            options.print_json(finding._asdict())
        else:
            click.echo(lines[-1], nl=False)
    if report:
        with atomic_write(report) as draft:
            draft.write_text("".join(lines).replace(str(Path.home()), "~"), "utf-8")
    sys.exit(0 if healthy else 1)

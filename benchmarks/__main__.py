"""python -m benchmarks --data DIR [SECTION...]"""

from pathlib import Path

import click

from benchmarks import (
    ablation,
    accuracy,
    commands,
    events,
    examinations,
    faces,
    gaze,
    geometry,
    palsy,
    rate,
    real_calibrations,
    real_gaze,
    recording,
    reflexes,
    scene,
    soak,
    speed,
    stream,
)
from benchmarks.peers import Setup

SECTIONS = {
    "accuracy": accuracy.accuracy,
    "speed": speed.speed,
    "precision": geometry.precision,
    "bias": geometry.bias,
    "hard": accuracy.hard,
    "blind-spots": accuracy.blind,
    "unlabelled": accuracy.unlabelled,
    "ablation": ablation.ablation,
    "endurance": ablation.endurance,
    "gaze": gaze.gaze,
    "real-gaze": real_gaze.real_gaze,
    "real-calibrations": real_calibrations.real_calibrations,
    "markers": scene.markers,
    "free-head": scene.free_head,
    "events": events.events,
    "palsy": palsy.palsy,
    "palsy-held-out": palsy.palsy_held_out,
    "nystagmus": reflexes.nystagmus,
    "rendered-nystagmus": reflexes.rendered_nystagmus,
    "reflex": reflexes.reflex,
    "frame-rate": reflexes.frame_rate,
    "palsy-faults": palsy.palsy_faults,
    "rendered-faults": examinations.rendered_faults,
    "rendered-palsy": examinations.rendered_palsy,
    "rendered-strabismus": examinations.rendered_strabismus,
    "centres": faces.centres,
    "photos": faces.photo_squints,
    "filmed-palsy": faces.filmed_palsy,
    "face-speed": faces.face_speed,
    "stream": stream.stream,
    "recording": recording.recording,
    "commands": commands.commands,
    "rate": rate.rate,
    "cost": rate.cost,
    "ten-hours": commands.ten_hours,
    "soak": soak.soak,
}


@click.command(context_settings={"show_default": True})
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
@click.option(
    "--data", required=True, type=click.Path(exists=True, path_type=Path), help="Holds eyes/."
)
@click.option("--out", type=Path, default="benchmarks/results", help="For the contact sheets.")
@click.option("--peers", type=Path, default=".venv-peers", help="For the peers' environments.")
@click.option("--alone", is_flag=True, help="Leave the peers out.")
def main(sections: tuple[str, ...], data: Path, out: Path, peers: Path, alone: bool) -> None:
    """Print the tables of docs/benchmarks.md: the SECTIONS named, or all but the longest."""
    setup = Setup(data, out, None if alone else peers)
    for name in sections or [name for name in SECTIONS if name not in ("soak", "ten-hours")]:
        SECTIONS[name](setup)


if __name__ == "__main__":
    main()

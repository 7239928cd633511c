"""Strabismus: nine positions with both eyes, and then with each alone."""

from tracker.core.targets import LOOK_AROUND, Target
from tracker.exams.registry import Examination, later
from tracker.procedures.layouts import GRID, HOLD_S, Field, Step, cover, preamble, winks

ALIGNMENT = "alignment"
RING = ("right", "top right", "top", "top left", "left", "bottom left", "bottom", "bottom right")
POSITIONS = ("centre", *RING)
SETTLING_S = 3.0  # for a latent deviation to come out under the cover, or to go again


def script(field: Field, _repeats: int = 0) -> list[Step]:
    """Both eyes first, before a cover can break their fusion.

    It ends as it began, with each eye closed in turn. A squint shows the same both times; a turn
    of the head or a slip does not.
    """

    def holds(names: tuple[str, ...], covered: int | None, settling_s: float) -> list[Target]:
        first = field.target(0, 0, settling_s, LOOK_AROUND, "centre")
        held = [field.target(*GRID[name], HOLD_S, ALIGNMENT, name) for name in (*names, "centre")]
        return [target._replace(covered=covered) for target in (first, *held)]

    # A pen cannot be held in the same place three times over, except straight ahead.
    positions = () if field.by_hand else POSITIONS
    return [
        *preamble(field),
        *holds(positions, None, HOLD_S),
        cover(1),
        *holds(positions, 1, SETTLING_S),
        cover(0),
        *holds(positions, 0, SETTLING_S),
        "Take the cover away.",
        *holds((), None, SETTLING_S / 2),
        *(wink._replace(purpose=ALIGNMENT) for wink in winks(field)),
    ]


EXAMINATION = Examination(
    name="strabismus",
    title="Eye alignment",
    summary="Measure the eyes' alignment: by a cover test, or in recordings, traces and photos.",
    words={
        "none": "No manifest deviation was found.",
        "esotropia": "The eyes are turned inwards (esotropia).",
        "exotropia": "The eyes are turned outwards (exotropia).",
        "vertical": "One eye is higher than the other.",
    },
    purposes=(ALIGNMENT,),
    script=script,
    analyse=later("tracker.exams.strabismus.analysis:analyse"),
    page=later("tracker.exams.strabismus.page:parts"),
    demo="sim:esotropia:left:20",
    from_picture=later("tracker.exams.strabismus.hirschberg:from_picture"),
    compared={
        "horizontal_pd": ("Inward deviation, PD", 4.0),
        "vertical_pd": ("Vertical deviation, PD", 4.0),
        "latent.horizontal_pd": ("Latent inward deviation, PD", 5.0),
        "incomitance_pd": ("Change across the positions, PD", 5.0),
    },
)

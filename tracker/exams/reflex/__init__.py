"""The pupils' light reflex: flashes to both eyes, and then to each alone."""

from tracker.core.targets import Target
from tracker.exams.registry import Examination, later
from tracker.procedures.layouts import Field, Step, cover, preamble

FLASH, ONSET = "flash", "onset"
ADAPTING_S, LIT_S, DARK_S = 5.0, 1.0, 5.0
WARNING = (
    "Bright flashes follow. They can bring on migraine or a seizure in people who are prone to "
    "those. Dim the room, and go on only if that is safe."
)


def script(field: Field, repeats: int = 2) -> list[Step]:
    """A screen lights both eyes, so a cover does what swinging a torch would."""

    def flashes(covered: int | None) -> list[Target]:
        dark = field.target(0, 0, DARK_S, FLASH, "light off")._replace(
            brightness=0.0, covered=covered
        )
        lit = dark._replace(name="light on", seconds=LIT_S, brightness=1.0)
        return [dark._replace(seconds=ADAPTING_S), *[lit, dark] * repeats]

    return [*preamble(field), WARNING, *flashes(None), cover(1), *flashes(1), cover(0), *flashes(0)]


EXAMINATION = Examination(
    name="reflex",
    title="Pupillary light reflex",
    summary="Measure the pupils' response to light: live, or in recordings and CSV traces.",
    words={
        "reactive": "Each pupil that was seen reacts to light.",
        "unreactive": "No reaction to light was found.",
        "unequal": "One pupil constricts much less than the other.",
        "afferent-right": "Light in the right eye gives the weaker response (an afferent defect).",
        "afferent-left": "Light in the left eye gives the weaker response (an afferent defect).",
    },
    purposes=(FLASH,),
    script=script,
    analyse=later("tracker.exams.reflex.analysis:analyse"),
    page=later("tracker.exams.reflex.page:parts"),
    demo="sim:afferent:left:0.5",
    repeats=2,
    needs_sides=False,
    needs_gaze=False,
    draws=True,
    marker=(ONSET, "The second at which a light came on. Repeat it for several."),
    compared={
        "latency_s": ("Latency, s", 0.04),
        "initial_mm": ("Initial size, mm", 1.0),
        "constriction_percent": ("Constriction, %", 10.0),
        "peak_velocity_mm_s": ("Peak velocity, mm/s", 1.3),
        "afferent.left_to_right": ("Response to the left eye ÷ the right", 0.1),
    },
)

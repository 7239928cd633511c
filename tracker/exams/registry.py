"""What an examination is, and those that there are."""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tracker.core.errors import InputError
from tracker.core.registry import Registry
from tracker.procedures.layouts import Field, Step

if TYPE_CHECKING:
    from tracker.exams.results import Result
    from tracker.traces.options import Reading
    from tracker.traces.traces import Traces


@dataclass(frozen=True)
class Examination:
    """All that the command line, the console and the reports need to know of one."""

    name: str
    title: str
    summary: str  # its help
    words: dict[str, str]  # a sentence for each finding
    purposes: tuple[str, ...]  # of the targets that mark it in a recording
    script: Callable[[Field, int], Sequence[Step]]  # from the field, and the number of repeats
    analyse: "Callable[[Traces], Result]"
    page: Callable[[Any], list[str]] = lambda _result: []  # its own parts of the report, as HTML
    demo: str | None = None  # a simulated subject who shows something
    repeats: int | None = None  # by default, if its script has any
    # For a photo or video of a face, if traces are not what it needs of one: a result and a JPEG.
    from_picture: "Callable[[Path, Reading, Stretch], tuple[Result, bytes]] | None" = None
    combine: "Callable[[list[Any]], Result] | None" = None  # results of one eye each
    needs_sides: bool = True  # an input must say which eye it is of
    needs_gaze: bool = True  # and have positions, not only pupil sizes
    draws: bool = False  # it shows more than dots, which no mark on a wall can stand in for
    # The name and help of an option for times in a file. They replace the file's annotations.
    marker: tuple[str, str] | None = None
    # What visits are compared on: a path in the JSON, with its name and its 95% margin between
    # visits. A measure that has an interval of its own adds that.
    compared: Mapping[str, tuple[str, float]] = field(default_factory=dict)


Stretch = tuple[float | None, float | None]  # seconds from an input's start
EXAMINATIONS = Registry[Examination](
    "gazed.examinations",
    {
        "palsy": "tracker.exams.palsy:EXAMINATION",
        "strabismus": "tracker.exams.strabismus:EXAMINATION",
        "nystagmus": "tracker.exams.nystagmus:EXAMINATION",
        "reflex": "tracker.exams.reflex:EXAMINATION",
    },
)


def examination(name: str) -> Examination:
    if name not in EXAMINATIONS:
        raise InputError(f"there is no examination {name!r}; use {', '.join(EXAMINATIONS.names())}")
    return EXAMINATIONS[name]


def later(place: str) -> Callable[..., Any]:
    """The function at `module:name`, imported when it is first called, so that help stays quick."""
    return lambda *arguments: pkgutil.resolve_name(place)(*arguments)

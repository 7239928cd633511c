"""EyeLink's `.asc` files, as edf2asc writes them."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tracker.core.arrays import Floats
from tracker.core.errors import InputError
from tracker.core.eyes import LEFT, RIGHT
from tracker.traces.options import Reading
from tracker.traces.screens import degrees_on_screen
from tracker.traces.tables import opened_text
from tracker.traces.traces import TRIAL, Annotation, EyeTrace, Traces, plain_value

LINES_AT_ONCE = 100_000
# A message may begin with the milliseconds by which it was sent late.
_MESSAGE = re.compile(r"MSG\s+(\d+\.?\d*)\s+(?:(-?\d+)\s+(?=\S))?(.*)")
_SETTINGS = re.compile(
    r"!|ELCL|RECCFG|THRESHOLDS|PUPIL_DATA|VALIDATE|DRIFTCORRECT|RETRACE_|CAMERA_LENS|FRAMERATE"
)


def is_eyelink(lines: list[str]) -> bool:
    return any(
        re.match(r"\*\* CONVERTED FROM|SAMPLES\s+(GAZE|HREF|PUPIL)|MSG\s+\d", line)
        for line in lines
    )


class _File:
    """Feed it the lines. Times are in milliseconds."""

    def __init__(self, path: Path) -> None:
        self._path, self._lines, self._eyes = path, list[str](), list[int]()
        self._is_area = True
        self.samples: dict[int, list[Floats]] = {}  # rows of time, x, y and the pupil's diameter
        self.px_per_deg, self.corners = list[list[float]](), list[float]()
        self.marks, self.blocks = list[Annotation](), list[Annotation]()
        self._trial: int | None = None  # its place among the marks

    def take(self, line: str) -> None:
        if line[0].isdigit():
            self._lines.append(line)
            if len(self._lines) == LINES_AT_ONCE:
                self.flush()
        elif message := _MESSAGE.match(line):
            self._message(float(message[1]) - int(message[2] or 0), message[3].strip())
        elif line.startswith(("START", "END", "SAMPLES", "PUPIL")):
            self.flush()
            self._block_line(line.split())

    def _block_line(self, words: list[str]) -> None:
        match words:
            case ["SAMPLES", "HREF" | "PUPIL" as kind, *_]:
                raise InputError(
                    f"{self._path} holds {kind} samples; convert it again, for gaze: edf2asc -sg"
                )
            case ["START", time, *rest]:
                self.blocks.append(Annotation(float(time), TRIAL, 0.0, {}))
                self._eyes = [
                    eye for eye, name in ((LEFT, "LEFT"), (RIGHT, "RIGHT")) if name in rest
                ]
            case ["PUPIL", kind]:
                self._is_area = kind == "AREA"
            case ["END", time, *rest] if self.blocks:
                self.blocks[-1] = self.blocks[-1]._replace(
                    duration_s=float(time) - self.blocks[-1].time_s
                )
                if rest[-3:-2] == ["RES"] and "." not in rest[-2:]:
                    self.px_per_deg.append([float(each) for each in rest[-2:]])

    def _message(self, time: float, text: str) -> None:
        match text.split():
            case ["GAZE_COORDS" | "DISPLAY_COORDS", *rest] if len(rest) >= 4:
                self.corners = [float(each) for each in rest[-4:]]
            case ["TRIALID", *rest]:
                self._trial = len(self.marks)
                self.marks.append(
                    Annotation(time, TRIAL, 0.0, {"trial_id": plain_value(" ".join(rest))})
                )
            case ["TRIAL_RESULT", *rest] if self._trial is not None:
                mark = self.marks[self._trial]
                mark.fields["trial_result"] = plain_value(" ".join(rest))
                self.marks[self._trial] = mark._replace(duration_s=time - mark.time_s)
            case ["!V", "TRIAL_VAR", name, *rest] if self._trial is not None:
                self.marks[self._trial].fields[name] = plain_value(" ".join(rest))
            case [_, *_] if not _SETTINGS.match(text):
                # It shares its trial's variables, which come only at that trial's end.
                trial = None if self._trial is None else self.marks[self._trial]
                fields: dict[str, Any] = trial.fields if trial and not trial.duration_s else {}
                self.marks.append(Annotation(time, text, 0.0, fields))

    def flush(self) -> None:
        cells, self._lines = pl.Series(self._lines, dtype=pl.String).str.extract_all(r"\S+"), []
        if not (len(cells) and self._eyes):
            return
        columns = (cells.list.get(at, null_on_oob=True) for at in range(1 + 3 * len(self._eyes)))
        table = np.column_stack(
            [each.cast(pl.Float64, strict=False).to_numpy() for each in columns]
        )
        for place, eye in enumerate(self._eyes):
            rows = table[:, [0, *range(1 + 3 * place, 4 + 3 * place)]]
            rows[~(rows[:, 3] > 0) | np.isnan(rows[:, 1] + rows[:, 2]), 1:] = np.nan
            rows[:, 3] **= 0.5 if self._is_area else 1
            self.samples.setdefault(eye, []).append(rows)

    def degrees(self, pixels: Floats, how: Reading) -> Floats:
        if not (self.corners and (how.screen or self.px_per_deg)):
            lacks = (
                "pixels per degree; give --screen"
                if self.corners
                else "GAZE_COORDS; convert it again, with its messages"
            )
            raise InputError(f"{self._path} does not state its {lacks}")
        low, high = np.reshape(self.corners, (2, 2))
        if how.screen:
            shares = (pixels - low + 0.5) / (high - low + 1)
            return degrees_on_screen("", shares, how._replace(units="share", origin="top-left"))
        return (pixels - (low + high) / 2) * (1, -1) / np.median(self.px_per_deg, axis=0)


def _as_recorded(mark: Annotation, blocks: list[Annotation]) -> Annotation:
    """A trial's messages come before and after its recording, and that time is no loss of data."""
    if mark.label != TRIAL:
        return mark
    if not (own := [b for b in blocks if 0 <= b.time_s - mark.time_s <= mark.duration_s]):
        return mark
    end = min(own[-1].time_s + (own[-1].duration_s or math.inf), mark.time_s + mark.duration_s)
    return mark._replace(time_s=own[0].time_s, duration_s=end - own[0].time_s)


def from_eyelink(path: Path, how: Reading) -> Traces:
    """A trial is marked by TRIALID, or else by each start of recording."""
    file = _File(path)
    with opened_text(path) as lines:
        for number, line in enumerate(lines, 1):
            try:
                file.take(line)
            except InputError:
                raise
            except ValueError:
                raise InputError(
                    f"{path}, line {number} is not as edf2asc writes it; convert it again"
                ) from None
    file.flush()
    if not file.samples:
        raise InputError(f"{path} holds no samples; convert it again, without -e or -ns")
    zero_ms, eyes = min(parts[0][0, 0] for parts in file.samples.values()), {}
    for eye, parts in sorted(file.samples.items()):
        rows = np.vstack(parts)
        rows[1:, 0] += 0.5 * (np.diff(rows[:, 0]) == 0)  # at 2000 Hz, each time is written twice
        rows = rows[rows[:, 0] > np.fmax.accumulate(np.append(-np.inf, rows[:-1, 0]))]
        times_s, unknown = (rows[:, 0] - zero_ms) / 1000, np.full(len(rows), np.nan)
        eyes[eye] = EyeTrace(
            times_s, file.degrees(rows[:, 1:3], how), unknown, pupil_au=rows[:, 3].copy()
        )
    marks = [_as_recorded(mark, file.blocks) for mark in file.marks]
    marks += file.blocks * all(mark.label != TRIAL for mark in marks)
    marks = [
        m._replace(time_s=(m.time_s - zero_ms) / 1000, duration_s=m.duration_s / 1000)
        for m in marks
    ]
    return Traces(str(path), eyes, annotations=sorted(marks, key=lambda mark: mark.time_s))

"""Pupil Player's surface tables, with dwell times, heat maps and the scene's video."""

import array
import contextlib
import csv
import itertools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from firmware_config.scene import Surface
from firmware_config.screen import Screen
from tracker.core.arrays import Floats
from tracker.core.clock import SECOND
from tracker.core.errors import InputError
from tracker.core.events import Event
from tracker.core.outputs import atomic_write, refuse_existing
from tracker.exports.surface_pictures import draw_heat_map, write_gaze_video
from tracker.exports.surface_samples import Remapping, SceneFrame
from tracker.recording.pieces import pieces_of
from tracker.scene.mapping import TRANSFORMS
from tracker.scene.watcher import LONGEST_STEP_S
from tracker.stream.messages import Message

WORLD = ["world_timestamp", "world_index"]
GAZE_HEADER = [
    *WORLD,
    "gaze_timestamp",
    "x_norm",
    "y_norm",
    "x_scaled",
    "y_scaled",
    "on_surf",
    "confidence",
]
FIXATION_HEADER = [
    *(*WORLD, "fixation_id", "start_timestamp", "duration", "dispersion"),
    *("norm_pos_x", "norm_pos_y", "x_scaled", "y_scaled", "on_surf"),
]
POSITION_HEADER = [*WORLD[::-1], *TRANSFORMS[1::-1], "num_detected_markers", *TRANSFORMS[:1:-1]]
DWELL_HEADER = ["surface_name", "dwell_s", "visits", "first_look_s", "visible_s"]
LONGEST_BREAK_S = 0.3  # in one visit, such as for a blink
LONGEST_STEP = 2.5  # periods, for which a sample may count

Table = Callable[[str, list[str]], Any]  # begins a file, and gives its writer


def _lasting_s(times_s: Floats, bridged_s: float = 0.0) -> Floats:
    """Each sample's time. A gap counts for nothing, unless it is short enough to be bridged."""
    if len(steps_s := np.diff(times_s)) == 0:
        return np.zeros(len(times_s))
    usual_s = float(np.median(steps_s))
    gaps = steps_s > max(LONGEST_STEP * usual_s, bridged_s)
    return np.append(np.where(gaps, usual_s, steps_s), usual_s)


class _SurfaceTables:
    def __init__(self, surface: Surface, table: Table) -> None:
        self.surface, self._size, name = (
            surface,
            (surface.width_mm, surface.height_mm),
            surface.name,
        )
        self._gaze = table(f"gaze_positions_on_surface_{name}.csv", GAZE_HEADER)
        self._positions = table(f"surf_positions_{name}.csv", POSITION_HEADER)
        self._fixations = table(f"fixations_on_surface_{name}.csv", FIXATION_HEADER)
        self.visible, self._samples = list[bool](), array.array("d")

    def add(self, frame: SceneFrame, told: Message) -> None:
        world = frame.sighting.timestamp, frame.sighting.frame_id
        self.visible.append(told["valid"])
        if told["valid"]:
            cells = (told[name] for name in POSITION_HEADER[2:])
            self._positions.writerow([*world[::-1], *(np.array(each) for each in cells)])
        captures_ns = {gaze.timestamp: gaze.capture_ns for gaze in frame.gazes}
        for item in told["gaze_on_surfaces"]:
            self._gaze.writerow(
                [*world, item["timestamp"], *self._cells(item["norm_pos"]), item["confidence"]]
            )
            self._samples.extend((captures_ns[item["timestamp"]] / SECOND, *item["norm_pos"]))

    def _cells(self, place: list[float]) -> list[object]:
        return [
            *np.round([*place, *np.multiply(place, self._size)], 6).tolist(),
            0 <= min(place) <= max(place) <= 1,
        ]

    @property
    def samples(self) -> Floats:
        """Rows of time, and place from 0 to 1."""
        return np.reshape(self._samples, (-1, 3))

    def add_fixations(self, fixations: Iterable[Event], world: Floats) -> None:
        """As in Pupil Player, each has a row for every frame that it lasts."""
        samples = self.samples
        for number, each in enumerate(fixations):
            span_s = each.start_s, each.start_s + each.duration_s
            if len(own := samples[slice(*np.searchsorted(samples[:, 0], span_s))]):
                first, last = np.searchsorted(world[:, 0], span_s).clip(max=len(world) - 1)
                started = round(each.start_s + world[first, 1] - world[first, 0], 6)
                about = [number, started, round(1000 * each.duration_s, 3), each.dispersion_deg]
                cells = self._cells(own[:, 1:].mean(axis=0).tolist())
                self._fixations.writerows(
                    [stamp, int(index), *about, *cells]
                    for _, stamp, index in world[first : max(last, first + 1)].tolist()
                )

    def looks(self) -> Floats:
        """The samples that are on it, each with the seconds that it lasted."""
        samples = np.column_stack([self.samples, _lasting_s(self.samples[:, 0])])
        return samples[(abs(samples[:, 1:3] - 0.5) <= 0.5).all(axis=1)]


def _summaries(
    table: Table, surfaces: list[_SurfaceTables], world: Floats, gazes: int, start_s: float
) -> None:
    events = table("surface_events.csv", [*WORLD[::-1], "surface_name", "event_type"])
    seen = table("surface_visibility.csv", ["frame_count", str(len(world))])
    seen.writerows([[], ["surface_name", "visible_frame_count"]])
    shares = table("surface_gaze_distribution.csv", ["total_gaze_point_count", str(gazes)])
    shares.writerows([[], ["surface_name", "gaze_count"]])
    dwells, changes = table("surface_dwell.csv", DWELL_HEADER), []
    for each in surfaces:
        name, looks, visible = each.surface.name, each.looks(), np.array(each.visible)
        for row in np.flatnonzero(np.diff(visible, prepend=False)):
            changes.append(
                (int(world[row, 2]), world[row, 1], name, "enter" if visible[row] else "exit")
            )
        seen.writerow([name, visible.sum()])
        shares.writerow([name, len(looks)])
        visits = (np.diff(looks[:, 0], prepend=-np.inf) > LONGEST_BREAK_S).sum()
        first_s = round(looks[0, 0] - start_s, 3) if len(looks) else None
        # Gaze is mapped across dropped frames, so the surface counts as seen in them.
        visible_s = _lasting_s(world[:, 0], LONGEST_STEP_S)[visible].sum()
        dwells.writerow([name, round(looks[:, 3].sum(), 3), visits, first_s, round(visible_s, 3)])
    events.writerows(sorted(changes))


def export_surfaces(
    path: Path, folder: Path, more: tuple[Surface, ...], screen: Screen | None
) -> Message:
    """`more` are looked for as well as the recording's own."""
    remapping = Remapping(path, more, screen)
    with contextlib.ExitStack() as drafts:

        def draft_of(name: str) -> Path:
            refuse_existing(folder / name)
            return drafts.enter_context(atomic_write(folder / name))

        def table(name: str, header: list[str]) -> Any:
            file = drafts.enter_context(draft_of(name).open("w", newline="", encoding="utf-8"))
            (writer := csv.writer(file, lineterminator="\n")).writerow(header)
            return writer

        surfaces = {name: _SurfaceTables(each, table) for name, each in remapping.surfaces.items()}
        frames, places = array.array("d"), array.array("d")
        for frame in remapping:
            frames.extend(
                (
                    frame.sighting.capture_ns / SECOND,
                    frame.sighting.timestamp,
                    frame.sighting.frame_id,
                )
            )
            for gaze in frame.gazes:
                places.extend(
                    (gaze.capture_ns / SECOND + (gaze.scene_delay_s or 0), *gaze.norm_pos)
                )
            for told in frame.surfaces:
                surfaces[told["name"]].add(frame, told)
        if not len(world := np.reshape(frames, (-1, 3))):
            raise InputError(f"{path} holds no frame of its scene camera")
        if not places:
            raise InputError(
                f"{path} has no gaze in its scene: no eye was calibrated with that camera"
            )
        pieces = [(piece.start_ns, piece.movements) for piece in pieces_of(path)]
        fixations = [
            e for e in itertools.chain(*(found for _, found in pieces)) if e.label == "fixation"
        ]
        for name, each in surfaces.items():
            each.add_fixations(fixations, world)
            draw_heat_map(each.surface, each.looks(), draft_of(f"heatmap_{name}.png"))
        _summaries(table, list(surfaces.values()), world, len(places) // 3, pieces[0][0] / SECOND)
        write_gaze_video(path, folder / "world.mp4", np.reshape(places, (-1, 3)), world[:, 0])
    return {
        "input": str(path),
        "out": str(folder),
        "samples": len(places) // 3,
        "surfaces": list(surfaces),
        "missed": {},
        "finished": remapping.file.finished,
        "damaged_chunks": remapping.file.damaged_chunks,
    }

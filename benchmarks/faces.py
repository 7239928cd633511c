"""Eye centres in photos, and both examinations with no headset."""

import collections
import itertools
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.face_films import stepping, sweeping, write_film
from benchmarks.peers import Setup
from benchmarks.scoring import print_table
from tracker.core.arrays import Bytes, Floats
from tracker.core.eyes import EYES
from tracker.exams import palsy, runner, strabismus
from tracker.exams.palsy.decision import BOTH
from tracker.exams.results import INCONCLUSIVE, NONE
from tracker.exams.strabismus import hirschberg
from tracker.faces import isophotes, regression
from tracker.faces.eyes import Face
from tracker.faces.files import face_frames, opened
from tracker.faces.following import in_still
from tracker.faces.networks import Networks
from tracker.faces.patches import Patch
from tracker.simulation.conditions import PALSY, Condition
from training.face_photos import TurnableEye, photos

SQUINT_DEG = float(np.degrees(np.arctan(0.3)))
FILMS = {  # whether it is a sweep, the severity, and how many eyes are weak
    "steps, healthy": (False, 0.0, 0),
    "steps, 30% palsy": (False, 0.3, 1),
    "steps, 50% in both eyes": (False, 0.5, 2),
    "sweep, healthy": (True, 0.0, 0),
    "sweep, 50% short": (True, 0.5, 1),
}


def _estimates(image: Bytes, face: Face) -> dict[str, list[Floats]]:
    starts, line = [eye.outline.iris for eye in face.eyes], face.between
    return {
        "the networks alone": starts,
        "isophotes (Costa)": [isophotes.centre(image, Patch(at, line / 3)) for at in starts],
        "HOG and SVR (Karakoç)": [
            regression.centre(image, regression.search_patch(at, line, eye))
            for eye, at in enumerate(starts)
        ],
        "limbus fit": [eye.limbus.centre for eye in face.eyes],
        "median of networks, SVR and limbus": [eye.centre for eye in face.eyes],
    }


def centres(setup: Setup) -> None:
    """No BioID picture was trained on. One with no face found counts as a miss."""
    misses, count = collections.defaultdict(list), 0
    for photo in photos(setup.data / "faces" / "bioid"):
        labels, face, count = photo.points(), in_still(photo.image).face, count + 1
        for name, found in _estimates(photo.image, face).items() if face else ():
            misses[name].append([*(labels - found), labels[0] - labels[1]])

    def row(name: str, table: Floats) -> list[str]:
        def within(limit: float, origin: float = 0.0) -> str:
            worse = np.linalg.norm(table[:, :2] - origin, axis=2).max(axis=1)
            return f"{100 * (worse <= limit * np.hypot(*table[:, 2].T)).sum() / count:.1f}"

        offset = "{:+.2f}, {:+.2f}".format(*np.median(table[:, :2], axis=(0, 1)))
        return [name, within(0.05), within(0.1), offset, within(0.05, 0.5)]

    header = ["", "within 0.05, %", "within 0.1", "labels' offset, px", "0.05, labels less ½ px"]
    print_table(f"BioID, {count} images", header, (row(n, np.array(t)) for n, t in misses.items()))


def _row(name: str, truth: list[str], found: list[str]) -> list[object]:
    right = sum(a == b for a, b in zip(truth, found, strict=True))
    return [
        name,
        len(found),
        right,
        found.count(INCONCLUSIVE),
        len(found) - right - found.count(INCONCLUSIVE),
    ]


def _photo_rows(setup: Setup) -> Iterator[list[object]]:
    networks, found = Networks(), collections.defaultdict(list)
    for index, photo in enumerate(photos(setup.data / "faces" / "london")):
        eye, inwards = TurnableEye(photo, index % 2, networks), SQUINT_DEG * (2 * (index % 2) - 1)
        turns = {
            NONE: None,
            "esotropia": (inwards, 0),
            "exotropia": (-inwards, 0),
            "vertical, up": (0, SQUINT_DEG),
            "vertical, down": (0, -SQUINT_DEG),
        }
        for name, turn in turns.items():
            image = photo.image.copy()
            if turn:
                eye.paint(image, *turn)
            face = in_still(image).face
            result = (
                hirschberg.analyse("", hirschberg.measure(image, face), False) if face else None
            )
            found[name].append(result)
    for name, results in found.items():
        key = "vertical_pd" if "vertical" in name else "horizontal_pd"
        sizes = np.array([each and getattr(each, key) for each in results], float)
        sizes = abs(sizes) if "vertical" in name else sizes
        findings = [each.finding if each else INCONCLUSIVE for each in results]
        yield [
            *_row(name, [name.partition(",")[0]] * len(results), findings),
            f"{np.nanmean(sizes):+.1f} ± {np.nanstd(sizes):.1f}",
        ]


def photo_squints(setup: Setup) -> None:
    header = ["", "photos", "correct", "inconclusive", "wrong", "measured, PD"]
    print_table("London volunteers, and one eye turned by 30 PD", header, _photo_rows(setup))


def _film_rows(setup: Setup, path: Path) -> Iterator[list[object]]:
    """Every sixth person. The method was worked out on those that start from the first."""
    people = list(itertools.islice(photos(setup.data / "faces" / "london"), 3, None, 6))
    for name, (swept, severity, sides) in FILMS.items():
        truth, found = [], []
        for index, photo in enumerate(people):
            weak = ((), (index % 2,), (0, 1))[sides]
            poses = (
                sweeping(weak, severity)
                if swept
                else stepping(Condition(PALSY, weak, severity), index)
            )
            write_film(path, photo, poses, index, close_up=index % 4 > 1)
            truth.append((NONE, EYES[index % 2], BOTH)[sides])
            found.append(runner.of_file(palsy.EXAMINATION, path)[0].result.finding)
        yield _row(name, truth, found)


def filmed_palsy(setup: Setup) -> None:
    with tempfile.TemporaryDirectory() as folder:
        header = ["", "videos", "correct", "inconclusive", "wrong"]
        print_table(
            "Edited London photos as hand-held video",
            header,
            _film_rows(setup, Path(folder, "film.mp4")),
        )


def face_speed(setup: Setup) -> None:
    cv2.setNumThreads(1)
    faces, rows = setup.data / "faces", []
    for video in sorted((faces / "videos").glob("*.mp4")):
        began, frames = time.perf_counter(), sum(1 for _ in face_frames(opened(video)))
        rows.append([video.name, f"{frames / (time.perf_counter() - began):.0f} fps"])
    works = {
        "a BioID still": ("bioid", lambda path: list(face_frames(opened(path)))),
        "a London photo's result": (
            "london",
            lambda path: runner.of_file(strabismus.EXAMINATION, path),
        ),
    }
    for name, (folder, work) in works.items():
        seconds = []
        for path in sorted((faces / folder / "images").iterdir())[:50]:
            began = time.perf_counter()
            work(path)
            seconds.append(time.perf_counter() - began)
        rows.append([name, f"{1000 * np.median(seconds):.0f} ms"])
    print_table("Faces, from the file", ["", "speed"], rows)

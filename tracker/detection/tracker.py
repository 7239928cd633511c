"""The pupil tracker: where to search, what to believe, and what to learn."""

import math
from collections import defaultdict
from collections.abc import Generator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tracker.core.arrays import Bytes, Floats, Integers
from tracker.core.errors import InputError
from tracker.core.pupil import NO_PUPIL, Pupil
from tracker.detection import hough, locate, pyramid
from tracker.detection.frames import checked_frame
from tracker.detection.glints import find_glints
from tracker.detection.hough import Backend, CpuBackend
from tracker.detection.patterns import Pattern, PatternSet, cut_pattern
from tracker.detection.scan import Scan, other_polarity, repainted, scan_of
from tracker.detection.verifier import trained_network
from tracker.detection.warmup import warm_up

# The window's reach in pupil diameters, by the number of frames since the pupil was seen. After
# the last, only the whole frame is searched. The whole frame also backs up any doubtful window.
WINDOW_REACH = (0.8, 1.7)
FEW_CANDIDATES, SIZED_CANDIDATES, FRAME_CANDIDATES = 2, 3, 6
OTHER_POLARITY_CANDIDATES, FIRST_BRIGHT_CANDIDATES = 3, 10  # the second, before any pupil is known
GLARED_CANDIDATES = 3
EYEBALL = 0.35  # of the frame's side; a dark disc so large may hold a bright pupil
VERIFY_EVERY = 8  # frames, while the pupil is plain to see
LOOK_AROUND_EVERY = 500  # frames, in case the window holds something that only looks like a pupil
MEMORY = 200  # frames for which a polarity or a size says anything about the next pupil
# A blink changes neither size, polarity nor glare, so lost frames take turns to doubt them.
TURNS, ANY_SIZE_TURN, OTHER_POLARITY_TURN, GLARE_TURN = 8, 5, 2, 3

# Merit is in the verifier's log odds.
LEAST_ODDS = 0.9
SURE = 2.5  # needs no wider search
SAME_SIZE_BONUS, SIZE_TOLERANCE = 1.0, 0.35  # the tolerance is the logarithm of a ratio
BRIGHT_BONUS = 0.5  # the verifier has met fewer bright pupils, and is less sure of them
GLINT, GLINT_DOUBT = 0.075, 2.5  # of the frame's side; so small a bright disc is seldom a pupil
EDGE_COST, USUAL_EDGE, MOST_EDGE_COST = 8.0, 0.5, 2.0  # for an outline with few edges on it
VAGUE, VAGUE_COST = 0.07, 70.0  # for the verifier's own doubt of the centre, in diameters
HUGE_DOUBT, TINY_DOUBT = 2.0, 0.8  # until one has been seen, such are more often irises and specks
POOR_MATCH, POOR_MATCH_COST = 0.24, 35.0  # blotches of noise score less than this
THINNEST_PX = 4.0
LEAST_CONFIDENCE = 0.6  # the cut that programs written for Pupil apply
LEARNING_CONFIDENCE = 0.9


@dataclass
class Memory:
    """All that a tracker keeps between frames, apart from its patterns."""

    shape: list[int] = field(default_factory=list)
    frames: int = 0
    lost: int = 0  # frames since the last pupil
    last: list[float] = field(default_factory=list)  # that pupil, as `locate` lays it out
    bright: bool = False
    sure_at: list[int] = field(default_factory=lambda: [-MEMORY, -MEMORY])  # dark, bright
    sure_diameter: float = 0.0
    glared: bool = False  # it was last found among the hollows
    still: bool = False  # the last pupil was about where the one before had been

    def in_use(self, bright: bool) -> bool:
        return self.frames - self.sure_at[bright] < MEMORY


class Found(NamedTuple):
    merit: float  # above 0 is a pupil
    fields: list[float]
    bright: bool
    scan: Scan | None  # that it was found in, if it was sought


# A frame's work. It pauses at each whole-frame scan, to be sent that scan's peaks.
Steps = Generator[Scan, Integers, Pupil]


class PupilTracker:
    """Finds the pupil in each frame of one eye, on one thread at a time.

    Its output depends only on its state and the frames it is given.
    """

    def __init__(self, backend: Backend | None = None, *, learn: bool = True) -> None:
        warm_up()
        self.patterns = PatternSet.generated()
        self.backend = backend or CpuBackend()
        self._learns = learn
        self._network = trained_network()
        self._memory = Memory()
        self.region: tuple[int, ...] | None = None  # left, top, width and height; see `confine`

    def detect(self, gray: Bytes) -> Pupil:
        """Find the pupil in a two-dimensional uint8 image."""
        frame = checked_frame(gray)
        if self.region and not _fits(self.region, frame):  # a camera came back at another size
            self.region = None
        if not self.region:
            return self._detect(frame)
        left, top, width, height = self.region
        pupil = self._detect(frame[top : top + height, left : left + width].copy())
        glints = tuple((x + left, y + top) for x, y in pupil.glints)
        return pupil._replace(x=pupil.x + left, y=pupil.y + top, glints=glints)

    def confine(self, region: Sequence[int] | None, gray: Bytes) -> None:
        """Search only a part of frames like `gray`. Positions stay those of the whole frame."""
        if region is not None:
            if not _fits(region, gray):
                raise InputError(
                    "a region is left, top, width and height, in whole pixels within the "
                    f"{gray.shape[1]}x{gray.shape[0]} picture"
                )
            checked_frame(gray[: region[3], : region[2]])
        self.region, self._memory = tuple(region) if region else None, Memory()

    def window(self) -> tuple[float, float, float, float] | None:
        """Where the next search begins, as a region; None if it takes in the whole frame."""
        last, lost, (left, top, *_) = self._memory.last, self._memory.lost, self.region or (0, 0)
        if not last or lost >= len(WINDOW_REACH):
            return None
        half = (WINDOW_REACH[lost] + 0.5) * last[locate.DIAMETER]
        return left + last[locate.X] - half, top + last[locate.Y] - half, 2 * half, 2 * half

    def _detect(self, frame: Bytes) -> Pupil:
        if found := self._held(frame):
            return self._accept(frame, found)
        steps = self._steps(frame)
        try:
            scan = next(steps)
            while True:
                peaks = self.backend.search([scan.canvas], self.patterns.bank, scan.query)
                scan = steps.send(peaks[0])
        except StopIteration as end:
            return end.value

    def _is_plain(self, frame_number: int) -> bool:
        """Whether that frame may go unverified."""
        memory = self._memory
        return (
            memory.sure_at[memory.bright] == frame_number - 1
            and memory.last[locate.SUPPORT] >= locate.PLAIN_SUPPORT
            and frame_number % VERIFY_EVERY > 0
        )

    def _held(self, frame: Bytes) -> Found | None:
        """Most frames are of a fixation, in which there is nothing to search for."""
        memory, number = self._memory, self._memory.frames + 1
        if not (memory.still and self._is_plain(number) and number % LOOK_AROUND_EVERY):
            return None
        if list(frame.shape) == memory.shape and len(
            fields := locate.hold(frame, memory.bright, np.array(memory.last))
        ):
            found = self._weigh(fields, memory.bright)
            if _merit(found) >= SURE:
                memory.frames = number
                return found
        return None

    def _steps(self, frame: Bytes) -> Steps:
        """Ever wider searches, until one is sure."""
        if list(frame.shape) != self._memory.shape:
            self._memory = Memory(list(frame.shape))
        memory, best = self._memory, None
        memory.frames += 1
        if memory.last and memory.lost < len(WINDOW_REACH):
            best = self._search_window(frame)
        look_around = memory.frames % LOOK_AROUND_EVERY == 0
        if _merit(best) < SURE or look_around:
            size_known = memory.in_use(memory.bright) and memory.lost % TURNS != ANY_SIZE_TURN
            diameter = memory.sure_diameter if size_known and not look_around else None
            layout = pyramid.whole_frame(frame.shape, diameter)
            scan = scan_of(frame, layout, self.patterns, memory.bright)
            most = SIZED_CANDIDATES if memory.in_use(memory.bright) else FRAME_CANDIDATES
            # Only a clear pupil could beat a passable one, and a clear one is among the first.
            most = FEW_CANDIDATES if _merit(best) > 0 else most
            best = max(best, self._verify(frame, scan, (yield scan), most), key=_merit)
            if _merit(best) < SURE and not memory.bright and memory.lost % TURNS == GLARE_TURN:
                hollows = repainted(scan, self.patterns, hollows=True)
                best = max(
                    best,
                    self._verify(frame, hollows, (yield hollows), GLARED_CANDIDATES),
                    key=_merit,
                )
            eyeball = best and self._may_be_an_eyeball(best)
            if eyeball or (_merit(best) < SURE and self._may_be_other_polarity()):
                scan = other_polarity(scan, self.patterns)
                most = (
                    OTHER_POLARITY_CANDIDATES if memory.sure_diameter else FIRST_BRIGHT_CANDIDATES
                )
                found = self._verify(frame, scan, (yield scan), most)
                inside = eyeball and best and found and found.merit > 0 and _is_within(found, best)
                best = found if inside else max(best, found, key=_merit)
        if not best or best.merit <= 0:
            memory.lost += 1
            return NO_PUPIL
        return self._accept(frame, best)

    def _share_of_frame(self, fields: list[float]) -> float:
        return fields[locate.DIAMETER] / math.sqrt(math.prod(self._memory.shape))

    def _may_be_an_eyeball(self, found: Found) -> bool:
        """A rodent's whole eye is a dark disc, and its pupil a bright one within that."""
        large = self._share_of_frame(found.fields) > EYEBALL
        return large and not found.bright and not self._memory.in_use(False)

    def _may_be_other_polarity(self) -> bool:
        memory = self._memory
        settled = memory.sure_diameter > 0 and not memory.in_use(not memory.bright)
        return not settled or memory.lost % TURNS == OTHER_POLARITY_TURN

    def _search_window(self, frame: Bytes) -> Found | None:
        memory, last = self._memory, self._memory.last
        reach = WINDOW_REACH[memory.lost]
        layout = pyramid.window(last[locate.X], last[locate.Y], last[locate.DIAMETER], reach)
        scan = scan_of(frame, layout, self.patterns, memory.bright)
        scan = repainted(scan, self.patterns, hollows=True) if memory.glared else scan
        peaks = hough.search(scan.canvas, *self.patterns.bank, *scan.query)
        was_sure = memory.sure_at[memory.bright] == memory.frames - 1
        if self._is_plain(memory.frames):
            fields = locate.follow(frame, peaks, layout.levels, scan.bright, np.array(last))
            if len(fields):
                return self._weigh(fields, scan.bright)
        found = self._verify(frame, scan, peaks, FEW_CANDIDATES)
        if _merit(found) < SURE and not memory.bright:
            scan = repainted(scan, self.patterns, not scan.hollows)
            peaks = hough.search(scan.canvas, *self.patterns.bank, *scan.query)
            found = max(found, self._verify(frame, scan, peaks, FEW_CANDIDATES), key=_merit)
        if _merit(found) < SURE and was_sure:  # the rig may have switched its lights
            scan = other_polarity(scan, self.patterns)
            peaks = hough.search(scan.canvas, *self.patterns.bank, *scan.query)
            found = max(found, self._verify(frame, scan, peaks, 1), key=_merit)
        return found

    def _verify(self, frame: Bytes, scan: Scan, peaks: Integers, most: int) -> Found | None:
        fields = locate.locate(frame, peaks, scan.layout.levels, most, scan.bright, *self._network)
        return self._weigh(fields, scan.bright, scan) if len(fields) else None

    def _weigh(self, found: Floats, bright: bool, scan: Scan | None = None) -> Found | None:
        """The verifier's verdict, moved by the Hough score and by the last frames."""
        fields, memory = found.tolist(), self._memory
        if not fields[locate.MINOR] >= THINNEST_PX:
            return None
        merit = fields[locate.ODDS] - LEAST_ODDS
        merit -= POOR_MATCH_COST * max(POOR_MATCH - fields[locate.SCORE], 0)
        merit -= min(EDGE_COST * max(USUAL_EDGE - fields[locate.SUPPORT], 0), MOST_EDGE_COST)
        if memory.sure_diameter or (
            scan and scan.hollows
        ):  # an eye that was once clear is shutting
            merit -= VAGUE_COST * max(fields[locate.SPREAD] - VAGUE, 0)
        if memory.in_use(bright):
            size_change = abs(math.log(fields[locate.DIAMETER] / memory.sure_diameter))
            merit += SAME_SIZE_BONUS - min(size_change / SIZE_TOLERANCE, 1.7) ** 2
        elif bright:
            merit += BRIGHT_BONUS if self._share_of_frame(fields) > GLINT else -GLINT_DOUBT
        else:
            share = self._share_of_frame(fields)
            merit -= HUGE_DOUBT * (share > pyramid.LARGEST_PUPIL)
            merit -= TINY_DOUBT * (share < pyramid.SMALLEST_PUPIL)
        return Found(merit, fields, bright, scan)

    def _accept(self, frame: Bytes, found: Found) -> Pupil:
        merit, fields, bright, scan = found
        x, y, major, minor, angle_deg, diameter = fields[: locate.DIAMETER + 1]
        quality = math.tanh(merit / SURE) * fields[locate.SUPPORT]
        confidence = LEAST_CONFIDENCE + (1 - LEAST_CONFIDENCE) * quality
        memory = self._memory
        moved = math.dist((x, y), memory.last[:2] or (math.inf, 0))
        memory.glared = scan.hollows if scan else memory.glared
        memory.still = moved < locate.HELD * minor and bright == memory.bright
        memory.last, memory.bright, memory.lost = fields, bright, 0
        if merit >= SURE:
            memory.sure_at[bright], memory.sure_diameter = memory.frames, diameter
        index, level = int(fields[locate.PATTERN]), int(fields[locate.LEVEL])
        # A held pupil keeps its last match, which may have been removed since.
        self.patterns.patterns[min(index, len(self.patterns.patterns) - 1)].uses += 1
        if self._learns and scan and confidence >= LEARNING_CONFIDENCE:
            shades = cut_pattern(scan.canvas, scan.layout.levels, level, x, y, diameter)
            self.patterns.learn(index, shades)
        glints = tuple(map(tuple, find_glints(frame, x, y, diameter).tolist()))
        return Pupil(True, x, y, major, minor, angle_deg, confidence, bright, glints)

    def teach(
        self, gray: Bytes, x: float, y: float, diameter: float, bright: bool = False
    ) -> Pattern:
        """Add the pupil at (x, y) as a pattern."""
        return self.patterns.add(pattern_at(gray, x, y, diameter, bright), "taught", bright)

    def state(self) -> dict[str, Any]:
        """Plain values from which `restore` carries on exactly."""
        return {
            "memory": asdict(self._memory),
            "patterns": self.patterns.to_dict(),
            "region": self.region,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.patterns = PatternSet.from_dict(state["patterns"])
        self._memory = Memory(**asdict(Memory(**state["memory"])))  # a copy, lists and all
        self.region = tuple(state["region"]) if state["region"] else None


def pattern_at(gray: Bytes, x: float, y: float, diameter: float, bright: bool) -> Floats:
    frame = checked_frame(gray)
    height, width = frame.shape
    if not (0 <= x < width and 0 <= y < height and 4 <= diameter <= min(width, height)):
        raise InputError(
            f"no pupil of {diameter:g} px fits at ({x:g}, {y:g}) in a {width}x{height} frame"
        )
    layout = pyramid.window(x, y, diameter, WINDOW_REACH[0])
    scan = scan_of(frame, layout, PatternSet.generated(), bright)
    return cut_pattern(scan.canvas, layout.levels, 0, *map(float, (x, y, diameter)))


def _fits(region: Any, frame: Bytes) -> bool:
    match region:
        case [int(left), int(top), int(width), int(height)] if min(region) >= 0:
            return left + width <= frame.shape[1] and top + height <= frame.shape[0]
    return False


def _is_within(inner: Found, outer: Found) -> bool:
    apart = math.dist(inner.fields[:2], outer.fields[:2])
    return apart + inner.fields[locate.DIAMETER] / 2 < 0.55 * outer.fields[locate.DIAMETER]


def _merit(found: Found | None) -> float:
    return found.merit if found else -math.inf


def detect_stills(images: Sequence[Bytes], backend: Backend) -> list[Pupil]:
    """What a fresh tracker finds in each image, with like searches sent to `backend` together."""
    bank, pupils = PatternSet.generated().bank, [NO_PUPIL] * len(images)
    work = [PupilTracker(learn=False)._steps(checked_frame(image)) for image in images]
    waiting = {index: next(steps) for index, steps in enumerate(work)}
    while waiting:
        batches = defaultdict(list)
        for index, scan in waiting.items():
            batches[scan.canvas.shape, scan.query].append(index)
        for (_, query), batch in batches.items():
            canvases = [waiting.pop(index).canvas for index in batch]
            for index, peaks in zip(batch, backend.search(canvases, bank, query), strict=True):
                try:
                    waiting[index] = work[index].send(peaks)
                except StopIteration as end:
                    pupils[index] = end.value
    return pupils

"""A video file, with all that its container knows of times, shapes and damage."""

import contextlib
import heapq
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from tracker.core.arrays import Bytes, Floats
from tracker.core.errors import InputError
from tracker.sources.footage import MOST_PIXELS, Depth, Picture

log = logging.getLogger(__name__)

HEADER_SLACK_FRAMES = 2  # a count worked out from the duration is often this far off
MOST_THREADS = 17  # of FFmpeg's, each of which may hold a failure
MOST_NAMED = 20  # damaged frames
_EIGHT_BIT_LUMA = re.compile(r"yuv[aj]?4\d\dp|nv12|nv21|gray")  # as a plane of its own
_FULL_RANGE = np.clip((np.arange(256) - 16) * 255 / 219 + 0.5, 0, 255).astype(np.uint8)

Decoded = tuple[av.VideoFrame | None, int | None]  # None if it is damaged; and its ticks


def stamps_beside(video: Path) -> Floats | None:
    """The true times of its frames, as Pupil Capture and Pupil Mobile save them."""
    path, mobile = video.with_name(f"{video.stem}_timestamps.npy"), video.with_suffix(".time")
    if not (path.is_file() or (path := mobile).is_file()):
        return None
    with contextlib.suppress(OSError, ValueError, EOFError, TypeError):
        stamps = np.fromfile(path, ">f8") if path == mobile else np.load(path).astype(float)
        if stamps.ndim == 1 and len(stamps) and np.isfinite(stamps).all():
            return stamps
    raise InputError(f"{path} should hold a time for each frame; repair it, or move it away")


def _packets(stream: Any) -> Iterator[Any]:
    """Those before any place where the file breaks off; then the Nones that empty a decoder."""
    with contextlib.suppress(av.FFmpegError):
        yield from (
            each for each in stream.container.demux(stream) if each.size and not each.is_corrupt
        )
    yield from [None] * MOST_THREADS


def _decoded(stream: Any) -> Iterator[Decoded]:
    """In the order of showing. A packet that does not decode keeps its place."""
    in_turn = stream.container.format.name == "avi"  # it times its packets, not their pictures
    waiting: list[tuple[int, bool]] = []  # each packet's ticks, and whether it failed
    failures = 0  # for which no gap has been yielded yet
    for count, packet in enumerate(_packets(stream)):
        try:
            frames, failed = stream.codec_context.decode(packet), False
        except av.EOFError:
            break
        except av.FFmpegError:
            frames, failed = [], True
        if packet and not packet.is_discard:
            ticks = packet.dts if in_turn else packet.pts
            heapq.heappush(waiting, (count if ticks is None else ticks, failed))
        failures += failed
        for frame in frames:
            ticks = frame.pts
            while waiting and (in_turn or ticks is None or waiting[0][0] <= ticks):
                its_ticks, its_failed = heapq.heappop(waiting)
                if its_failed if in_turn or ticks is None else failures and its_ticks < ticks:
                    failures -= 1
                    yield None, its_ticks
                elif in_turn or ticks is None:
                    ticks = its_ticks if in_turn else None
                    break
            yield None if frame.is_corrupt else frame, ticks
    yield from ((None, ticks) for ticks, _ in sorted(waiting)[:failures])


class _Pixels:
    """Frames as upright arrays of square pixels."""

    def __init__(self, stream: Any, colour: bool) -> None:
        self._aspect, self._colour = float(stream.sample_aspect_ratio or 1), colour
        self._depth, self._reformatter = Depth(), VideoReformatter()

    def _grey(self, frame: Any) -> Bytes:
        if not _EIGHT_BIT_LUMA.fullmatch(name := frame.format.name):
            wanted = "gray16le" if frame.format.components[0].bits > 8 else "gray"
            return self._depth(self._reformatter.reformat(frame, format=wanted).to_ndarray()).copy()
        rows = np.frombuffer(frame.planes[0], np.uint8).reshape(frame.height, -1)[:, : frame.width]
        full = frame.color_range == ColorRange.JPEG or name.startswith(("yuvj", "gray"))
        return rows.copy() if full else cv2.LUT(rows, _FULL_RANGE)

    def __call__(self, frame: av.VideoFrame) -> Bytes:
        if self._colour:
            image: Bytes = self._reformatter.reformat(frame, format="rgb24").to_ndarray()
        else:
            image = self._grey(frame)
        if self._aspect != 1 and 0.25 <= self._aspect <= 4:
            image = cv2.resize(image, None, fx=max(self._aspect, 1), fy=max(1 / self._aspect, 1))
        return np.ascontiguousarray(
            np.rot90(image, round(frame.rotation / 90)) if frame.rotation else image
        )


class Video:
    def __init__(self, path: Path, colour: bool, all_cores: bool) -> None:
        self._all_cores = all_cores
        self.path, self._colour, self._stamps = path, colour, stamps_beside(path)
        with self._stream() as stream:
            codec = stream.codec_context
            if codec.width * codec.height > MOST_PIXELS:
                raise InputError(f"{path} has over {MOST_PIXELS // 10**6} megapixels; shrink it")
            if not any(frame for frame, _ in _decoded(stream)):
                raise self._no_video()
            # FFmpeg invents 25 fps for a bare stream, though its codec may know better.
            self._bare = bool(stream.container.format.flags & av.format.Flags.no_timestamps.value)
            rate = codec.framerate if self._bare else stream.average_rate or stream.guessed_rate
            self.fps = float(rate) if rate else None
            seconds = 0 if self._bare else (stream.container.duration or 0) / av.time_base
            self._counted = bool(stream.frames)
            self.claimed_frames = stream.frames or round(seconds * (self.fps or 0)) or None
        self.start_s, self._warned = None, set[str]()
        if (stamps := self._stamps) is not None:
            self.start_s, self.claimed_frames, self._counted = float(stamps[0]), len(stamps), True
            self.fps = (len(stamps) - 1) / float(np.ptp(stamps)) if np.ptp(stamps) else self.fps

    def _no_video(self) -> InputError:
        return InputError(
            f"{self.path} is damaged or is not a video: no frame decodes; check it in a player"
        )

    @contextlib.contextmanager
    def _stream(self) -> Iterator[Any]:
        try:
            # A playlist must not make us fetch anything.
            container = av.open(
                f"file:{self.path.absolute()}",
                container_options={"protocol_whitelist": "file"},
            )
        except av.FFmpegError:
            raise self._no_video() from None
        with container:
            stream: Any = container.streams.best("video")
            # FFmpeg will draw any text file as a video.
            if not (stream and stream.codec_context) or container.format.name == "tty":
                raise self._no_video()
            # With threads a failure is told late, and only a frame's own time shows whose it was.
            own_times = container.format.name.startswith(("mov", "matroska"))
            stream.codec_context.thread_type = "FRAME"
            stream.codec_context.thread_count = 0 if self._all_cores and own_times else 1
            if stream.codec_context.name == "mjpeg":  # or a torn one is finished from the last
                stream.codec_context.options = {"err_detect": "explode"}
            yield stream

    def _warn(self, text: str) -> None:
        """Once, however often it is looped."""
        if text not in self._warned:
            self._warned.add(text)
            log.warning("%s: %s", self.path, text)

    def __iter__(self) -> Iterator[Picture]:
        stamps, count, damaged, first_ticks = self._stamps, 0, list[int](), None
        with self._stream() as stream:
            pixels, tick_s = _Pixels(stream, self._colour), float(stream.time_base)
            for frame, ticks in _decoded(stream):
                first_ticks = ticks if first_ticks is None else first_ticks
                if stamps is not None and count == len(stamps):
                    self._warn(f"its timestamp file ends after {count} frames, and so does this")
                    break
                if stamps is not None:
                    time_s: float | None = float(stamps[count] - stamps[0])
                elif self._bare or ticks is None or first_ticks is None:
                    time_s = count / self.fps if self.fps else None
                else:
                    time_s = (ticks - first_ticks) * tick_s
                damaged += [count] * (frame is None)
                yield Picture(frame and pixels(frame), time_s)
                count += 1
        if damaged:
            named = ", ".join(map(str, damaged[:MOST_NAMED])) + "…" * (len(damaged) > MOST_NAMED)
            self._warn(f"{len(damaged)} damaged frames are left empty: {named}")
        slack = HEADER_SLACK_FRAMES if self._counted else count  # its rate may vary
        if self.claimed_frames and count < self.claimed_frames - slack:
            self._warn(f"{count} frames decode of {self.claimed_frames}; it may be cut short")
        self.claimed_frames = count

"""From material to the messages of a recording."""

import collections
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import structs

from calibration.observations import Intrinsics
from calibration.stored import Calibration
from firmware_config.rig import Role
from tracker.core.clock import SECOND
from tracker.core.errors import InputError
from tracker.core.eyes import EYES
from tracker.core.frames import is_filmed, unfilmed
from tracker.core.outputs import atomic_write
from tracker.core.pupil import NO_PUPIL
from tracker.core.version import VERSION
from tracker.gaze.hindsight import LOOK_AHEAD_S, Hindsight, Pending
from tracker.processing.material import Filmed, Material, Tracked
from tracker.recording.reader import Payload
from tracker.recording.writer import RecordingWriter, create
from tracker.scene.filming import video_message
from tracker.stream import topics
from tracker.stream.gaze_stream import GazeStream
from tracker.stream.messages import Message, notification, pack
from tracker.stream.sample_messages import pupil_2d
from tracker.stream.schemas import GazeMessage, Sample, Sighting

STREAM_ID = 0
Waiting = tuple[Tracked, Pending] | Sighting | Message


class Summary(NamedTuple):
    samples: int
    valid: int
    with_gaze: int
    dropped: int  # damaged frames, or those that an older recording lacks
    seconds: float  # of footage


def _status(material: Material) -> Message:
    eyes = [
        {
            "id": camera.eye,
            "source": camera.source,
            "roll_deg": camera.roll_deg,
            "field_of_view_deg": camera.field_of_view_deg,
            "face": camera.settings.role is Role.FACE,
        }
        for camera in material.rig.cameras
    ]
    screen = material.rig.screen and material.rig.screen._asdict()
    about = {"version": VERSION, "subject": material.subject, "screen": screen, "eyes": eyes}
    about |= {"scene": msgspec.to_builtins(material.rig.scene)} if material.rig.scene else {}
    return {"topic": topics.STATUS, **about}


class Processor:
    """Iterate for the messages. `summary` fills in along the way."""

    def __init__(self, material: Material, after_frame: Callable[[], object] = int) -> None:
        self._material, self._after_frame = material, after_frame
        self._eyes = {
            c.eye: Hindsight(
                Intrinsics(0, 0, c.field_of_view_deg, c.settings.role is Role.FACE, c.roll_deg)
            )
            for c in material.rig.cameras
        }
        self._ready, self._first_ns, self._now_ns = list[Payload](), 0, 0
        self._counts, self._last_ids = collections.Counter[object](), dict[int, int]()
        self._gaze = GazeStream(material.rig.screen, self._keep)
        self._scene = None
        if material.rig.scene:
            from tracker.processing.scenes import SceneProcessor

            self._scene = SceneProcessor(material.rig.scene, material.rig.screen, self._gaze)

    @property
    def summary(self) -> Summary:
        counts = (self._counts[name] for name in Summary._fields[:-1])
        return Summary(*counts, (self._now_ns - self._first_ns) / SECOND)  # type: ignore[call-arg]

    def _keep(self, message: Sample | Sighting | Message) -> None:
        if isinstance(message, Sighting) and self._scene:
            message = self._scene.with_depth(message)
        elif isinstance(message, GazeMessage):
            if self._scene:
                self._scene.add_gaze(message)
            message = structs.replace(message, base_data=None)
        topic = message["topic"] if isinstance(message, dict) else message.topic
        if topic != topics.SURFACE:
            self._ready.append((topic, pack(message), self._now_ns))

    def _tell(self, sample: Tracked, pending: Pending) -> None:
        (eye, frame, timestamp), gaze, counts = sample, pending.gaze(), self._counts
        self._now_ns = frame.capture_ns
        self._keep(
            pupil := pupil_2d(eye, STREAM_ID, counts[eye], frame, gaze, pending.slip, timestamp)
        )
        if model := pending.wearing.model:
            self._gaze.publish(self._keep, pupil, gaze, model, pending.wearing.number)
        dropped = max(frame.frame_id - self._last_ids.get(eye, frame.frame_id) - 1, 0)
        self._last_ids[eye] = frame.frame_id
        counts.update(
            {
                eye: 1,
                "samples": 1,
                "valid": gaze.pupil.valid,
                "with_gaze": gaze.valid,
                "dropped": dropped,
            }
        )

    def __iter__(self) -> Iterator[Payload]:
        waiting = collections.deque[Waiting]([_status(self._material)])
        calibration = Calibration(self._material.subject)
        for item in self._material.items:
            if isinstance(item, Calibration):
                for eye in item.eyes.keys() & self._eyes.keys():
                    self._eyes[eye].adopt(item.eyes[eye])
                eyes, quality = calibration.eyes | item.eyes, calibration.quality | item.quality
                calibration = replace(calibration, eyes=eyes, quality=quality)
                waiting.append(
                    notification(topics.CALIBRATION_CHANGED, calibration=calibration.to_dict())
                )
            elif isinstance(item, dict | Sighting):
                waiting.append(item)
            elif isinstance(item, Filmed):
                if self._scene:
                    waiting.append(self._scene.look(item))
                if self._material.scene_video:  # at once, since seconds of it are too much to hold
                    yield (
                        topics.WORLD_VIDEO,
                        pack(video_message(*item)),
                        self._now_ns or item.frame.capture_ns,
                    )
            else:
                frame, time_s = item.frame, item.frame.capture_ns / SECOND
                model = calibration.eyes.get(item.eye)
                if (
                    model
                    and is_filmed(frame.image)
                    and model.eyeball.picture != frame.image.shape[::-1]
                ):
                    raise InputError(
                        f"the {EYES[item.eye]} eye was calibrated at another picture size"
                    )
                if not self._first_ns:
                    self._first_ns = self._now_ns = frame.capture_ns
                pending = self._eyes[item.eye].add(
                    frame.image, frame.pupil or NO_PUPIL, time_s, frame.slip
                )
                emptied = frame._replace(image=unfilmed(*frame.image.shape[::-1]))
                waiting.append((item._replace(frame=emptied), pending))
                self._after_frame()
                yield from self._release(waiting, time_s - LOOK_AHEAD_S)
        if not self._first_ns:
            raise InputError(f"{self._material.rig.cameras[0].source} holds no samples")
        yield from self._release(waiting, float("inf"))

    def _release(self, waiting: collections.deque[Waiting], until_s: float) -> Iterator[Payload]:
        while waiting and not (
            isinstance(oldest := waiting[0], tuple) and oldest[1].time_s > until_s
        ):
            waiting.popleft()
            if isinstance(oldest, tuple):
                self._tell(*oldest)
            else:
                self._keep(oldest)
            yield from self._ready
            self._ready.clear()


def process(material: Material, out: Path, after_frame: Callable[[], object]) -> Summary:
    """The recording appears only once it is whole, and never in another's place."""
    processor = Processor(material, after_frame)
    create(out).close()  # holds the name
    try:
        with atomic_write(out) as draft, draft.open("wb") as file:
            writer = RecordingWriter(file)
            for payload in processor:
                writer.write_as_it_is(*payload)
            writer.finish()
    except BaseException:
        out.unlink(missing_ok=True)
        raise
    return processor.summary

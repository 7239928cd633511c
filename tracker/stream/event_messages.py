"""Eye-movement events as topics. `fixations` and `blinks` also have Pupil's fields."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from firmware_config.screen import NO_SCREEN, Screen
from tracker.core.clock import SECOND
from tracker.core.events import Event
from tracker.stream.schemas import EventMessage
from tracker.stream.topics import EVENT_TOPICS

if TYPE_CHECKING:
    from calibration.lens import Lens

SHORTEST_ONGOING_S = 0.1


def event_messages(
    event: Event, timestamp: float, screen: Screen | None, lens: "Lens | None" = None
) -> list[EventMessage]:
    """`timestamp` is its start, in Pupil time."""
    told_early = event.label == "fixation" and event.duration_s >= SHORTEST_ONGOING_S
    if event.label not in EVENT_TOPICS or (event.ongoing and not told_early):
        return []
    fields, start_ns = event._asdict(), round(event.start_s * SECOND)
    del fields["start_s"]
    message = EventMessage(
        **fields,
        topic=EVENT_TOPICS[event.label],
        id=start_ns // 1000,
        start_ns=start_ns,
        timestamp=timestamp,
        confidence=1.0,
        base_data=[],
    )
    if event.label == "blink":
        onset = replace(message, type="onset", record=True)
        return [onset, replace(onset, type="offset", timestamp=timestamp + event.duration_s)]
    if event.label == "fixation":
        message.duration, message.dispersion = 1000 * event.duration_s, event.dispersion_deg
        message.norm_pos = (screen or NO_SCREEN).place(event.x_deg or 0, event.y_deg or 0)
        if lens:
            ahead = NO_SCREEN.place(event.x_deg or 0, event.y_deg or 0)
            message.norm_pos = lens.place(NO_SCREEN.point_mm(*ahead))
        message.method = "3d gaze"
    return [message]

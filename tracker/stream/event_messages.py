"""Eye-movement events as topics. `fixations` and `blinks` also have Pupil's fields."""

from collections.abc import Iterator

from firmware_config.screen import Screen
from tracker.core.clock import SECOND
from tracker.stream.gaze_messages import NO_SCREEN
from tracker.stream.messages import EVENT_TOPICS, Message
from tracker.stream.pupil_time import PupilTime

SHORTEST_ONGOING_S = 0.1


def event_messages(event: Message, time: PupilTime, screen: Screen | None) -> Iterator[Message]:
    label, duration_s = event["label"], event["duration_s"]
    early = event["ongoing"] and (label != "fixation" or duration_s < SHORTEST_ONGOING_S)
    if label not in EVENT_TOPICS or early:
        return
    start_ns = round(event["start_s"] * SECOND)
    message = {
        **{name: value for name, value in event.items() if name != "start_s"},
        "topic": EVENT_TOPICS[label],
        "id": start_ns // 1000,
        "start_ns": start_ns,
        "timestamp": time.at(start_ns),
        "confidence": 1.0,
        "base_data": [],
    }
    if label == "blink":
        yield message | {"type": "onset", "record": True}
        yield message | {
            "type": "offset",
            "record": True,
            "timestamp": time.at(start_ns) + duration_s,
        }
    elif label == "fixation":
        yield message | {
            "duration": 1000 * duration_s,
            "dispersion": event["dispersion_deg"],
            "norm_pos": (screen or NO_SCREEN).place(event["x_deg"], event["y_deg"]),
            "method": "3d gaze",
        }
    else:
        yield message

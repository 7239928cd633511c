"""What the operator must know at once, worked out afresh from the daemon's state."""

from collections.abc import Iterator
from pathlib import Path

from tracker.core.eyes import EYES
from tracker.stream.messages import Message
from tracker.web.console.feed import Feed

CARRY_ON = "start it with “gazed run”, and this page will carry on"


def _absence(feed: Feed) -> Iterator[str]:
    if feed.farewell:
        why = ", since its video ended" * bool(feed.farewell.get("ended"))
        yield f"the daemon has stopped{why}; {CARRY_ON}"
        return
    yield f"the daemon is not answering; {CARRY_ON}"
    for last in list(feed.recent)[-1:]:
        if last["recording"]:
            yield f"nothing more is reaching the recording {Path(last['recording']).name}"


def _of_an_eye(eye: Message, earlier: Message) -> Iterator[str]:
    side = EYES[eye["id"]]
    if eye["ended"]:
        yield f"the {side} eye's video has ended"
    elif eye["problem"]:
        yield f"{side} camera lost: {eye['problem']}"
    elif (torn := eye.get("damaged", 0) - earlier.get("damaged", 0)) > 0:
        yield f"the {side} camera is sending torn frames ({torn} lately); check its cable"


def alarms(feed: Feed) -> Iterator[str]:
    if not (status := feed.status):
        yield from _absence(feed)
        return
    earlier = next(iter(list(feed.recent)), status)
    for eye, then in zip(status["eyes"], earlier["eyes"], strict=False):
        yield from _of_an_eye(eye, then)
    for name, part in (("scene camera", "scene_camera"), ("illuminator", "illuminator")):
        if problem := (status.get(part) or {}).get("problem"):
            yield f"{name} lost: {problem}"
    if problem := status["recording_problem"]:
        yield f"the recording failed: {problem}"
